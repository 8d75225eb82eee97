"""Did the trader hold the right symbols on the right days more often than luck would?

Two tests must agree, because each is weak where the other is strong. Shifting all positions in
time keeps their exposure, turnover and moving together, and the returns' fat tails, but misses
that a trader may act mostly on wild days. A t-test of the daily gains allows for that, but trusts
the bell curve.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array
from hybrid.report.outcomes import Outcomes
from hybrid.report.statistics import NORMAL, ratio

FEWEST_DAYS = 60  # with fewer, the tests are not made
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Timing:
    days: int  # on which a decision's result is known
    changes: int  # from buy to sell or back
    sell_share: float | None  # of the decisions
    exposure: float  # the mean position as a share of always-long's; below 0 if mostly short
    turnover: float  # the shares of equity that the changes traded, summed
    score: float  # the t-statistic of the daily gains from timing
    p_value: float | None


def measure_timing(outcomes: Outcomes) -> Timing:
    buys, size, following = outcomes.buys(), outcomes.column("size"), outcomes.following
    weight = outcomes.column("weight")
    left = np.flatnonzero((following >= 0) & (buys != buys[following]))
    changed = following[left]
    days, score, p_value = _against_luck(outcomes, buys)
    return Timing(
        days=days,
        changes=len(changed),
        sell_share=ratio((~buys).sum(), len(buys)),
        exposure=ratio(weight.sum(), size.sum()) or 0.0,
        turnover=float(size[changed] @ np.abs(np.sign(weight[changed]) - np.sign(weight[left]))),
        score=score,
        p_value=p_value if days >= FEWEST_DAYS else None,
    )


def _against_luck(outcomes: Outcomes, buys: Array) -> tuple[int, float, float]:
    """Return the days tested, the t-statistic and the larger of the two one-sided p-values.

    Whether `sell` is flat or short only scales the positions, which changes neither test.
    """
    returns = outcomes.traded_return()
    rows = np.flatnonzero(~np.isnan(returns))
    if not len(rows):
        return 0, 0.0, 1.0
    dates, symbol = outcomes.decisions["date"].to_physical().to_numpy(), outcomes.symbol[rows]
    day = np.cumsum(np.r_[0, np.diff(dates[rows]) != 0])
    days = int(day[-1]) + 1
    # Only a symbol that was both bought and sold can have been timed.
    bought = np.bincount(symbol, buys[rows])
    timed = (bought > 0) & (bought < np.bincount(symbol))
    kept = timed[symbol]
    rows, cells = rows[kept], ((np.cumsum(timed) - 1) * days)[symbol[kept]] + day[kept]

    def grid(values: Array) -> Array:
        table = np.zeros((timed.sum(), days))
        table.ravel()[cells] = values[rows]
        return table

    size, positions, gains = grid(outcomes.column("size")), grid(buys), grid(returns)
    # Against the mean position so far, not the whole run's. In any one sample, stretches after a
    # fall look better than that sample's mean, which would flatter every slow contrarian.
    so_far = (size * positions).cumsum(axis=1) / np.maximum(size.cumsum(axis=1), _ROUNDING)
    positions -= so_far * (size > 0)
    # Being long in a rising market is not timing, and neither is following its volatility.
    _remove_fit([positions, gains], size, grid(outcomes.column("forecast_volatility")))
    gains *= size

    daily = np.einsum("sd,sd->d", positions, gains)
    spread = math.sqrt((daily**2).sum())
    if spread < _ROUNDING:
        return days, 0.0, 1.0
    shifted = gain_at_each_shift(positions, gains)
    as_lucky = float((shifted >= shifted[0] - _ROUNDING * spread).mean())
    score = float(daily.sum()) / spread
    return days, score, max(as_lucky, NORMAL.cdf(-score))


def gain_at_each_shift(positions: Array, gains: Array) -> Array:
    """Return the total gain with all positions 0, 1, 2… days later, wrapping around at the end."""
    spectrum = np.einsum("sf,sf->f", np.fft.rfft(positions).conj(), np.fft.rfft(gains))
    return np.fft.irfft(spectrum, positions.shape[1])


def _remove_fit(tables: list[Array], weights: Array, volatility: Array) -> None:
    """Take from each row, in place, its weighted regression on a constant and the volatility."""

    def remove(table: Array, regressor: Array) -> None:
        covariance = np.einsum("sd,sd,sd->s", weights, regressor, table)
        variance = np.einsum("sd,sd,sd->s", weights, regressor, regressor)
        table -= (covariance / np.maximum(variance, _ROUNDING**2))[:, None] * regressor

    trading = (volatility > 0).astype(float)
    remove(volatility, trading)
    for table in tables:
        remove(table, trading)
        remove(table, volatility)
