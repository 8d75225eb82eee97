"""From whatever the user names as sources to checked bars: the way into this layer."""

import datetime
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from hybrid.config import Settings
from hybrid.errors import DataError, HybridError, SettingsError
from hybrid.market.bars import Bars
from hybrid.market.cache import cache_file, describe_age
from hybrid.market.checks import checked_bars
from hybrid.market.origins import Origin, Sources, files_in, origins_of
from hybrid.market.quotes import Quotes
from hybrid.market.reader.extract import read_quotes
from hybrid.market.reader.files import read_file, symbol_of
from hybrid.market.reader.frames import read_frame
from hybrid.market.symbols import checked_symbol
from hybrid.market.yahoo import Unreachable, combined, download

__all__ = ["Loaded", "Sources", "load_bars", "load_each", "refuse_mixed_currencies", "remembered"]

logger = logging.getLogger(__name__)

_READERS = 2  # files parsed while another's bars are checked
_HUNDREDTHS = {"GBX": "GBP", "ZAC": "ZAR", "ILA": "ILS", "USX": "USD"}


@dataclass(frozen=True, slots=True)
class Loaded:
    """What could be loaded, by symbol, and what could not."""

    bars: dict[str, Bars] = field(default_factory=dict)  # may be empty, if no row is sound
    quotes: dict[str, Quotes] = field(default_factory=dict)  # the same rows before any check
    # By symbol, or by path for a file that failed before it could name its symbols. A symbol
    # whose download failed is in `bars` as well if it is cached.
    failures: dict[str, HybridError] = field(default_factory=dict)

    def watchlist(self) -> list[Bars]:
        """Return the symbols that have bars, in order."""
        return [bars for _, bars in sorted(self.bars.items()) if len(bars)]

    def raise_failure(self) -> None:
        """Raise what went wrong, unless it is only that the cache stood in for the network."""
        failures = {
            name: error
            for name, error in self.failures.items()
            if not (isinstance(error, Unreachable) and name in self.bars)
        }
        if failures:
            raise combined(failures)


def load_bars(
    sources: Sources,
    settings: Settings,
    *,
    end: datetime.date | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
) -> list[Bars]:
    """Return the bars up to `end` of every symbol that has any, sorted by symbol.

    They are, bit for bit, the first bars of any later `end`. Warnings are logged. A source whose
    rows up to `end` are mostly bad is refused.
    """
    loaded = load_each(sources, settings, end=end, data_dir=data_dir, offline=offline)
    return accepted_bars(loaded, settings)


def accepted_bars(loaded: Loaded, settings: Settings) -> list[Bars]:
    """Raise what failed or does not fit together, log the warnings, and return the bars."""
    loaded.raise_failure()
    _refuse_missing_inputs(loaded, settings)
    refuse_mixed_currencies(loaded.watchlist())
    for _, bars in sorted(loaded.bars.items()):
        for warning in bars.warnings:
            logger.warning("%s", warning)
    return loaded.watchlist()


def load_each(
    sources: Sources,
    settings: Settings,
    *,
    end: datetime.date | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
) -> Loaded:
    """Load as `load_bars` does, but go on past a symbol or file that fails, and log nothing."""
    origins = list(origins_of(sources))
    if not origins:
        raise DataError("No source is given. Name a price file, a folder or a Yahoo symbol.")
    tickers = [origin.place for origin in origins if isinstance(origin.place, str)]
    failed_downloads = {} if offline else download(tickers, Path(data_dir))
    loaded = Loaded()
    singles = list(_each_once(origins, loaded))
    for origin in singles:
        if isinstance(origin.place, str) and origin.place in failed_downloads:
            loaded.failures[origin.name] = failed_downloads[origin.place]
    stale = {origin.name for origin in singles if offline or origin.name in loaded.failures}

    def read(origin: Origin) -> list[Quotes] | DataError:
        try:
            return _read(origin, settings, Path(data_dir), stale=origin.name in stale)
        except DataError as error:
            return error

    with ThreadPoolExecutor(_READERS) as pool:
        readings = pool.map(read, singles) if len(singles) > 1 else map(read, singles)
        for origin, found in zip(singles, readings, strict=True):
            if isinstance(found, DataError):
                loaded.failures.setdefault(origin.name, found)
            else:
                for quotes in found:
                    _add(loaded, quotes, settings, end)
    return loaded


def remembered(sources: Sources) -> list[str]:
    """Return the sources as a model stores them: absolute paths and Yahoo symbols."""
    addresses = (origin.address for origin in origins_of(sources))
    return list(dict.fromkeys(address for address in addresses if address))


def refuse_mixed_currencies(watchlist: list[Bars]) -> None:
    """Refuse symbols that cannot share an account. Pence and pounds are one currency."""
    first_in: dict[str, str] = {}
    for bars in watchlist:
        if bars.currency:
            code = bars.currency.upper()
            first_in.setdefault(_HUNDREDTHS.get(code, code), bars.symbol)
    if len(first_in) > 1:
        listed = ", ".join(f"{symbol} in {currency}" for currency, symbol in first_in.items())
        raise DataError(
            f"The symbols are priced in different currencies ({listed}), and an account holds "
            "only one. Run each currency's symbols separately."
        )


def _each_once(origins: list[Origin], loaded: Loaded) -> Iterator[Origin]:
    """Yield folders as their files, and skip a source that was already named."""
    seen = set()
    for origin in origins:
        try:
            places = files_in(origin.place) if isinstance(origin.place, Path) else [origin.place]
        except DataError as error:
            loaded.failures[origin.name] = error
            continue
        for single in (replace(origin, place=place) for place in places):
            key = (single.address or id(single.place), single.rename)
            if key not in seen:
                seen.add(key)
                yield single


def _read(origin: Origin, settings: Settings, data_dir: Path, *, stale: bool) -> list[Quotes]:
    place = origin.place
    if isinstance(place, str):
        label, found = place, _read_cache(place, settings, data_dir, stale=stale)
    elif isinstance(place, Path):
        label, found = str(place), read_quotes(read_file(place), settings, symbol_of(place))
    else:
        label = f"The DataFrame for {origin.rename}" if origin.rename else "The DataFrame"
        found = read_quotes(read_frame(place, label), settings, None)
    if origin.rename and len(found) > 1:
        found = [quotes for quotes in found if quotes.symbol == origin.rename]
        if not found:
            raise DataError(
                f"{label} holds several symbols, and none is {origin.rename}. "
                "Give it without a name to use them all."
            )
    return [
        replace(
            quotes,
            symbol=origin.rename or checked_symbol(quotes.symbol, label),
            source=origin.address,
        )
        for quotes in found
    ]


def _read_cache(symbol: str, settings: Settings, data_dir: Path, *, stale: bool) -> list[Quotes]:
    path = cache_file(symbol, data_dir)
    if not path.is_file():
        raise DataError(
            f"{symbol} is neither a file nor in the cache at {data_dir}. "
            f"Run `hybrid fetch {symbol}` when online."
        )
    # The user's reading settings are for their own files.
    quotes = read_quotes(read_file(path), replace(settings, decimal="point"), symbol)[0]
    note = f"not downloaded now; using {describe_age(path)}, whose last bar is {quotes.days.max()}."
    return [replace(quotes, symbol=symbol, notes=(note,) if stale else ())]


def _add(loaded: Loaded, quotes: Quotes, settings: Settings, end: datetime.date | None) -> None:
    if (earlier := loaded.quotes.get(quotes.symbol)) is not None:
        first, second = (source or "a DataFrame" for source in (earlier.source, quotes.source))
        raise DataError(
            f"{quotes.symbol} comes twice, from {first} and from {second}. "
            "Leave one out, or give each its own name."
        )
    if end is not None:
        quotes = quotes.take(quotes.days <= np.datetime64(end, "D"))
    loaded.quotes[quotes.symbol] = quotes
    try:
        loaded.bars[quotes.symbol] = checked_bars(quotes, settings)
    except DataError as error:
        loaded.failures[quotes.symbol] = error


def _refuse_missing_inputs(loaded: Loaded, settings: Settings) -> None:
    for name in settings.extra_inputs:
        if not any(name in quotes.extra for quotes in loaded.quotes.values()):
            raise SettingsError(
                f"--extra-inputs names {name!r}, but no source has values in such a column. "
                "Check its spelling against the files' headers."
            )
