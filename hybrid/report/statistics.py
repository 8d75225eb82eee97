"""Statistics of plain arrays. A figure that the data does not define is None."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hybrid.compiled import Array

NORMAL = NormalDist()
_ROUNDING = 1e-12  # returns that vary by less than this do not vary
_FEWEST_FOR_INTERVAL = 20  # returns


@dataclass(frozen=True, slots=True)
class Sharpe:
    """A Sharpe ratio per bar, with what decides how far it can be trusted."""

    ratio: float
    bars: int
    skew: float
    kurtosis: float  # 3 for a normal distribution

    @classmethod
    def of(cls, returns: Array) -> "Sharpe | None":
        if len(returns) < 2 or (spread := float(returns.std(ddof=1))) <= _ROUNDING:
            return None
        scores = (returns - returns.mean()) / returns.std()
        squares = scores * scores
        skew, kurtosis = float((squares * scores).mean()), float((squares * squares).mean())
        return cls(float(returns.mean()) / spread, len(returns), skew, kurtosis)

    @property
    def standard_error(self) -> float:
        """Allows for skew and fat tails (Bailey and López de Prado, 2014)."""
        variance = 1 - self.skew * self.ratio + (self.kurtosis - 1) / 4 * self.ratio**2
        return math.sqrt(max(variance, _ROUNDING) / (self.bars - 1))

    def yearly(self, bars_per_year: float) -> float:
        return self.ratio * math.sqrt(bars_per_year)

    def yearly_interval(self, bars_per_year: float) -> list[float] | None:
        """Return the two ends of a 95% confidence interval."""
        if self.bars < _FEWEST_FOR_INTERVAL:
            return None
        margin = NORMAL.inv_cdf(0.975) * self.standard_error * math.sqrt(bars_per_year)
        return [self.yearly(bars_per_year) - margin, self.yearly(bars_per_year) + margin]


def drawdowns(growth: Array) -> Array:
    below_peak: Array = growth / np.maximum.accumulate(growth) - 1
    return below_peak


def rank_correlation(first: Array, second: Array) -> float | None:
    """Return Spearman's correlation. SciPy's takes half a second to import."""
    if len(first) < 3:
        return None
    x, y = _centred_ranks(first), _centred_ranks(second)
    return ratio(float((x * y).sum()), math.sqrt((x * x).sum() * (y * y).sum()))


def ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator > 0 else None


def _centred_ranks(values: Array) -> Array:
    """Return ranks about zero. Ties share their mean rank."""
    order = np.argsort(values)
    ordered = values[order]
    edges = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    ranks = np.empty(len(values))
    ranks[order] = np.repeat((edges[:-1] + edges[1:] - len(values)) / 2, np.diff(edges))
    return ranks
