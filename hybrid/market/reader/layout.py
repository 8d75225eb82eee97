"""Which column holds what, for which symbol: one symbol, or several long or wide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl

from hybrid.market.quotes import NUMBER_FIELDS
from hybrid.market.reader.contents import (
    holds_a_bar,
    holds_dates,
    moves_like_a_price,
    sample,
    spans,
    symbol_column,
)
from hybrid.market.reader.names import (
    field_of,
    names_a_close,
    positions_by_field,
    rival_closes,
    split_symbol,
)
from hybrid.market.reader.table import Table, not_prices

Columns: TypeAlias = dict[str, pl.Series]
Named: TypeAlias = list[tuple[str, pl.Series]]

_WIDEST_BAR = 12  # columns in one symbol's export
_TICKER = re.compile(r"[A-Z0-9.^=-]{1,12}")
_USUAL_ORDER = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True, slots=True)
class Group:
    """The columns of one symbol, or of all of them if a `symbol` column tells the rows apart."""

    symbol: str | None  # where the header names it
    fields: Columns
    extra: Columns
    notes: tuple[str, ...] = ()
    dates: pl.Series | None = None  # where symbols stand side by side, each with its own


def date_position(table: Table) -> int:
    """Return the column named as the date, or else the first that holds dates."""
    named = positions_by_field(table.header.names).get("date", [])
    if named == [0]:
        return 0
    # DAY and DATA are also tickers.
    for at in (*named, *range(1 if len(named) == 1 else len(table.columns))):
        if holds_dates(table.columns[at]):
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

    others = [(name, cells) for name, cells in shared if name and name.casefold() not in wanted]
    if by_symbol or not _is_watchlist([name for name, _ in others]):
        dates = labels[date_at][0], table.columns[date_at]
        groups = [
            _named_group(symbol, columns, extra(shared + columns), *dates)
            for symbol, columns in (by_symbol or {"": shared}).items()
            if names_a_close([name for name, _ in columns])
        ]
        if groups:
            return groups
        if names_a_close([name for at, (name, _) in enumerate(labels) if at != date_at]):
            raise not_prices(table.origin, "its Close column is empty")
    closes, notes = _closes(table, others)
    return [
        Group(name, {"close": cells}, extra(shared), () if at else notes)
        for at, (name, cells) in enumerate(closes)
    ]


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
    plain_prices = any(field_of(name) in ("open", "high", "low") for name in names)
    return parts if names_a_close([name for name, _ in parts]) and not plain_prices else whole


def _named_group(
    symbol: str, columns: Named, extra: Columns, date_name: str, dates: pl.Series
) -> Group:
    names = [name for name, _ in columns]
    fields = {field: columns[at[0]][1] for field, at in positions_by_field(names).items()}
    adjusted = {price: fields.pop(f"adj_{price}", None) for price in ("open", "high", "low")}
    fields.pop("other", None)
    if "close" not in fields:
        # Adjusted prices stand in, and the others are not in their unit.
        fields["close"] = fields.pop("adj_close")
        for field in (*adjusted, "dividend", "split"):
            fields.pop(field, None)
        fields |= {price: cells for price, cells in adjusted.items() if cells is not None}
    if not symbol and "symbol" not in fields:
        fields |= _unnamed_symbols(dates, [cells for name, cells in columns if not field_of(name)])
    notes = []
    if len(rivals := rival_closes(names)) > 1:
        listed = _quoted(rivals)
        notes.append(f"several columns could be the close ({listed}); only one of them is used.")
    if "high" in fields and "open" not in fields:
        notes.append("no column is named Open, so orders fill at the close.")
    own_dates = dict(columns).get(date_name) if symbol else None
    return Group(symbol or None, fields, extra, tuple(notes), own_dates)


def _unnamed_symbols(dates: pl.Series, unknown: Sequence[pl.Series]) -> Columns:
    cells = symbol_column(dates, unknown)
    return {} if cells is None else {"symbol": cells}


def _is_watchlist(names: Sequence[str]) -> bool:
    """Tell a row of tickers, of which one like NAV happens to name a price, from a bar's names."""
    known = [name for name in names if field_of(name)]
    return (
        2 * len(known) < len(names)
        and all(_could_be_ticker(name) and field_of(name) != "volume" for name in known)
        and not names_a_close([name for name in known if len(name) > len("NAV")])
        and all(map(_TICKER.fullmatch, names))
    )


def _could_be_ticker(name: str) -> bool:
    """LOW and OPEN are also tickers."""
    return len(name) <= len("OPEN") and not name.istitle()


def _closes(table: Table, columns: Named) -> tuple[Named, tuple[str, ...]]:
    """Return the columns of a table with no Close that are each a symbol's closes, and a note."""
    names = [name for name, _ in columns]
    samples = [(name, cells, sample(cells.drop_nulls())) for name, cells in columns]
    numeric = [column for column in samples if np.isinf(column[2]).mean() < 0.5]
    closes = [
        (name, cells)
        for name, cells, numbers in numeric
        if (_could_be_ticker(name) or not field_of(name)) and moves_like_a_price(numbers)
    ]
    n_known = sum(field_of(name) in NUMBER_FIELDS for name, _, _ in numeric)
    bar_sized = [sample(cells) for _, cells, _ in numeric] if len(numeric) <= _WIDEST_BAR else []
    if (
        not closes
        or (n_known >= min(3, len(numeric)) and not _is_watchlist(names))
        or len(numeric) < 0.75 * len(columns)
        or holds_a_bar(bar_sized)
    ):
        listed = _quoted(names) or "none"
        raise not_prices(table.origin, f"no column is named Close (beside the date: {listed})")
    kept = {name for name, _ in closes}
    unused = [name for name, _, _ in numeric if name not in kept]
    note = f"these columns do not look like closes, and are not used: {_quoted(unused)}."
    return closes, (note,) if unused else ()


def _quoted(names: Sequence[str]) -> str:
    """Return the first few column names, short enough for a message."""
    return ", ".join(repr(name[:20]) for name in names[:8])


def _by_position(table: Table, date_at: int) -> Group:
    """Read a table without a header as a lone close, or as open, high, low, close and volume."""
    samples = [(cells, sample(cells)) for cells in table.columns[date_at + 1 :]]
    numeric = [(cells, numbers) for cells, numbers in samples if np.isfinite(numbers).any()]
    columns = [cells for cells, _ in numeric]
    symbols = _unnamed_symbols(table.columns[date_at], table.columns[:date_at])
    if len(columns) == 1:
        return Group(None, {"close": columns[0]} | symbols, {})
    prices = [numbers for _, numbers in numeric[:4]]
    if len(prices) < 4 or not spans(prices[1], prices[2], prices):
        raise not_prices(
            table.origin, "it has no header, and its numbers are not open, high, low and close"
        )
    if len(columns) <= len(_USUAL_ORDER):
        return Group(None, dict(zip(_USUAL_ORDER, columns, strict=False)) | symbols, {})
    note = "there is no header, so the columns after open, high, low and close are not used."
    return Group(None, dict(zip(_USUAL_ORDER[:4], columns, strict=False)) | symbols, {}, (note,))
