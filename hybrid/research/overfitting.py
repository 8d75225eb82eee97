"""How much of the best of many results is owed to having tried many."""

import math
from itertools import combinations

import numpy as np

from hybrid.compiled import Array
from hybrid.report.performance import Line
from hybrid.report.statistics import NORMAL, Sharpe

PERIODS = 16  # which can be halved in 12,870 ways
_FEWEST_BARS = 2  # in each period
_CELLS_AT_ONCE = 1_000_000


def deflated_sharpe(winner: Sharpe, trials: int, variance: float) -> float:
    """Return the chance that the winner's true Sharpe ratio is above the best that luck would give.

    `variance` is that of the trials' Sharpe ratios, per bar (Bailey and López de Prado, 2014).
    """
    luckiest = 0.0
    if trials > 1:
        first, second = (NORMAL.inv_cdf(1 - 1 / count) for count in (trials, trials * math.e))
        luckiest = math.sqrt(variance) * ((1 - np.euler_gamma) * first + np.euler_gamma * second)
    return NORMAL.cdf((winner.ratio - luckiest) / winner.standard_error)


def period_sums(line: Line, first_day: int, last_day: int) -> Array:
    """Return the count, sum and sum of squares of the returns in equal spans of the calendar."""
    elapsed = line.dates[1:].astype(np.int64) - first_day - 1
    period = elapsed * PERIODS // max(last_day - first_day, 1)
    return np.stack([np.bincount(period, line.excess**power, PERIODS) for power in range(3)])


def overfit_probability(sums: Array) -> float | None:
    """Return how often the best trial on half the periods is below the median on the other half.

    This is the probability of backtest overfitting of Bailey, Borwein, López de Prado and Zhu, over
    every way to halve the periods. `sums` holds each trial's `period_sums`.
    """
    n_trials, _, n_periods = sums.shape
    if n_trials < 2 or sums[:, 0].max(axis=0).min() < _FEWEST_BARS:
        return None
    chosen = np.array(list(combinations(range(n_periods), n_periods // 2)))
    halves = np.eye(n_periods)[chosen].sum(axis=1)
    # Equal trials must tie exactly, which a matrix product does not promise, so copies are merged.
    distinct, copies = np.unique(sums, axis=0, return_counts=True)
    if len(distinct) < 2:
        return None
    overfit = 0.0
    for half in np.array_split(halves, 1 + len(halves) * len(distinct) // _CELLS_AT_ONCE):
        winner = _scores(distinct, half).argmax(axis=1, keepdims=True)
        later = _scores(distinct, 1 - half)
        # The trials that the winner beats, less those that beat it.
        lead = np.sign(np.take_along_axis(later, winner, axis=1) - later) @ copies
        overfit += (lead < 0).sum() + (lead == 0).sum() / 2
    return float(overfit / len(halves))


def _scores(sums: Array, halves: Array) -> Array:
    """Return, as (halves, trials), what ranks like a yearly Sharpe ratio. No trades score 0."""
    count, total, squares = halves @ sums.transpose(1, 2, 0)
    scores: Array = total / np.sqrt(np.maximum(squares - total**2 / np.maximum(count, 1), 1e-24))
    return scores
