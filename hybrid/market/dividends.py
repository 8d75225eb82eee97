"""Cash dividends, counted once whether a source has Adj Close, a Dividends column or both."""

import numpy as np

from hybrid.market.findings import Findings
from hybrid.market.precision import on_grid, tick_size, trailing
from hybrid.market.quotes import Floats, Mask, Quotes, day_before
from hybrid.market.splits import Splits

_ROUNDING = 2e-5  # Adj Close / Close wobbles by less than this at full precision
_MEMORY = 21  # bars for which a rise in that ratio only makes up for a fall
_AGREEMENT = 0.02  # a stated dividend this close to the implied one is the same dividend


def find_dividends(quotes: Quotes, splits: Splits, findings: Findings, setting: str) -> Floats:
    """Return the cash per share that goes ex on each bar, in that bar's unit."""
    before = day_before(quotes.close) / splits.ratio
    adjusted = np.isfinite(quotes.adj_close) & (quotes.adj_close > 0)
    implied, blur = _implied(quotes, splits.payout_step, adjusted, before, findings)
    # A gap in Adj Close only delays a dividend. One that lasts to the end loses it.
    lapsed = np.logical_or.accumulate(adjusted) & ~np.logical_or.accumulate(adjusted[::-1])[::-1]
    findings.add(quotes.days[lapsed], "Adj Close is missing", "no dividend is paid meanwhile")
    listed = quotes.dividend > 0
    listed[:1] = False
    if not listed.any():
        return implied

    stated = np.where(listed, quotes.dividend, 0)
    checkable = adjusted & np.append(False, np.logical_or.accumulate(adjusted)[:-1])
    agrees = checkable & (np.abs(stated - implied) <= _AGREEMENT * implied + blur)
    findings.add(
        quotes.days[listed & checkable & ~agrees],
        "the Dividends column disagrees with Adj Close",
        "Adj Close is followed",
    )
    alone = listed & ~np.logical_or.accumulate(adjusted)
    findings.add(
        quotes.days[listed & ~adjusted & ~alone],
        "a dividend is listed where Adj Close is missing",
        "paid only once Adj Close shows it",
    )
    absurd = alone & (stated >= before)
    findings.add(quotes.days[absurd], "the dividend exceeds the price", "not paid")
    as_cash = _still_in_cash(quotes, alone & ~absurd, findings, setting)
    return np.where(listed & agrees | as_cash, stated, implied)


def _implied(
    quotes: Quotes, step: Floats, adjusted: Mask, before: Floats, findings: Findings
) -> tuple[Floats, Floats]:
    """Return the dividends that Adj Close implies, and how far rounding may have moved each."""
    moved = np.flatnonzero(np.abs(step - 1) > _ROUNDING)
    tick = tick_size(quotes.adj_close[adjusted], np.searchsorted(np.flatnonzero(adjusted), moved))
    noise = tick / quotes.adj_close[moved] + tick / quotes.close[moved]
    blur = _ROUNDING * before
    blur[moved] += noise * before[moved]
    is_real = np.abs(step[moved] - 1) > noise
    real, least = moved[is_real], np.maximum(noise[is_real], _ROUNDING) / 2
    findings.add(
        quotes.days[real[step[real] < 1]], "Adj Close implies a negative dividend", "ignored"
    )

    real_steps = np.ones(len(quotes))
    real_steps[real] = step[real]
    # Multiplied over these few bars alone, so that no bit depends on where the history begins.
    risen = trailing(real_steps, real, _MEMORY).cumprod(axis=1).min(axis=1)
    # Yahoo scales earlier closes by 1 - dividend / the close before the ex-date.
    share = 1 - 1 / risen
    implied = np.zeros(len(quotes))
    implied[real] = np.where(share > least, share, 0) * before[real]
    return implied, blur


def _still_in_cash(quotes: Quotes, listed: Mask, findings: Findings, setting: str) -> Mask:
    """Mark the dividends, of those with no Adj Close to check, that are not in the prices.

    yfinance folds dividends into prices by default and still lists them, so that is assumed.
    Folding leaves prices between whole cents, though, and only rounding can put them back.
    """
    if setting != "auto":
        return listed & (setting == "cash")
    bars = np.flatnonzero(listed)
    closes = trailing(quotes.close, bars - 1, 10)
    in_cents = (on_grid(closes, 0.01) & (closes < 5_000)).all(axis=1)
    maybe_rounded = on_grid(closes, 0.01, slack=1e-12).all(axis=1)
    findings.add(
        quotes.days[bars[maybe_rounded]],
        "a dividend is listed with no Adj Close",
        "taken as already in the prices (if they are unadjusted, use --dividends cash)",
    )
    as_cash = np.zeros(len(quotes), dtype=bool)
    as_cash[bars[in_cents & ~maybe_rounded & (bars >= 10)]] = True
    return as_cash
