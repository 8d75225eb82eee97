"""Telling what a column holds from its cells, where its name does not say."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import polars as pl

from hybrid.market.quotes import Floats, Mask
from hybrid.market.reader.dates import looks_like_date
from hybrid.market.reader.numbers import read_numbers

_SAMPLE_ROWS = 200
_FEWEST_MOVES = 10
_WILDEST_USUAL_MOVE = 0.1  # the median day's; a volume's is about 0.25, and a return's far more


def holds_dates(cells: pl.Series) -> bool:
    first = cells.drop_nulls().head(5)
    return any(looks_like_date(str(cell).strip().removesuffix(".0")) for cell in first)


def moves_like_a_price(numbers: Floats) -> bool:
    """Tell closes from volumes, changes and row numbers. A few rows cannot, and pass."""
    numbers = numbers[np.isfinite(numbers)]
    moves = np.diff(numbers)
    if len(moves) < _FEWEST_MOVES:
        return True
    wild = np.abs(moves) > _WILDEST_USUAL_MOVE * np.abs(numbers[1:])
    counts_rows = numbers[0] in (0, 1) and (moves == 1).all()
    return bool(wild.mean() < 0.5 and not counts_rows)


def symbol_column(dates: pl.Series, candidates: Iterable[pl.Series]) -> pl.Series | None:
    """Return the column of words that tells apart the rows of each date, if most dates repeat."""
    for cells in candidates:
        first = str(cells.drop_nulls().first())
        if cells.dtype != pl.String or not first[:1].strip("0123456789+-$ ") or ":" in first:
            continue
        pairs = pl.DataFrame({"date": dates, "word": cells}).drop_nulls()
        if pairs["date"].n_unique() < 0.75 * len(pairs) < pairs.n_unique():
            return cells if 2 * cells.n_unique() <= len(cells) else None
    return None


def sample(cells: pl.Series) -> Floats:
    """Return a column's first numbers, in whichever decimal mark reads more of them."""
    readings = (read_numbers(cells.head(_SAMPLE_ROWS), mark) for mark in ".,")
    return max(readings, key=lambda numbers: int(np.isfinite(numbers).sum()))


def holds_a_bar(samples: list[Floats]) -> bool:
    """Tell whether four of the columns are one symbol's open, high, low and close."""
    for high in samples:
        inside = [other for other in samples if _mostly((other <= high) & (other > 0.9 * high))]
        if len(inside) < 4 or not any(spans(high, low, inside) for low in inside):
            continue
        # Open and close swap places day by day, which two symbols' prices seldom do.
        swaps = (np.diff(one > other).mean() for one, other in combinations(inside, 2))
        if len(high) > 1 and max(swaps) > 0.25:
            return True
    return False


def spans(high: Floats, low: Floats, prices: list[Floats]) -> bool:
    return all(_mostly((low <= price) & (price <= high)) for price in prices)


def _mostly(holds: Mask) -> bool:
    return bool(holds.mean() > 0.8)
