"""Downloading daily bars from Yahoo, through yfinance, into the cache."""

import datetime
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import polars as pl

from hybrid.errors import DataError, FetchError, HybridError
from hybrid.market.cache import PRICE_COLUMNS, cache_file, refuse_foreign, store
from hybrid.market.exchanges import calendar_of, last_finished_day
from hybrid.market.symbols import yahoo_symbol

AT_A_TIME = 4
PAUSES = (1.0, 3.0)  # seconds before each further attempt
RATE_LIMIT_FACTOR = 5  # how much longer to pause when Yahoo says "too many requests"
_TIMEOUT = 15  # seconds


class Unreachable(FetchError):
    """Yahoo gave no answer at all, as when this computer is offline."""


class _RateLimited(FetchError):
    pass


def fetch(symbols: str | Iterable[str], data_dir: str | PathLike[str] = "data") -> dict[str, Path]:
    """Download each symbol's whole history of finished bars, and return the files by symbol.

    If some fail, the others are still saved, and a `FetchError` then names those that failed.
    """
    names = [yahoo_symbol(name) for name in ([symbols] if isinstance(symbols, str) else symbols)]
    if failures := download(names, Path(data_dir)):
        raise combined(failures)
    return {symbol: cache_file(symbol, Path(data_dir)) for symbol in names}


def download(symbols: Iterable[str], data_dir: Path) -> dict[str, HybridError]:
    """Refresh the cache, and return the error of each symbol that failed."""
    symbols = list(dict.fromkeys(symbols))
    if not symbols:
        return {}
    import yfinance

    try:
        data_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(
            f"Cannot use {data_dir} for downloads: {error.strerror}. Choose another --data-dir."
        ) from error
    yfinance.set_tz_cache_location(str(data_dir.resolve() / ".yfinance"))
    hid_exceptions = yfinance.config.debug.hide_exceptions
    yfinance.config.debug.hide_exceptions = False
    hopeless = threading.Event()
    try:
        with ThreadPoolExecutor(AT_A_TIME) as pool:
            errors = list(pool.map(lambda symbol: _refresh(symbol, data_dir, hopeless), symbols))
    finally:
        yfinance.config.debug.hide_exceptions = hid_exceptions
    return {symbol: error for symbol, error in zip(symbols, errors, strict=True) if error}


def combined(failures: Mapping[str, HybridError]) -> HybridError:
    """Return one error that names every failed download."""
    by_cause: dict[str, list[str]] = {}
    for symbol, error in failures.items():
        if not isinstance(error, FetchError):
            return error
        by_cause.setdefault(str(error), []).append(symbol)
    causes = "; ".join(f"{', '.join(symbols)}: {cause}" for cause, symbols in by_cause.items())
    return FetchError(
        f"Could not download {causes}.\n"
        "Cached prices are untouched. Try again later, or use them with --offline."
    )


def _refresh(symbol: str, data_dir: Path, hopeless: threading.Event) -> HybridError | None:
    """Return the last attempt's error. Once Yahoo is shut to one symbol, none is tried again."""
    path = cache_file(symbol, data_dir)
    attempt = 0
    while True:
        try:
            refuse_foreign(path)
            store(_history(symbol, attempt), path)
        except FetchError as error:
            if attempt == len(PAUSES) or hopeless.is_set():
                if isinstance(error, Unreachable | _RateLimited):
                    hopeless.set()
                return error
            slower = RATE_LIMIT_FACTOR if isinstance(error, _RateLimited) else 1
            time.sleep(PAUSES[attempt] * slower)
            attempt += 1
        except DataError as error:
            return error
        except (OSError, pl.exceptions.PolarsError) as error:
            cause = getattr(error, "strerror", None) or "it is damaged, so delete it"
            return FetchError(f"{path} cannot be replaced ({cause})")
        else:
            return None


def _history(symbol: str, attempt: int) -> pl.DataFrame:
    """Return the symbol's finished bars. Yahoo restates the past, so all of them are asked for."""
    import yfinance

    asked_at = _now()
    try:
        ticker = yfinance.Ticker(symbol)
        # yfinance remembers failed replies by their arguments, of which the timeout is one.
        frame = ticker.history(
            start="1900-01-01",
            auto_adjust=False,
            actions=True,
            keepna=True,
            timeout=_TIMEOUT + attempt + asked_at.microsecond / 1e6,
        )
        facts = ticker.get_history_metadata()
        currency, exchange = facts["currency"], facts["exchangeName"]
        last_day = last_finished_day(
            calendar_of(symbol, exchange), facts["exchangeTimezoneName"], asked_at
        )
        history = pl.DataFrame(
            {"Date": list(frame.index.date)}
            | {name: frame[name].to_numpy(float) for name in PRICE_COLUMNS},
            nan_to_null=True,
        )
    except Exception as error:  # yfinance leaks errors of many kinds on a bad reply
        raise _explained(error) from error
    finished = history.filter(pl.col("Date") <= last_day)
    newest_close = finished.filter(pl.col("Close") > 0)["Date"].max()
    if newest_close is None:
        raise FetchError("the reply has no finished bar")
    return finished.filter(pl.col("Date") <= newest_close).with_columns(
        Currency=pl.lit(currency, pl.String), Exchange=pl.lit(exchange, pl.String)
    )


def _explained(error: Exception) -> FetchError:
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    if isinstance(error, YFRateLimitError):
        return _RateLimited("Yahoo's rate limit was reached")
    if isinstance(error, YFTickerMissingError):
        return FetchError("Yahoo sent no prices (check the spelling; an outage looks the same)")
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return Unreachable("Yahoo cannot be reached")
    return FetchError(f"Yahoo's reply cannot be read ({type(error).__name__})")


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)
