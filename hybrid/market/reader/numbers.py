"""Numbers as people write them: 1,234.5, 1.234,5, $12, 39.4M, 4:1."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from hybrid.errors import DataError
from hybrid.market.quotes import Floats
from hybrid.market.reader.table import Table

_OTHER_MARK = {".": ",", ",": "."}
_EMPTY = r"(?i)^(|\W+|null|none|nan|na|nd|#?n/a|#n/a n/a)$"
_CURRENCY = r"^[A-Z]{0,2}\p{Sc}|^[A-Z]{3}|\p{Sc}$|[A-Z]{3}$|%$"
_MULTIPLES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9", "万": "e4", "亿": "e8"}
_SAMPLE_ROWS = 16
_LARGEST = 1e30  # beyond any price, and small enough that ratios of ratios cannot overflow


def _proof_of(mark: str) -> str:
    """Return a pattern for the numbers that make sense only with this decimal mark."""
    point, group = re.escape(mark), re.escape(_OTHER_MARK[mark])
    return (
        rf"^[^0-9.,]*(?:[0-9]*{point}(?:[0-9]{{1,2}}|[0-9]{{4,}})"
        rf"|(?:0|[0-9]{{4,}}|[0-9]{{1,3}}(?:[{group}\s'][0-9]{{2,3}})+){point}[0-9]+"
        rf"|[0-9]{{1,3}}(?:{group}[0-9]{{2,3}})+{group}[0-9]{{3}})(?:[eE][-+]?[0-9]+)?[^0-9.,]*$"
    )


_PROOFS = [re.compile(_proof_of(mark)) for mark in ".,"]


def decimal_mark(
    table: Table, closes: Sequence[pl.Series], others: Sequence[pl.Series], setting: str
) -> str:
    """Return the mark that the setting names, or else the one that the table's numbers prove."""
    if setting != "auto":
        return "," if setting == "comma" else "."
    written = [cells for cells in closes if cells.dtype == pl.String]
    for evidence in _evidence(written, others):
        points, commas = (sum(map(bool, map(proof.match, evidence))) for proof in _PROOFS)
        if points != commas:
            return "." if points > commas else ","
    for cells in written:
        unsure = cells.filter(
            cells.str.contains(r"\d[.,]\d" if table.point_may_group else r"\d,\d")
        )
        if len(unsure):
            raise DataError(
                f"{table.origin} has ambiguous numbers: in {unsure[0]!r} and the rest, the mark "
                "could be for decimals or thousands. Name the decimal mark with --decimal point "
                "or --decimal comma."
            )
    return "."


def _evidence(written: list[pl.Series], others: Sequence[pl.Series]) -> Iterator[list[str]]:
    """Yield cells to judge by: the first closes, which nearly always do, then the telling ones."""
    yield [cell for cells in written for cell in cells.head(_SAMPLE_ROWS).to_list() if cell]
    if written:
        telling = "|".join(proof.pattern for proof in _PROOFS)
        for columns in (written, [cells for cells in others if cells.dtype == pl.String]):
            found = (cells.filter(cells.str.contains(telling)) for cells in columns)
            yield [cell for cells in found for cell in cells.head(_SAMPLE_ROWS)]


def read_numbers(cells: pl.Series, mark: str) -> Floats:
    """Return each cell's number: NaN where it is empty, infinite where it is not a number."""
    numbers = _parsed(cells, mark)
    size = np.abs(numbers)
    absurd = (size > _LARGEST) | ((size < 1 / _LARGEST) & (size > 0))
    return np.where(absurd, np.inf, numbers) if absurd.any() else numbers


def _parsed(cells: pl.Series, mark: str) -> Floats:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).to_numpy()
    cells = cells.cast(pl.String)
    if mark == ",":
        return _from_dressed(cells, mark)
    bare = cells.cast(pl.Float64, strict=False)
    if bare.null_count() == cells.null_count():
        return bare.to_numpy()
    # Only the cells that are no plain number, often a few nulls, need the slow patterns.
    numbers, unread = bare.to_numpy(writable=True), bare.is_null()
    numbers[unread.to_numpy()] = _from_dressed(cells.filter(unread), mark)
    return numbers


def _from_dressed(cells: pl.Series, mark: str) -> Floats:
    text = cells.fill_null("").str.normalize("NFKC").str.strip_chars()
    numbers = _undressed(text, mark).cast(pl.Float64, strict=False).fill_null(np.inf).to_numpy()
    return np.where(text.str.contains(_EMPTY).to_numpy(), np.nan, numbers)


def read_ratios(cells: pl.Series, mark: str) -> Floats:
    """Return split ratios, written as 4, 4:1 or 4/1."""
    if cells.dtype != pl.String or not cells.str.contains("[:/]").any():
        return read_numbers(cells, mark)
    sides = cells.str.extract_groups(r"^([^:/]*)[:/]?(.*)$").struct.unnest()
    new, old = (read_numbers(side, mark) for side in sides)
    return new / np.where(np.isfinite(old) & (old > 0), old, 1)


def _undressed(text: pl.Series, mark: str) -> pl.Series:
    """Return the text without its currency and grouping, and with a decimal point."""
    point, group = re.escape(mark), rf"[{re.escape(_OTHER_MARK[mark])} '\u2019]"
    text = text.str.replace("\u2212", "-").str.replace(r"^\((.*)\)$", "-${1}")
    text = text.str.replace(r"^-(\p{Sc})", "${1}-").str.replace(_CURRENCY, "").str.strip_chars(" '")
    # Marks in the wrong places mean another convention: 12,5 must never become 125.
    digits = rf"(?:[0-9]*|[0-9]{{1,3}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    well_formed = text.str.contains(rf"^[-+]?{digits}(?:{point}[0-9]*)?(?:\pL[-+0-9]*)?$")
    bare = text.str.replace_all(group, "").str.replace(point, ".").str.replace_many(_MULTIPLES)
    return bare.set(~well_formed, None)
