"""Price files as tables: delimited text, spreadsheets and Parquet."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import charset_normalizer
import polars as pl

from hybrid.errors import DataError
from hybrid.market.reader.header import MAX_HEADER_ROWS, find_header
from hybrid.market.reader.table import Header, Table, not_prices

MAX_BYTES = 10**9

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".gz", *_SPREADSHEETS, *_PARQUET)

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
_SEPARATORS = "\t;|,"  # the comma comes last because it also turns up inside numbers and dates
_DECIMAL = re.compile(r"\d+\.(\d\d?|\d{4,})$")  # 1.234 might be a thousand and more
_PREVIEW_BYTES = 2**22
_NO_TABLE = f"its first {MAX_HEADER_ROWS} rows hold no dates with prices"


def symbol_of(path: Path) -> str:
    """Return a file's name without its suffix: 7203.T.csv and 7203.T.csv.gz are both 7203.T."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def read_file(path: Path) -> Table:
    try:
        _refuse_oversize(path, path.stat().st_size)
        if path.suffix.lower() in _SPREADSHEETS:
            return _read_spreadsheet(path)
        if path.suffix.lower() in _PARQUET:
            return _read_parquet(path)
        return _read_text(path)
    except (OSError, EOFError, zlib.error, csv.Error, pl.exceptions.PolarsError) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> DataError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:100]
    return DataError(f"Cannot read {path}: {cause.rstrip('.')}. Check the file or export it again.")


def _refuse_oversize(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise DataError(f"{path} holds more than the limit of 1 GB. Split it into smaller files.")


def _read_text(path: Path) -> Table:
    text = _decoded(path, _contents(path))
    separator, header, lines = _text_layout(path, text)
    first_line = next(filter(str.strip, lines[header.n_rows :]), "")
    if f'{separator} "' in first_line:
        text = text.replace(f'{separator} "', f'{separator}"')
    cells = next(csv.reader([first_line], delimiter=separator), [])
    # One column more than the header has, to see the rows that spill over.
    as_text = {str(n): pl.String for n in range(len(header.names or cells) + 1)}
    point_may_group = separator == ";" or '"' in first_line
    named = zip([*as_text][:-1], cells, strict=False)
    decimals = [] if point_may_group else [name for name, cell in named if _DECIMAL.match(cell)]
    read = partial(
        pl.read_csv,
        text.encode(),
        separator=separator,
        has_header=False,
        skip_lines=header.n_rows,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        truncate_ragged_lines=True,
    )
    try:  # numbers are quicker to parse here than from text
        *columns, spill = read(schema=as_text | dict.fromkeys(decimals, pl.Float64))
    except pl.exceptions.ComputeError:
        *columns, spill = read(schema=as_text)
    spills = spill.null_count() < len(spill)
    return Table(
        str(path),
        header,
        columns,
        overlong=spill.fill_null("").str.contains(r"\d").to_numpy() if spills else None,
        point_may_group=point_may_group,
    )


def _contents(path: Path) -> bytes:
    """Return the file's bytes, but refuse a large one by its start if that is no price table."""
    packed = path.suffix.lower() == ".gz"
    if not packed and path.stat().st_size < _PREVIEW_BYTES:
        return path.read_bytes()
    with gzip.open(path) if packed else path.open("rb") as file:
        parts = [file.read(_PREVIEW_BYTES)]
        if len(parts[0]) == _PREVIEW_BYTES:
            cut = max(parts[0].rfind(b"\n"), parts[0].rfind(b"\r"), 0)
            whole_characters = cut - cut % 2 if b"\0" in parts[0] else cut
            _text_layout(path, _decoded(path, parts[0][: whole_characters or None]))
            while part := file.read(_PREVIEW_BYTES):
                parts.append(part)
                _refuse_oversize(path, sum(map(len, parts)))
    return b"".join(parts)


def _decoded(path: Path, raw: bytes) -> str:
    match = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise not_prices(str(path), "it is not text in UTF-8 or another common encoding")
    text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _text_layout(path: Path, text: str) -> tuple[str, Header, list[str]]:
    """Return the separator, the header and the first lines."""
    if not text or text.isspace():
        raise not_prices(str(path), "it is empty")
    lines = text[:_PREVIEW_BYTES].split("\n", MAX_HEADER_ROWS)[:MAX_HEADER_ROWS]
    n_lines = {mark: sum(mark in line for line in lines[-20:]) for mark in _SEPARATORS}
    separator = next(mark for mark, n in n_lines.items() if n >= 0.6 * max(n_lines.values()))
    header = find_header(_SplitLines(lines, separator))
    if header is None:
        raise not_prices(str(path), _NO_TABLE)
    return separator, header, lines


class _SplitLines(Sequence[list[str]]):
    """Lines as rows of cells, split when asked for: the header is usually the first."""

    def __init__(self, lines: list[str], separator: str) -> None:
        self._lines, self._separator = lines, separator

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, at: Any) -> Any:
        cells = csv.reader([self._lines[at]], delimiter=self._separator, skipinitialspace=True)
        return [cell.strip() for cell in next(cells)]


def _read_spreadsheet(path: Path) -> Table:
    """Return the first sheet that holds a price table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _refuse_oversize(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                if header := find_header(_as_text(rows[:MAX_HEADER_ROWS])):
                    columns = zip(*rows[header.n_rows :], strict=True)
                    return Table(str(path), header, [_typed(cells) for cells in columns])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from error
    raise not_prices(str(path), _NO_TABLE)


def _read_parquet(path: Path) -> Table:
    frame = pl.read_parquet(path, glob=False)
    frame = frame.select(name for name, kind in frame.schema.items() if not kind.is_nested())
    header = find_header(_as_text([frame.columns, *frame.head(MAX_HEADER_ROWS).rows()]))
    if header is None:
        raise not_prices(str(path), _NO_TABLE)
    return Table(str(path), header, frame.slice(max(header.n_rows - 1, 0)).get_columns())


def _as_text(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def _typed(cells: Sequence[object]) -> pl.Series:
    """Keep a column of numbers as numbers, which no decimal mark can change."""
    n_numbers = sum(isinstance(cell, int | float) for cell in cells)
    text = pl.Series([_cell_text(cell) or None for cell in cells], dtype=pl.String)
    return text.cast(pl.Float64, strict=False) if 2 * n_numbers > text.count() else text
