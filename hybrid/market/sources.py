"""From whatever the user names as a source to checked bars."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from hybrid.config import Settings
from hybrid.errors import DataError
from hybrid.market.bars import Bars

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | PathLike[str] | pd.DataFrame | pd.Series"
Sources: TypeAlias = "Source | Mapping[str, Source] | Sequence[Source | Mapping[str, Source]]"


def load_bars(
    sources: Sources,
    settings: Settings,
    *,
    end: datetime.date | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
) -> list[Bars]:
    """Return each symbol's bars up to `end`, sorted by symbol."""
    found = [_bars(symbol, source, settings, end) for symbol, source in _named(sources)]
    return sorted((bars for bars in found if len(bars)), key=lambda bars: bars.symbol)


def remembered(sources: Sources) -> list[str]:
    """Return the sources as a model stores them."""
    return [str(source.resolve()) for _, source in _named(sources) if isinstance(source, Path)]


def _named(sources: Sources) -> Iterator[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        for symbol, source in sources.items():
            yield symbol, next(_named(source))[1]
    elif isinstance(sources, list | tuple):
        for source in sources:
            yield from _named(source)
    elif isinstance(sources, str | PathLike):
        path = Path(sources)
        if not path.exists():
            raise DataError(f"There is no file or folder {path}. Check the path.")
        for file in sorted(path.glob("*.csv")) if path.is_dir() else [path]:
            yield file.stem, file
    else:
        yield "PRICES", sources


def _bars(symbol: str, source: Any, settings: Settings, end: datetime.date | None) -> Bars:
    text = source if isinstance(source, Path) else source.to_csv().encode()
    table = pl.read_csv(text, infer_schema=False)
    dates = table["Date" if "Date" in table.columns else table.columns[0]].str.head(10)
    days = dates.str.to_date("%m/%d/%Y" if "/" in dates[0] else "%Y-%m-%d").to_numpy()

    def column(name: str) -> Any:
        if name not in table.columns:
            return np.full(len(table), np.nan)
        return table[name].cast(pl.Float64, strict=False).to_numpy()

    keep = (column("Close") > 0) & (days <= np.datetime64(end or datetime.date.max))
    close, opens = column("Close")[keep], column("Open")[keep]
    factor = column("Adj Close")[keep] / close
    change = np.append(0, factor[1:] / factor[:-1] - 1)[: len(close)]
    return Bars(
        symbol,
        days[keep],
        np.where(opens > 0, opens, close),
        column("High")[keep],
        column("Low")[keep],
        close,
        column("Volume")[keep],
        np.where(change > 2e-5, change * close, 0),
        np.ones(len(close)),
        {name: column(name)[keep] for name in settings.extra_inputs},
    )
