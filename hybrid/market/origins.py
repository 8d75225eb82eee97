"""What the user may name as a source, sorted into files, Yahoo symbols and DataFrames."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from hybrid.errors import DataError
from hybrid.market.reader.files import SUFFIXES
from hybrid.market.symbols import checked_symbol, yahoo_symbol

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | PathLike[str] | pd.DataFrame | pd.Series"
Sources: TypeAlias = "Source | Mapping[str, Source] | Sequence[Source | Mapping[str, Source]]"

_NOT_PRICES = re.compile(r"\.|~\$|(readme|licen[cs]e|notes)\.txt$", re.IGNORECASE)
_RESULTS = ("equity.csv", "decisions.csv", "fills.csv", "events.csv")


@dataclass(frozen=True, slots=True)
class Origin:
    """One source: a path, a Yahoo symbol or a frame."""

    place: "Path | str | pd.DataFrame | pd.Series"
    rename: str | None = None  # the symbol that the user gave it

    @property
    def name(self) -> str:
        """What a failure is filed under."""
        return self.rename or self.address or "DataFrame"

    @property
    def address(self) -> str | None:
        """How to find the source again from any folder. A frame cannot be found again."""
        if isinstance(self.place, Path):
            # Links stay as they are: a link's own name is the symbol.
            return os.path.abspath(self.place)  # noqa: PTH100
        return self.place if isinstance(self.place, str) else None


def origins_of(sources: Sources) -> Iterator[Origin]:
    if isinstance(sources, Mapping):
        for symbol, source in sources.items():
            yield Origin(_place(source), checked_symbol(str(symbol), "the mapping of sources"))
    elif (
        isinstance(sources, Iterable)
        and not isinstance(sources, str | bytes)
        and not hasattr(sources, "shape")
    ):
        for source in sources:
            yield from origins_of(source)
    else:
        yield Origin(_place(sources))


def files_in(path: Path) -> list[Path]:
    """Return the file itself, or the price files directly inside a folder."""
    try:
        if not path.is_dir():
            if path.is_file():
                return [path]
            raise DataError(f"There is no file or folder {path}. Check the path.")
        files = sorted(
            file
            for file in path.iterdir()
            if file.suffix.lower() in SUFFIXES
            and not _NOT_PRICES.match(file.name)
            and not (file.name in _RESULTS and (path / "summary.json").exists())
            and file.is_file()
        )
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not files:
        raise DataError(f"The folder {path} has no price files. Add .csv, .xlsx or .parquet files.")
    return files


def _place(source: object) -> "Path | str | pd.DataFrame | pd.Series":
    if isinstance(source, PathLike):
        return Path(os.path.expanduser(source))  # noqa: PTH111
    if isinstance(source, str):
        is_path = "/" in source or "\\" in source or source.lower().endswith(SUFFIXES)
        exists = os.path.exists(source)  # noqa: PTH110
        return _place(Path(source)) if is_path or exists else yahoo_symbol(source)
    if hasattr(source, "iloc"):
        return source
    raise DataError(
        f"A {type(source).__name__} is not a source of prices. "
        "Give a path, a Yahoo symbol, or a pandas DataFrame or Series."
    )
