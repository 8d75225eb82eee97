"""Which of a symbol's rows become bars: one a day, each with a close that can be believed."""

from dataclasses import replace
from datetime import date

import numpy as np

from hybrid.errors import DataError
from hybrid.market.exchanges import LONGEST_BREAK
from hybrid.market.findings import Findings, span
from hybrid.market.quotes import Floats, Mask, Quotes, day_before
from hybrid.market.splits import JUMP, log_distance, usual_volume

_FEW = 5  # this many bad rows never get a source refused, however short it is
_FAR_OUTSIDE = 1.5  # a future's settlement price can lie a little outside the day's range
_LEFT_OUT = "left out"


def one_row_a_day(quotes: Quotes, findings: Findings) -> Quotes:
    """Return the rows in date order. Of a repeated date, the last row with a close is kept.

    A row with a range goes before a flat one, such as a block deal listed under the day's bar.
    """
    if (quotes.days[1:] > quotes.days[:-1]).all():
        return quotes
    quotes = quotes.take(np.lexsort((quotes.high > quotes.low, _is_price(quotes), quotes.days)))
    repeated = quotes.days[1:] == quotes.days[:-1]
    both_priced = repeated & _is_price(quotes)[:-1]
    conflicts = quotes.days[1:][both_priced & (quotes.close[1:] != quotes.close[:-1])]
    last = np.append(~repeated, True)
    if len(conflicts) > _FEW and 2 * len(np.unique(conflicts)) > last.sum():
        raise DataError(
            f"{_subject(quotes)} has several prices a day, as on {conflicts[0]}: intraday bars, or "
            "several symbols without a Symbol column. Export daily bars, one row a day per symbol."
        )
    findings.add(
        np.unique(quotes.days[1:][both_priced]), "the date is repeated", "the last full row is kept"
    )
    return quotes.take(last)


def without_copies(quotes: Quotes, findings: Findings) -> Quotes:
    """Drop days without trading that were filled in from the day before, as pandas' `ffill` does.

    An order would otherwise fill at a copied open, from before the close that it was decided on.
    """

    def repeats(values: Floats) -> Mask:
        same: Mask = (values == day_before(values)) | np.isnan(values)
        return same

    copied = repeats(quotes.close) & _is_price(quotes)
    copied[:1] = False
    if not copied.any():
        return quotes
    copied &= repeats(quotes.open) & repeats(quotes.high) & repeats(quotes.low)
    copied &= repeats(quotes.volume) | (quotes.volume == 0)
    # On a weekday, a bar that opens at its close may be a real, quiet day.
    copied &= (np.abs(quotes.open - quotes.close) > 0) | ~np.is_busday(quotes.days)
    findings.add(quotes.days[copied], "the row is a copy of the one before", _LEFT_OUT)
    return quotes.take(~copied)


def sound_rows(quotes: Quotes, findings: Findings) -> Quotes:
    """Return the rows whose close can be traded on, or refuse a source that is mostly bad."""
    priced = _is_price(quotes)
    empty = np.isnan(quotes.close)
    unreadable = np.isinf(quotes.close)
    # Empty rows before the first price are days before the listing.
    findings.add(quotes.days[empty & _after_first(priced)], "there is no close", _LEFT_OUT)
    findings.add(quotes.days[unreadable], "the close cannot be read", _LEFT_OUT)
    not_positive = ~(priced | empty | unreadable)
    findings.add(quotes.days[not_positive], "the close is zero or negative", _LEFT_OUT)

    sound = priced.copy()
    for find, problem in (
        (_outside_their_bars, "the close is far outside the day's own range"),
        (_untraded_jumps, "the price jumps without any trade"),
        (_misdated, "the date is in the future"),
    ):
        stray = np.flatnonzero(sound)[find(quotes.take(sound))]
        findings.add(quotes.days[stray], problem, _LEFT_OUT)
        sound[stray] = False
    if sound.all():
        return quotes

    between_prices = _after_first(priced) & _after_first(priced[::-1])[::-1]
    bad = ~sound & (~empty | between_prices)
    if int(bad.sum()) > max(int(sound.sum()), _FEW):
        raise DataError(
            f"{_subject(quotes)} is mostly bad: the close is missing, unreadable, zero, negative "
            f"or stray {span(quotes.days[bad])}. "
            "Check its separator and decimal mark, or export it again."
        )
    return _keeping_actions(quotes, sound)


def _subject(quotes: Quotes) -> str:
    named_alike = quotes.source in (None, quotes.symbol)
    return quotes.symbol if named_alike else f"{quotes.symbol} in {quotes.source}"


def _is_price(quotes: Quotes) -> Mask:
    return np.isfinite(quotes.close) & (quotes.close > 0)


def _after_first(marked: Mask) -> Mask:
    return np.logical_or.accumulate(marked)


def _outside_their_bars(quotes: Quotes) -> Mask:
    """Mark closes that contradict their high and low, where those agree with the bars before."""
    close, high, low = quotes.close, quotes.high, quotes.low
    stray = (
        (low > 0) & (high >= low) & ((close > high * _FAR_OUTSIDE) | (close < low / _FAR_OUTSIDE))
    )
    stray[:1] = False
    for at in np.flatnonzero(stray):
        # Through a run of stray closes, the highs track the price.
        believed = high[at - 1] if stray[at - 1] else close[at - 1]
        stray[at] = log_distance(high[at], believed) < log_distance(close[at], believed)
    return stray


def _untraded_jumps(quotes: Quotes) -> Mask:
    """Mark prices far from the last that nobody paid, in a symbol that usually trades."""
    close, untraded = quotes.close, quotes.volume == 0
    stray = np.zeros(len(quotes), dtype=bool)
    untraded[:1] = False
    for at in np.flatnonzero(untraded).tolist():
        if stray[at - 1]:
            stray[at] = close[at] == close[at - 1]
        elif not 1 / JUMP < close[at] / close[at - 1] < JUMP:
            stray[at] = not quotes.high[at] > quotes.low[at] and usual_volume(quotes, at) > 0
    return stray


def _misdated(quotes: Quotes) -> Mask:
    """Mark bars from one that leaps into the future. An account could never take it back."""
    ahead: Mask = quotes.days > np.datetime64(date.today()) + np.timedelta64(1, "D")
    if not ahead.any():
        return ahead
    leaps = np.diff(quotes.days, prepend=quotes.days[:1]) > np.timedelta64(LONGEST_BREAK)
    return _after_first(ahead & leaps)


def _keeping_actions(quotes: Quotes, kept: Mask) -> Quotes:
    """Return the kept rows, with a dropped row's dividend or split moved to the next of them."""
    next_kept = np.searchsorted(np.flatnonzero(kept), np.arange(len(kept)))
    dividend, split = np.zeros(kept.sum() + 1), np.ones(kept.sum() + 1)
    np.add.at(dividend, next_kept, np.where(quotes.dividend > 0, quotes.dividend, 0))
    np.multiply.at(split, next_kept, np.where(quotes.split > 0, quotes.split, 1))
    return replace(quotes.take(kept), dividend=dividend[:-1], split=split[:-1])
