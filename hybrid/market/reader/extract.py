"""From a table of cells to each symbol's quotes."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hybrid.config import Settings
from hybrid.market.quotes import NUMBER_FIELDS, Days, Mask, Quotes, Rows
from hybrid.market.reader.dates import read_dates
from hybrid.market.reader.layout import Group, date_position, find_groups
from hybrid.market.reader.numbers import decimal_mark, read_numbers, read_ratios
from hybrid.market.reader.table import Table, not_prices


def read_quotes(table: Table, settings: Settings, symbol: str | None) -> list[Quotes]:
    """Return the quotes of each symbol. `symbol` is for a table that does not name its own."""
    if not table.columns or not len(table.columns[0]):
        raise not_prices(table.origin, "it has no rows of data")
    date_at = date_position(table)
    groups = find_groups(table, date_at, settings.extra_inputs)
    shared_days = read_dates(table.columns[date_at], settings.date_order, table.origin)
    closes = [group.fields["close"] for group in groups]
    others = [cells for at, cells in enumerate(table.columns) if at != date_at]
    mark = decimal_mark(table, closes, others, settings.decimal)

    found = []
    for group in groups:
        days, dates = shared_days, table.columns[date_at]
        if group.dates is not None:
            days, dates = read_dates(group.dates, settings.date_order, table.origin), group.dates
        quotes = _quotes(group, days, mark, _name(table, group, len(groups), symbol))
        if table.overlong is not None:
            quotes = replace(quotes, close=np.where(table.overlong, np.inf, quotes.close))
        quotes = _noting_undated(quotes, dates, table.origin)
        usable = ~np.isnat(days)
        if len(groups) > 1:
            usable &= ~np.isnan(quotes.close)  # another symbol's day
        for name, rows in _rows_by_symbol(group, quotes.symbol, usable):
            currency, exchange = (_stated(group, field, rows) for field in ("currency", "exchange"))
            own = replace(quotes.take(rows), symbol=name, currency=currency, exchange=exchange)
            if not np.isnan(own.close).all():
                found.append(own)
    if not any((np.isfinite(quotes.close) & (quotes.close > 0)).any() for quotes in found):
        raise not_prices(table.origin, "no row has both a date and a positive close")
    return found


def _name(table: Table, group: Group, n_groups: int, fallback: str | None) -> str:
    # A lone column's heading is as likely to be Value or a series code as a symbol.
    lone_column = n_groups == 1 and len(group.fields) == 1 and table.header.symbols is None
    return (fallback if lone_column else None) or group.symbol or fallback or "PRICES"


def _quotes(group: Group, days: Days, mark: str, symbol: str) -> Quotes:
    numbers: dict[str, Any] = dict.fromkeys(NUMBER_FIELDS, np.full(len(days), np.nan))
    for field in numbers.keys() & group.fields.keys():
        read = read_ratios if field == "split" else read_numbers
        numbers[field] = read(group.fields[field], mark)
    extra = {name: read_numbers(cells, mark) for name, cells in group.extra.items()}
    return Quotes(symbol, days, extra=extra, notes=group.notes, **numbers)


def _noting_undated(quotes: Quotes, date_cells: pl.Series, origin: str) -> Quotes:
    """Note the rows that have a close but no date. Blank rows and footnotes have neither."""
    priced = np.isfinite(quotes.close)
    undated = np.flatnonzero(priced & np.isnat(quotes.days))
    if not len(undated):
        return quotes
    example = str(date_cells[int(undated[0])] or "")[:30]
    if 2 * len(undated) > priced.sum():
        raise not_prices(origin, f"dates such as {example!r} cannot be read (2024-01-31 can)")
    rows = "1 row is" if len(undated) == 1 else f"{len(undated):,} rows are"
    note = f"{rows} left out for want of a date, starting with {example!r}."
    return replace(quotes, notes=(*quotes.notes, note))


def _rows_by_symbol(group: Group, symbol: str, usable: Mask) -> list[tuple[str, Rows]]:
    """Return each symbol with its rows."""
    if "symbol" not in group.fields:
        return [(symbol, usable)]
    cells = group.fields["symbol"]
    spellings = cells.unique(maintain_order=True)
    names = spellings.cast(pl.String).str.normalize("NFKC").str.strip_chars(" '")
    if cells.dtype.is_float():
        names = names.str.strip_suffix(".0")
    tidy = pl.DataFrame({"symbol": names.replace("", None)}).select(
        pl.col("symbol").min().over(pl.col("symbol").str.to_uppercase())
    )
    # A blank takes the symbol above it, as under a spreadsheet's merged cell.
    named = cells.replace_strict(spellings, tidy["symbol"]).forward_fill().fill_null(symbol)
    rows = named.to_frame("symbol").with_row_index("row").filter(usable)
    by_symbol = rows.group_by("symbol", maintain_order=True).agg("row")
    pairs = zip(by_symbol["symbol"], by_symbol["row"], strict=True)
    return [(name, positions.to_numpy()) for name, positions in pairs]


def _stated(group: Group, field: str, rows: Rows) -> str | None:
    """Return the first value in a column that describes the symbol and not the day."""
    if field not in group.fields:
        return None
    cells = group.fields[field]
    own = cells.filter(rows) if rows.dtype == bool else cells.gather(rows)
    return str(own.drop_nulls().first() or "").strip() or None
