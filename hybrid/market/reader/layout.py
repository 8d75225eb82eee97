"""Which column holds what, for which symbol: one symbol, or several long or wide."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np
import polars as pl

from hybrid.market.quotes import NUMBER_FIELDS, Floats, Mask
from hybrid.market.reader.dates import looks_like_date
from hybrid.market.reader.names import field_of, names_a_close, positions_by_field, split_symbol
from hybrid.market.reader.numbers import read_numbers
from hybrid.market.reader.table import Table, not_prices

Columns: TypeAlias = dict[str, pl.Series]
Named: TypeAlias = list[tuple[str, pl.Series]]

_SAMPLE_ROWS = 200
_WIDEST_BAR = 12  # columns in one symbol's export
_USUAL_ORDER = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True, slots=True)
class Group:
    """The columns of one symbol, or of all of them if a `symbol` column tells the rows apart."""

    symbol: str | None  # where the header names it
    fields: Columns
    extra: Columns
    notes: tuple[str, ...] = ()


def date_position(table: Table) -> int:
    """Return the column named as the date, or else the first that holds dates."""
    named = positions_by_field(table.header.names).get("date", [])
    if len(named) == 1:
        return named[0]
    for at in (*named, *range(len(table.columns))):
        cells = table.columns[at].drop_nulls().head(5)
        if any(looks_like_date(str(cell).strip().removesuffix(".0")) for cell in cells):
            return at
    if named:
        return named[0]
    raise not_prices(table.origin, "no column holds dates")


def find_groups(table: Table, date_at: int, extra_names: Sequence[str]) -> list[Group]:
    if not table.header.names:
        return [_by_position(table, date_at)]
    wanted = {name.casefold(): name for name in extra_names}
    labels = _labels(table)
    by_symbol: dict[str, Named] = {}
    for at, ((name, symbol), cells) in enumerate(zip(labels, table.columns, strict=True)):
        if at != date_at and cells.null_count() < len(cells):
            by_symbol.setdefault(symbol, []).append((name.strip(), cells))
    shared = by_symbol.pop("", [])

    def extra(columns: Named) -> Columns:
        return {wanted[key]: cells for name, cells in columns if (key := name.casefold()) in wanted}

    groups = [
        Group(symbol or None, _fields(columns), extra(shared + columns))
        for symbol, columns in (by_symbol or {"": shared}).items()
        if names_a_close([name for name, _ in columns])
    ]
    if groups:
        return groups
    if names_a_close([name for at, (name, _) in enumerate(labels) if at != date_at]):
        raise not_prices(table.origin, "its Close column is empty")
    others = [(name, cells) for name, cells in shared if name and name.casefold() not in wanted]
    return [Group(name, {"close": cells}, extra(shared)) for name, cells in _closes(table, others)]


def _labels(table: Table) -> list[tuple[str, str]]:
    """Return each column's name and symbol. The symbol is empty where the header gives none."""
    names, symbols = table.header.names, table.header.symbols
    if symbols is not None:
        return list(zip(names, symbols, strict=True))
    whole = [(name, "") for name in names]
    if names_a_close(names):
        return whole
    parts = [split_symbol(name) for name in names]
    # A lone `Prev Close` beside `Open` and `High` is not the close of a symbol named Prev.
    plain_prices = any(field_of(name) in NUMBER_FIELDS for name in names)
    return parts if names_a_close([name for name, _ in parts]) and not plain_prices else whole


def _fields(columns: Named) -> Columns:
    positions = positions_by_field([name for name, _ in columns])
    fields = {field: columns[at[0]][1] for field, at in positions.items()}
    if "close" not in fields:
        # Adjusted closes stand in, but the other prices are not in their unit.
        fields["close"] = fields.pop("adj_close")
        for field in ("open", "high", "low", "dividend", "split"):
            fields.pop(field, None)
    return fields


def _closes(table: Table, columns: Named) -> Named:
    """Return the columns of a table with no Close, if each can be its own symbol's closes."""
    numeric = [
        column for column in columns if np.isinf(_sample(column[1].drop_nulls())).mean() < 0.5
    ]
    # LOW and OPEN are also tickers, so it takes more than one known name to rule a table out.
    n_known = sum(field_of(name) in NUMBER_FIELDS for name, _ in numeric)
    if (
        n_known >= min(3, len(numeric))
        or len(numeric) < 0.75 * len(columns)
        or (len(numeric) <= _WIDEST_BAR and _holds_a_bar([_sample(cells) for _, cells in numeric]))
    ):
        listed = ", ".join(repr(name[:20]) for name, _ in columns[:8]) or "none"
        raise not_prices(table.origin, f"no column is named Close (beside the date: {listed})")
    return numeric


def _by_position(table: Table, date_at: int) -> Group:
    """Read a table without a header as a lone close, or as open, high, low, close and volume."""
    samples = [(cells, _sample(cells)) for cells in table.columns[date_at + 1 :]]
    numeric = [(cells, sample) for cells, sample in samples if np.isfinite(sample).any()]
    columns = [cells for cells, _ in numeric]
    if len(columns) == 1:
        return Group(None, {"close": columns[0]}, {})
    prices = [sample for _, sample in numeric[:4]]
    if len(prices) < 4 or not _spans(prices[1], prices[2], prices):
        raise not_prices(
            table.origin, "it has no header, and its numbers are not open, high, low and close"
        )
    if len(columns) <= len(_USUAL_ORDER):
        return Group(None, dict(zip(_USUAL_ORDER, columns, strict=False)), {})
    note = "there is no header, so the columns after open, high, low and close are not used."
    return Group(None, dict(zip(_USUAL_ORDER[:4], columns, strict=False)), {}, (note,))


def _sample(cells: pl.Series) -> Floats:
    """Return a column's first numbers, in whichever decimal mark reads more of them."""
    readings = (read_numbers(cells.head(_SAMPLE_ROWS), mark) for mark in ".,")
    return max(readings, key=lambda numbers: int(np.isfinite(numbers).sum()))


def _holds_a_bar(samples: list[Floats]) -> bool:
    """Tell whether four of the columns are one symbol's open, high, low and close."""
    for high in samples:
        inside = [other for other in samples if _mostly((other <= high) & (other > 0.9 * high))]
        if len(inside) < 4 or not any(_spans(high, low, inside) for low in inside):
            continue
        # Open and close swap places day by day, which two symbols' prices seldom do.
        swaps = (np.diff(one > other).mean() for one, other in combinations(inside, 2))
        if len(high) > 1 and max(swaps) > 0.25:
            return True
    return False


def _spans(high: Floats, low: Floats, prices: list[Floats]) -> bool:
    return all(_mostly((low <= price) & (price <= high)) for price in prices)


def _mostly(holds: Mask) -> bool:
    return bool(holds.mean() > 0.8)
