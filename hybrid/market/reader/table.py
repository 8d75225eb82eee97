"""A source's cells under their column names, whatever format they came in."""

from dataclasses import dataclass

import polars as pl

from hybrid.errors import DataError
from hybrid.market.quotes import Mask


@dataclass(frozen=True, slots=True)
class Header:
    names: list[str]  # one for each column, or none at all
    symbols: list[str] | None = None  # each column's symbol, where a second row gives them
    n_rows: int = 0  # rows above the first row of data


@dataclass(frozen=True, slots=True)
class Table:
    origin: str  # how messages refer to the source
    header: Header
    columns: list[pl.Series]  # text, or numbers and dates where the format has them
    overlong: Mask | None = None  # rows with more cells than the header has
    point_may_group: bool = False  # whether 1.234 could be a thousand and more


def not_prices(origin: str, cause: str) -> DataError:
    return DataError(
        f"{origin} is not a price table: {cause}. It needs a Date and a Close column, "
        "or a Date column and a column of closes for each symbol."
    )
