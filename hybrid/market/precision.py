"""How finely a source writes its prices, judged from the bars up to each day."""

import numpy as np
from numpy.typing import NDArray

from hybrid.market.quotes import Floats, Mask

_TICKS = np.array([1, 0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001])
_SINGLE_PRECISION = 1.2e-7  # Yahoo stores 37.70 as 37.70000076


def trailing(values: Floats, bars: NDArray[np.intp], n_bars: int) -> Floats:
    """Return a row of the `n_bars` values that end at each bar, padded with the first value."""
    return values.take(bars[:, None] - np.arange(n_bars), mode="clip")


def on_grid(prices: Floats, tick: float | Floats, slack: float = _SINGLE_PRECISION) -> Mask:
    """Mark the prices that are a whole number of ticks, to within a share `slack` of the price."""
    in_ticks = prices / tick
    return np.abs(in_ticks - np.rint(in_ticks)) <= in_ticks * slack


def tick_size(prices: Floats, bars: NDArray[np.intp]) -> Floats:
    """Return the last decimal place in use at each of these bars, or 0 if it is very fine."""
    fits = on_grid(trailing(prices, bars, 6), _TICKS[:, None, None]).all(axis=2)
    # A few round prices such as 100 and 98 are no proof that a source drops the cents.
    fits &= _TICKS[:, None] <= np.maximum(0.01, prices[bars] / 500)
    sizes: Floats = (fits * _TICKS[:, None]).max(axis=0)
    return sizes
