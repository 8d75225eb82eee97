"""Downloads on disk: one ordinary price file for each Yahoo symbol."""

import datetime
from pathlib import Path

import polars as pl

from hybrid.errors import DataError, FetchError
from hybrid.files import replacing
from hybrid.market.symbols import yahoo_symbol

PRICE_COLUMNS = ("Open", "High", "Low", "Close", "Adj Close", "Volume", "Dividends", "Stock Splits")
_COLUMNS = ("Date", *PRICE_COLUMNS, "Currency", "Exchange")
_MAY_VANISH = 5  # Yahoo now and then withdraws a bar


def cache_file(symbol: str, data_dir: Path) -> Path:
    return data_dir / f"{yahoo_symbol(symbol)}.csv"


def refuse_foreign(path: Path) -> None:
    """Keep a download from replacing a file that the user put in the cache's folder."""
    if path.exists():
        with path.open("rb") as file:
            heading = file.readline(1000).strip()
        if heading and heading != ",".join(_COLUMNS).encode():
            raise DataError(
                f"{path} was not downloaded by hybrid, so it is not replaced. "
                "Move it, give its path as the source, or choose another --data-dir."
            )


def store(history: pl.DataFrame, path: Path) -> None:
    """Replace the cached history, unless the new one has lost bars that it holds."""
    held = (
        _priced_days(pl.read_csv(path.read_bytes(), infer_schema=False))
        if _has_rows(path)
        else set()
    )
    given = _priced_days(history)
    lost = held - given
    if lost and (len(lost) > _MAY_VANISH or max(lost) > max(given)):
        raise FetchError(
            f"the reply lacks {len(lost):,} of the cached bars, up to {max(lost)} "
            f"(to accept it, delete {path})"
        )
    with replacing(path) as draft:
        history.select(_COLUMNS).write_csv(draft)


def describe_age(path: Path) -> str:
    saved = datetime.date.fromtimestamp(path.stat().st_mtime)
    n_days = (datetime.date.today() - saved).days
    return f"the cache of {saved}, {n_days} {'day' if n_days == 1 else 'days'} old"


def _has_rows(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _priced_days(history: pl.DataFrame) -> set[str]:
    return set(history.select("Date", "Close").drop_nulls()["Date"].cast(pl.String))
