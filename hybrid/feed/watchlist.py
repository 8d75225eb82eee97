"""The symbols that a learner follows, where their prices are, and what was last seen of each."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np

from hybrid.config import Settings
from hybrid.errors import DataError, HybridError, InputError
from hybrid.feed.restatement import Restatement, compare
from hybrid.feed.seen import Seen, bar_records, count_until
from hybrid.market.bars import Bars
from hybrid.market.checks import checked_bars
from hybrid.market.findings import Findings
from hybrid.market.origins import origins_of
from hybrid.market.quotes import Quotes
from hybrid.market.sources import Loaded, Sources, load_each, refuse_mixed_currencies


@dataclass(frozen=True, slots=True)
class Arrival:
    """What a source holds of one symbol now."""

    bars: Bars
    quotes: Quotes
    first_day: int  # bars before it stand in for rows that the source no longer returns

    @property
    def last_day(self) -> int:
        return int(self.bars.days[-1].astype(np.int64))

    def compared_with(self, seen: Seen, last_day: int, findings: Findings) -> Restatement:
        first = count_until(self.bars, max(self.first_day, int(seen.bars["day"][0])) - 1)
        stop = max(count_until(self.bars, last_day), first)
        return compare(seen.bars, bar_records(self.bars, first, stop), findings)


@dataclass(slots=True)
class Reading:
    arrivals: dict[str, Arrival] = field(default_factory=dict)
    failures: dict[str, HybridError] = field(default_factory=dict)  # may have arrived from a cache
    warnings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Watchlist:
    sources: tuple[str, ...]  # absolute paths and Yahoo symbols that name their own symbols
    named: dict[str, str]  # sources by the symbol that the user gave them, which come first
    data_dir: str
    seen: dict[str, Seen]  # of every symbol that is followed
    dropped: tuple[str, ...]  # symbols to pass over in silence if a source still holds them

    @classmethod
    def blank(cls) -> "Watchlist":
        """Return the pattern from which a stored watchlist is restored."""
        return cls((), {"": ""}, "", {"": Seen.nothing()}, ())

    @classmethod
    def of(cls, sources: Sources, data_dir: Path, loaded: Loaded, last_day: int) -> "Watchlist":
        seen = {
            bars.symbol: Seen.of(bars, loaded.quotes[bars.symbol], last_day)
            for bars in loaded.watchlist()
        }
        watchlist = cls((), {}, str(data_dir.absolute()), seen, ())
        watchlist.remember(sources)
        return watchlist

    def addresses(self) -> tuple[str, ...]:
        return tuple(sorted({*self.sources, *self.named.values()}))

    def remember(self, sources: Sources) -> None:
        for origin in origins_of(sources):
            if origin.address and origin.rename:
                self.named[origin.rename] = origin.address
            elif origin.address:
                self.sources = tuple(sorted({*self.sources, origin.address}))

    def release_source(self, symbol: str) -> None:
        """Stop reading the symbol's file or download, unless another symbol comes from it too."""
        self.named.pop(symbol, None)
        needed = {seen.source for name, seen in self.seen.items() if name != symbol}
        unused = {self.seen[symbol].source} - needed
        self.sources = tuple(source for source in self.sources if source not in unused)

    def forget(self, symbol: str) -> None:
        self.release_source(symbol)
        del self.seen[symbol]
        self.dropped = tuple(sorted({*self.dropped, symbol}))

    def load(
        self, sources: "Sources | None", settings: Settings, end: date | None, *, offline: bool
    ) -> Loaded:
        """Load the sources given, or else those remembered."""
        if sources is not None:
            return load_each(sources, settings, end=end, data_dir=self.data_dir, offline=offline)
        if not self.addresses():
            raise InputError(
                "The model learned from DataFrames, so it has no prices to read. "
                "Give it bars in Python, or train it on files or Yahoo symbols."
            )
        loaded = (
            self.load(self.sources, settings, end, offline=offline) if self.sources else Loaded()
        )
        if self.named:
            named = self.load(self.named, settings, end, offline=offline)
            for symbol in self.named:
                for found in (loaded.bars, loaded.quotes, loaded.failures):
                    found.pop(symbol, None)
            return Loaded(
                loaded.bars | named.bars,
                loaded.quotes | named.quotes,
                loaded.failures | named.failures,
            )
        return loaded

    def read(self, loaded: Loaded, settings: Settings, last_day: int, *, whole: bool) -> Reading:
        """Sort what was loaded for a learner that has seen up to `last_day`.

        With `whole`, every followed symbol should be there. One that is not has failed.
        """
        if not whole and loaded.bars and not loaded.bars.keys() & {*self.seen, *self.dropped}:
            raise DataError(
                f"The prices hold {listed(loaded.bars)}, but the model knows {listed(self.seen)}. "
                "Give them in a mapping under the model's names, or train on them."
            )
        reading = Reading()
        for symbol, bars in sorted(loaded.bars.items()):
            quotes = loaded.quotes[symbol]
            if not len(bars) or (symbol in self.dropped and symbol not in self.seen):
                continue
            if symbol in self.seen:
                try:
                    reading.arrivals[symbol] = self._continued(quotes, bars, settings, last_day)
                except DataError as error:
                    reading.failures[symbol] = error
            elif count_until(bars, last_day) == 0:  # it begins later, and joins as in a backtest
                reading.arrivals[symbol] = _arrival(bars, quotes, bars)
            else:
                reading.warnings.append(
                    f"{symbol} is in the prices but was not learned from, so it is left out. "
                    "`hybrid account add` adds it to an account."
                )
        self._sort_failures(loaded, reading, whole=whole)
        arrived = [arrival.bars for arrival in reading.arrivals.values()]
        refuse_mixed_currencies(arrived)
        reading.warnings += [warning for bars in arrived for warning in bars.warnings]
        return reading

    def _continued(self, quotes: Quotes, bars: Bars, settings: Settings, last_day: int) -> Arrival:
        symbol, seen = quotes.symbol, self.seen[quotes.symbol]
        led_in = seen.lead_into(quotes)
        longer = bars if led_in is quotes else checked_bars(led_in, settings)
        arrival = _arrival(longer, led_in, bars)
        if arrival.compared_with(seen, last_day, Findings(symbol)).other_security:
            raise DataError(
                f"The prices in {bars.source or 'the DataFrame'} do not move like those known "
                f"for {symbol}, so they seem to be another security's."
            )
        return arrival

    def _sort_failures(self, loaded: Loaded, reading: Reading, *, whole: bool) -> None:
        explained: set[str] = set(self.dropped)
        for symbol, seen in self.seen.items():
            suspects = [symbol]
            if symbol not in loaded.bars:
                suspects += [seen.source, str(Path(seen.source).parent)]
            causes = [name for name in suspects if name in loaded.failures]
            explained.update(causes)
            if causes:
                reading.failures[symbol] = loaded.failures[causes[0]]
            elif whole and symbol not in loaded.bars:
                place = f"are no longer in {seen.source}" if seen.source else "have no source"
                reading.failures[symbol] = DataError(f"The prices of {symbol} {place}.")
        for name in sorted(loaded.failures.keys() - explained):
            if not whole:
                raise loaded.failures[name]
            reading.warnings.append(f"{name} is left out: {loaded.failures[name]}")


def _arrival(bars: Bars, quotes: Quotes, own: Bars) -> Arrival:
    return Arrival(bars, quotes, int(own.days[0].astype(np.int64)))


def listed(symbols: Collection[str]) -> str:
    """Return the symbols for a message, or the first few of many."""
    return ", ".join(sorted(symbols)[:10]) + (", …" if len(symbols) > 10 else "")
