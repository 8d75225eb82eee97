"""Tables as pandas DataFrames. pandas loads only when one is asked for, to keep commands quick."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(table: pl.DataFrame | Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(table, pl.DataFrame):
        table = {column.name: column.to_numpy() for column in table}
    return pd.DataFrame(table)
