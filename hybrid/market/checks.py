"""From a symbol's quotes to bars that are safe to use. No repair looks at a later row."""

import numpy as np
from numpy.typing import NDArray

from hybrid.config import Settings
from hybrid.market.bars import Bars
from hybrid.market.dividends import find_dividends
from hybrid.market.exchanges import calendar_of
from hybrid.market.findings import Findings
from hybrid.market.quotes import Floats, Mask, Quotes, day_before
from hybrid.market.rows import one_row_a_day, sound_rows, without_copies
from hybrid.market.splits import find_splits
from hybrid.market.units import in_steady_unit

_OUTSIDE_RANGE = 1.1  # how far past the high or low an open or close may lie
_NEAR_RANGE = 1.02  # and how far before it is pointed out
_OUT_OF_REACH = 5.0  # how many times the closes around it any other price may be
_MONTH = 21  # bars
_LONG_PAUSE = np.timedelta64(30, "D")


def checked_bars(quotes: Quotes, settings: Settings) -> Bars:
    """Return the bars, which may be none, with a warning for all that was mended or left out."""
    findings = Findings(quotes.symbol, [f"{quotes.symbol}: {note}" for note in quotes.notes])
    quotes = sound_rows(without_copies(one_row_a_day(quotes, findings), findings), findings)
    splits = find_splits(quotes, findings, guess=settings.splits == "auto")
    dividend = find_dividends(quotes, splits, findings, settings.dividends)
    fill, high, low = _other_prices(quotes, splits.ratio, findings)
    _note_spacing(quotes, findings)
    for name, values in quotes.extra.items():
        findings.add(quotes.days[np.isinf(values)], f"{name} is not a number", "taken as unknown")
    unknown = np.full(len(quotes), np.nan)
    bars = Bars(
        symbol=quotes.symbol,
        days=quotes.days,
        open=fill,
        high=high,
        low=low,
        close=quotes.close,
        volume=_known(np.where(quotes.volume >= 0, quotes.volume, np.nan)),
        dividend=dividend,
        split=splits.ratio,
        extra={name: _known(quotes.extra.get(name, unknown)) for name in settings.extra_inputs},
        currency=quotes.currency,
        warnings=tuple(findings.sentences),
        source=quotes.source,
        calendar=calendar_of(quotes.symbol, quotes.exchange),
        ends_in_doubt=bool(splits.suspect[-1:].any()),
    )
    return in_steady_unit(bars, splits.wrong_unit)


def _known(values: Floats) -> Floats:
    return np.where(np.isinf(values), np.nan, values)


def _other_prices(
    quotes: Quotes, split: Floats, findings: Findings
) -> tuple[Floats, Floats, Floats]:
    """Return the price to fill at, the high and the low, keeping those that fit the close."""
    close, high, low = quotes.close, quotes.high, quotes.low
    before = day_before(close) / split
    floor = np.minimum(close, before) / _OUT_OF_REACH
    ceiling = np.maximum(close, before) * _OUT_OF_REACH

    stated = ~(np.isnan(high) | np.isnan(low))
    in_reach = (floor < low) & (high < ceiling)
    holds_close = (low < close * _OUTSIDE_RANGE) & (close < high * _OUTSIDE_RANGE)
    findings.add(
        quotes.days[stated & ~(in_reach & holds_close)],
        "the high and low do not fit the close",
        "they are not used",
    )
    ranged = in_reach & holds_close & (low <= high)
    # An open that belongs to a range in some other unit is in that unit too.
    in_other_unit = (low > 0) & (low <= quotes.open) & (quotes.open <= high) & ~holds_close
    floor = np.where(ranged, low / _OUTSIDE_RANGE, floor)
    ceiling = np.where(ranged, high * _OUTSIDE_RANGE, ceiling)
    opened = (floor < quotes.open) & (quotes.open < ceiling) & ~in_other_unit
    has_opens = np.logical_or.accumulate(~np.isnan(quotes.open))
    findings.add(
        quotes.days[has_opens & ~opened],
        "the open is missing, not positive or far outside the bar",
        "orders fill at the close",
    )
    astray = (quotes.open < low / _NEAR_RANGE) | (quotes.open > high * _NEAR_RANGE)
    findings.add(
        quotes.days[opened & ranged & astray],
        "the open is outside the high and low",
        "orders fill at it, as the range may be the one at fault",
    )
    premature = _closes_at_the_open(quotes, before)
    findings.add(
        quotes.days[ranged & premature],
        "the close repeats the open, so the high and low may come after it",
        "they are not used",
    )
    return (
        np.where(opened, quotes.open, close),
        np.where(ranged & ~premature, high, np.nan),
        np.where(ranged & ~premature, low, np.nan),
    )


def _closes_at_the_open(quotes: Quotes, before: Floats) -> Mask:
    """Mark stretches whose close is really a price from the start of the day.

    Yahoo's currency pairs are like that. Their high and low give away the next "close".
    """
    move = np.abs(quotes.close - quotes.open)
    still = (move < 0.1 * (quotes.high - quotes.low)) & (move < 0.5 * np.abs(quotes.open - before))
    recent: NDArray[np.intp] = np.cumsum(still)
    recent[_MONTH:] -= recent[:-_MONTH].copy()
    return recent > _MONTH / 2


def _note_spacing(quotes: Quotes, findings: Findings) -> None:
    waits = np.diff(quotes.days)
    if len(waits) >= 3 and 2 * np.count_nonzero(waits >= np.timedelta64(6, "D")) > len(waits):
        findings.add(quotes.days, "bars are a week or more apart", "each is taken as one day")
    else:
        findings.add(
            quotes.days[1:][waits > _LONG_PAUSE],
            "bars resume after more than 30 days",
            "a holding keeps its last close meanwhile",
        )
