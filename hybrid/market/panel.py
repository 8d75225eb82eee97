"""A watchlist's bars as one table in time order: what the engine steps through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybrid.market.bars import Bars

_VALUES = ("open", "high", "low", "close", "volume", "dividend", "split")
BAR = np.dtype([("day", "i4"), ("symbol", "i4"), *((name, "f8") for name in _VALUES)])
_EPOCH = date(1970, 1, 1)
_BATCH_BARS = 65_000  # working arrays this small are reused, where larger ones are mapped afresh


@dataclass(frozen=True, slots=True)
class Panel:
    """Bars sorted by day, then by symbol number.

    Symbols are numbered by their first day, then by name. So neither the order in which they were
    listed nor a symbol that begins later changes any earlier row.
    """

    symbols: tuple[str, ...]
    bars: NDArray[Any]  # BAR records; `day` counts from 1970-01-01
    extra: NDArray[np.float64]  # (bars, the user's own inputs)

    def days(self) -> NDArray[np.int32]:
        days: NDArray[np.int32] = self.bars["day"][day_starts(self.bars)[:-1]]
        return days

    def rows(self, first: int, stop: int) -> "Panel":
        return Panel(self.symbols, self.bars[first:stop], self.extra[first:stop])

    def batches(self, *, beside: Any = None) -> Iterator[tuple["Panel", Any]]:
        """Yield the rows in one or more runs of whole days, each with its rows of `beside`."""
        days = self.bars["day"]
        cuts = np.unique(np.searchsorted(days, days[_BATCH_BARS::_BATCH_BARS])).tolist()
        for first, stop in pairwise([0, *cuts, len(days)]):
            yield self.rows(first, stop), None if beside is None else beside[first:stop]

    def split_after(self, day: int) -> tuple["Panel", "Panel"]:
        """Return the bars up to and including `day`, and those after it."""
        cut = int(np.searchsorted(self.bars["day"], day, side="right"))
        return self.rows(0, cut), self.rows(cut, len(self.bars))


def make_panel(
    histories: Sequence[Bars],
    extra_inputs: Sequence[str] = (),
    known: Sequence[str] = (),
    after: int | None = None,
) -> Panel:
    """Return the bars later than the day `after`. The `known` symbols keep their numbers."""
    parts = []
    for history in histories:
        days = history.days.astype(np.int32)
        first = 0 if after is None else int(np.searchsorted(days, after, side="right"))
        if first < len(days):
            parts.append((history, first, days[first:]))
    parts.sort(key=lambda part: (part[2][0], part[0].symbol))
    symbols = tuple(dict.fromkeys([*known, *(history.symbol for history, _, _ in parts)]))
    number = {symbol: index for index, symbol in enumerate(symbols)}
    parts.sort(key=lambda part: number[part[0].symbol])

    size = sum(len(days) for _, _, days in parts)
    bars = np.empty(size, BAR)
    extra = np.full((size, len(extra_inputs)), np.nan)
    filled = 0
    for history, first, days in parts:
        rows = slice(filled, filled + len(days))
        bars["day"][rows] = days
        bars["symbol"][rows] = number[history.symbol]
        for name in _VALUES:
            bars[name][rows] = getattr(history, name)[first:]
        for column, name in enumerate(extra_inputs):
            if name in history.extra:
                extra[rows, column] = history.extra[name][first:]
        filled = rows.stop
    order = np.argsort(bars["day"], kind="stable")
    return Panel(symbols, bars.take(order), extra[order])


def day_starts(bars: NDArray[Any]) -> NDArray[np.intp]:
    """Return the row at which each day begins, and last the number of rows."""
    days = bars["day"]
    edges = np.ones(len(days) + 1, bool)
    edges[1:-1] = days[1:] != days[:-1]
    return np.flatnonzero(edges)


def to_day(when: date) -> int:
    return (when - _EPOCH).days


def to_date(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))
