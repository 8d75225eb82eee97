"""When each row is forecast and when it is learned: the forecaster's guard against look-ahead."""

from dataclasses import dataclass

import numpy as np

from hybrid.compiled import Array, Records, kernel


@dataclass(frozen=True, slots=True)
class Schedule:
    """Rows in blocks of a fixed number of days, counted from the first bar ever seen.

    Block b forecasts rows `forecast_edges[b]` to `forecast_edges[b + 1]`. Only then does it learn
    `lessons[lesson_edges[b]:lesson_edges[b + 1]]`: the rows whose outcomes became known in it.
    A block that is still open learns nothing, so it does not matter how bars are cut into calls.
    """

    forecast_edges: Array
    lessons: Array
    lesson_edges: Array
    next_row: Array  # the same symbol's next row, or -1
    waiting: Array  # rows to carry into the next call, because they are not learned yet


def plan(rows: Records, n_carried: int, block_days: int, *, frozen: bool) -> Schedule:
    """Return the schedule for observed rows, the first `n_carried` of them already forecast."""
    ticks = rows["tick"]
    blocks = ticks // block_days
    spanned = np.arange(blocks[n_carried], blocks[-1] + 2)
    forecast_edges = n_carried + np.searchsorted(blocks[n_carried:], spanned)

    next_row = _next_rows(rows["symbol"].copy(), np.full(rows["symbol"].max() + 1, -1))
    # The return that can be traded ends at the open of the second bar ahead.
    last_row = np.where(next_row >= 0, next_row[next_row], -1)
    open_block = (ticks[-1] + 1) // block_days
    known = (last_row >= 0) & (blocks[last_row] < open_block)
    usable = rows["ready"] & (not frozen)
    lessons = np.flatnonzero(known & usable)
    known_in = blocks[last_row[lessons]]
    order = np.argsort(known_in, kind="stable")
    lesson_edges = np.searchsorted(known_in[order], spanned)
    waiting = np.flatnonzero(~known & usable)
    return Schedule(forecast_edges, lessons[order], lesson_edges, next_row, waiting)


@kernel
def _next_rows(symbols: Array, following: Array) -> Array:
    next_row = np.empty(len(symbols), np.int64)
    for row in range(len(symbols) - 1, -1, -1):
        next_row[row] = following[symbols[row]]
        following[symbols[row]] = row
    return next_row
