"""Forecasts too good to be true. The engine cannot look ahead, but the data it is given can."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from hybrid.compiled import Array
from hybrid.market.panel import Panel
from hybrid.report.statistics import rank_correlation

PLAUSIBLE_IC = 0.1  # the best published daily figures are near 0.05
_FEWEST_DAYS = 40
_LEAKY_INPUT = "Likely leak: the input "


def input_leaks(panel: Panel, names: Sequence[str]) -> tuple[str, ...]:
    """Return a warning for each of the user's own inputs that knows too much about tomorrow."""
    if not names:
        return ()
    order = np.argsort(panel.bars["symbol"], kind="stable")
    by_symbol = np.split(order, np.cumsum(np.bincount(panel.bars["symbol"]))[:-1])
    returns = [_returns_ahead(panel.bars[rows]) for rows in by_symbol]
    warnings = []
    for column, name in enumerate(names):
        scores = [
            list(_scores(panel.extra[rows, column], ahead))
            for rows, ahead in zip(by_symbol, returns, strict=True)
        ]
        if found := _worst(np.array(scores), panel.symbols):
            warnings.append(
                f"{_LEAKY_INPUT}{name!r} has a rank correlation of {found[0]:.2f} with returns "
                f"that come after it{found[1]}, and above {PLAUSIBLE_IC} is hardly ever real. "
                "Check that each value was known at the close of its row's date."
            )
    return tuple(warnings)


def names_leaky_input(warning: str) -> bool:
    return warning.startswith(_LEAKY_INPUT)


def forecast_leaks(ic: float | None, days: int) -> tuple[str, ...]:
    """Return a warning if the run's own forecasts are implausibly good."""
    if ic is None or not _implausible(max(ic, 0), days, standard_errors=2):
        return ()
    return (
        f"Likely leak: the forecasts have an IC of {ic:.2f}, and above {PLAUSIBLE_IC} is hardly "
        "ever real. Check for inputs dated too early, and for smoothed or stale prices.",
    )


def _implausible(ic: float, days: float, standard_errors: float) -> bool:
    return days >= _FEWEST_DAYS and abs(ic) > PLAUSIBLE_IC + standard_errors / math.sqrt(days)


def _returns_ahead(bars: Array) -> Array:
    """Return for each bar the returns of the next bar and of the one after; NaN past the end."""
    returns = (bars["split"] * (bars["close"] + bars["dividend"]))[1:] / bars["close"][:-1]
    padded = np.r_[returns, np.nan, np.nan]
    return np.stack([padded[:-1], padded[1:]])


def _scores(values: Array, ahead: Array) -> Iterator[tuple[float, int]]:
    """Yield ICs and their days. A leaked price shows in a column's change, not in its level."""
    for form in (values, np.diff(values, prepend=np.nan)):
        for returns in ahead:
            known = np.isfinite(form) & np.isfinite(returns)
            yield rank_correlation(form[known], returns[known]) or 0.0, int(known.sum())


def _worst(scores: Array, symbols: Sequence[str]) -> tuple[float, str] | None:
    """Return the largest implausible IC and where it is. `scores` is (symbols, forms, 2)."""
    ics, days = scores[..., 0], scores[..., 1]
    pooled = (ics * days).sum(axis=0) / np.maximum(days.sum(axis=0), 1)
    # Symbols move together, so only days count as evidence. One symbol among many needs more.
    everywhere = [
        (float(ic), "")
        for ic, count in zip(pooled, days.max(axis=0), strict=True)
        if _implausible(ic, count, standard_errors=2.5)
    ]
    somewhere = [
        (float(ic), f" in {symbols[symbol]}")
        for (symbol, form), ic in np.ndenumerate(ics)
        if _implausible(ic, float(days[symbol, form]), standard_errors=4)
    ]
    return max(everywhere or somewhere, key=lambda found: abs(found[0]), default=None)
