"""Finding the column names among a file's first rows, below any titles."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from hybrid.market.quotes import NUMBER_FIELDS
from hybrid.market.reader.dates import looks_like_date
from hybrid.market.reader.names import (
    field_of,
    names_a_close,
    rival_closes,
    spelled_out,
    split_symbol,
)
from hybrid.market.reader.table import Header

Row: TypeAlias = Sequence[str]

MAX_HEADER_ROWS = 100

_NUMBER = re.compile(r"\W{0,3}\d[\d.,' ]*")
_UNIT = re.compile(r"[(\[].*|\W+|USD|EUR|GBP|GBp|JPY|CHF|CAD|AUD|CNY|INR|[a-z ]+")


def find_header(rows: Sequence[Row]) -> Header | None:
    """Return the header of the price table that begins in these rows, if one does."""
    for at, row in enumerate(rows):
        if _names_prices(row) or (names_a_close(row) and _lists_symbols(rows, at + 1)):
            return _named_header(rows, at)
    first = _first_data_row(rows)
    # A title fills only the first cell, and so does pandas' row for the index's name.
    above = [at for at in range(len(rows) if first is None else first) if any(rows[at][1:])]
    with_date = [
        at for at in above if "date" in map(field_of, rows[at]) and not _has_date(rows[at])
    ]
    if with_date:
        return Header(list(rows[with_date[-1]]), n_rows=with_date[-1] + 1)
    if first is None:
        return None
    names = list(rows[above[-1]]) if above else []
    numbered = names == [str(n) for n in range(len(names))]  # as pandas saves a missing header
    return Header([] if numbered else names, n_rows=first)


def _has_date(row: Row) -> bool:
    return any(map(looks_like_date, row))


def _names_prices(row: Row) -> bool:
    names = [split_symbol(cell)[0] for cell in spelled_out(row)]
    fields = {field_of(name) for name in names} - {None, "other"}
    return names_a_close(names) and ("date" in fields or len(fields) >= 3)


def _lists_symbols(rows: Sequence[Row], at: int) -> bool:
    """Tell whether a row is the one that yfinance labels Ticker."""
    row = rows[at] if at < len(rows) else []
    return (
        len(row) == len(rows[at - 1]) > 1
        and field_of(row[0]) == "symbol"
        and not _names_prices(row)
    )


def _named_header(rows: Sequence[Row], at: int) -> Header:
    """Return the header named in row `at`, with the symbols from a row below or above it."""
    several = len(rival_closes(rows[at])) > 1
    for beside in (at + 1, at - 1, at - 2) if several else (at + 1, at - 1):
        if not 0 <= beside < len(rows) or len(rows[beside]) != len(rows[at]):
            continue
        names, symbols = list(rows[at]), list(rows[beside])
        labelled = field_of(symbols[0]) == "symbol"
        if labelled:
            names, symbols = ["Date", *_unmerged(names[1:])], ["", *_unmerged(symbols[1:])]
        elif several:
            symbols = _unmerged(symbols)
        if labelled or _are_symbols(symbols, names):
            return Header(names, symbols, max(at, beside) + 1)
    return Header(spelled_out(rows[at]), n_rows=at + 1)


def _unmerged(cells: Row) -> list[str]:
    """Fill the blanks that a spreadsheet's merged cells leave to their right."""
    filled: list[str] = []
    for cell in cells:
        filled.append(cell or (filled[-1] if filled else ""))
    return filled


def _are_symbols(cells: Row, names: Row) -> bool:
    """Tell a row of symbols from a row of data, units or group names."""
    pairs = list(zip(cells, names, strict=True))
    priced = [(cell, name) for cell, name in pairs if field_of(name) in NUMBER_FIELDS]
    labels = [cell for cell, _ in priced]
    with_close = {cell for cell, name in pairs if names_a_close([name])}
    return (
        set(labels) == with_close
        and len(set(priced)) == len(priced)
        and (len(labels) > len(with_close) or len(with_close) > 1)
        and not _has_date(cells)
        and all(label and not _UNIT.fullmatch(label) for label in labels)
    )


def _first_data_row(rows: Sequence[Row]) -> int | None:
    """Return the first row of the run of dated rows that holds the first dated number."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    dated = [{n for n, cell in enumerate(rows[at][:3]) if looks_like_date(cell)} for at in filled]
    for n, at in enumerate(filled):
        continues = n + 1 == len(filled) or dated[n] & dated[n + 1]
        numbers = {place for place, cell in enumerate(rows[at]) if _NUMBER.match(cell)}
        if dated[n] and continues and numbers - {min(dated[n])}:
            while n and dated[n] & dated[n - 1]:
                n -= 1
            return filled[n]
    return None
