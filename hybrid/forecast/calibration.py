"""Fitting the volatility's level and the interval's width to past forecast errors."""

import math
from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, kernel, subroutine
from hybrid.forecast.schedule import Schedule

TAIL = 0.05  # of outcomes on each side of the interval
_REACH, _BINS = 4.0, 400  # errors are counted in bins up to this many volatilities either way
_PRIOR_ROWS = 50.0  # normal errors, which stand in until real ones outnumber them
_LARGEST_SQUARE = 100.0


@dataclass(slots=True)
class Calibration:
    counts: Array  # of past errors, in units of the raw volatility forecast
    squares: Array  # their sum of squares, as its one entry

    @classmethod
    def new(cls) -> "Calibration":
        centres = (np.arange(_BINS) + 0.5) * 2 * _REACH / _BINS - _REACH
        density = np.exp(-0.5 * centres**2)
        return cls(_PRIOR_ROWS * density / density.sum(), np.array([_PRIOR_ROWS]))

    def walk_forward(self, errors: Array, schedule: Schedule, decay: float) -> Array:
        """Return for each block the errors' root mean square, low quantile and high quantile."""
        levels: Array = _walk_forward(
            errors, schedule.lessons, schedule.lesson_edges, decay, self.counts, self.squares
        )
        return levels


@kernel
def _walk_forward(
    errors: Array, lessons: Array, lesson_edges: Array, decay: float, counts: Array, squares: Array
) -> Array:
    levels = np.empty((len(lesson_edges) - 1, 3))
    for block in range(len(levels)):
        total = counts.sum()
        levels[block, 0] = math.sqrt(squares[0] / total)
        levels[block, 1] = _quantile(counts, TAIL * total)
        levels[block, 2] = _quantile(counts, (1 - TAIL) * total)
        if lesson_edges[block] == lesson_edges[block + 1]:
            continue
        squares[0] *= decay
        for index in range(_BINS):
            counts[index] *= decay
        for lesson in range(lesson_edges[block], lesson_edges[block + 1]):
            error = errors[lessons[lesson]]
            place = (min(max(error, -_REACH), _REACH) + _REACH) * _BINS / (2 * _REACH)
            counts[min(int(place), _BINS - 1)] += 1
            squares[0] += min(error**2, _LARGEST_SQUARE)
    return levels


@subroutine
def _quantile(counts: Array, below: float) -> float:
    index = 0
    while index < _BINS - 1 and below > counts[index]:
        below -= counts[index]
        index += 1
    return float((index + below / counts[index]) * 2 * _REACH / _BINS - _REACH)
