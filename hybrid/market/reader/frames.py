"""pandas DataFrames and Series as tables."""

from typing import TYPE_CHECKING

import polars as pl

from hybrid.market.reader.names import names_a_close, spelled_out
from hybrid.market.reader.table import Header, Table

if TYPE_CHECKING:
    import pandas as pd


def read_frame(prices: "pd.DataFrame | pd.Series", origin: str) -> Table:
    """Return the index levels and the columns side by side."""
    frame = prices.to_frame(prices.name or "Close") if prices.ndim == 1 else prices
    levels = [frame.index.get_level_values(n) for n in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name or level.dtype.kind != "i"]
    columns = [_series(cells) for cells in (*levels, *(cells for _, cells in frame.items()))]
    index_names = [str(level.name or "") for level in levels]
    labels = [
        [str(label) for label in frame.columns.get_level_values(n)]
        for n in range(frame.columns.nlevels)
    ]
    names = next((row for row in labels if names_a_close(row)), labels[-1])
    symbols = next(([""] * len(levels) + row for row in labels if row is not names), None)
    return Table(origin, Header(spelled_out(index_names + names), symbols), columns)


def _series(cells: "pd.Series | pd.Index") -> pl.Series:
    import pandas as pd

    if cells.dtype.kind == "M":
        moments = pd.DatetimeIndex(cells)
        on_the_clock = pl.Series(moments.tz_localize(None).as_unit("us").to_numpy())
        return on_the_clock.dt.replace_time_zone("UTC" if str(moments.tz) == "UTC" else None)
    if cells.dtype.kind in "fiub":
        return pl.Series(cells.to_numpy(float, na_value=float("nan")), nan_to_null=True)
    pairs = zip(cells, cells.isna(), strict=True)
    return pl.Series([None if missing else str(cell) for cell, missing in pairs], dtype=pl.String)
