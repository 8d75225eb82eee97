"""Changes to an open account. Each takes effect from the next day, and leaves a dated event."""

import numbers
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hybrid.config import flag
from hybrid.errors import DataError, InputError, SettingsError
from hybrid.feed.seen import Seen, count_until
from hybrid.feed.watchlist import listed
from hybrid.market.panel import to_date
from hybrid.market.sources import Loaded, Sources
from hybrid.market.symbols import checked_symbol
from hybrid.model import Learner
from hybrid.paper.book import OWN_SETTINGS, Additions, Book
from hybrid.paper.swapping import swap_model
from hybrid.storage.model_file import StoredModel

_LARGEST_DEPOSIT = 1e15


@dataclass(frozen=True, slots=True)
class Editor:
    book: Book
    added: Additions
    offline: bool = False

    def deposit(self, cash: float) -> None:
        if not (isinstance(cash, numbers.Real) and 0.01 <= cash <= _LARGEST_DEPOSIT):
            raise InputError(
                f"A deposit must be from 0.01 to {_LARGEST_DEPOSIT:,.0f}, not {cash!r}."
            )
        for ledger in self.book.engine.ledgers:
            ledger.deposit(cash)
        self.added.notes.append(f"A deposit of {cash:,.2f} arrives before the next open.")

    def add(self, sources: Sources, *, traded: bool) -> None:
        watchlist, learner = self.book.watchlist, self._learner
        # Later bars show that a source is sound even if its symbol begins after the last day.
        loaded = self._load(sources, whole_history=True)
        new = [bars for bars in loaded.watchlist() if bars.symbol not in self.book.active()]
        if not new:
            raise InputError(f"The account already follows {listed(loaded.bars)}.")
        trading, users = self.book.traded(), Counter(bars.source for bars in loaded.watchlist())
        for bars in new:
            symbol = bars.symbol
            if bars.source:  # by name, unless that would read one file for each of its symbols
                alone = users[bars.source] == 1
                watchlist.remember({symbol: bars.source} if alone else bars.source)
            if symbol not in watchlist.seen:
                self._free_name(symbol)
                if count_until(bars, learner.last_day):
                    learner.introduce(bars)
                    watchlist.seen[symbol] = Seen.of(bars, loaded.quotes[symbol], learner.last_day)
            watchlist.dropped = tuple(name for name in watchlist.dropped if name != symbol)
            self._record("add", symbol, f"{symbol} is added{'' if traded else ', only to teach'}.")
        if learner.settings.trade or not traded:
            self._trade_only(trading | {bars.symbol for bars in new if traded})
        self._check_sources()

    def remove(self, symbols: Collection[str]) -> None:
        for symbol in symbols:
            self._require_known(symbol)
        if not (kept := self.book.traded() - set(symbols)):
            raise InputError("The account would have nothing left to trade. Add a symbol first.")
        self._trade_only(kept)
        watchlist, held = self.book.watchlist, self.book.leaving()
        watchlist.dropped = tuple(sorted({*watchlist.dropped, *symbols}))
        for symbol in sorted(set(symbols)):
            sale = ", and is sold at its next open" if symbol in held else ""
            self._record("remove", symbol, f"{symbol} is removed{sale}.")
        self.book.forget_sold()

    def rename(self, old: str, new: str, source: "Sources | None") -> None:
        """Give the symbol a new name. Booked rows keep the old one."""
        watchlist, learner = self.book.watchlist, self._learner
        self._require_known(old)
        new = checked_symbol(new, "--rename")
        if new in watchlist.seen:
            raise InputError(f"The account already has a symbol named {new}. Choose another name.")
        if source is None:
            source = self._source_after_rename(old, new)
        self._free_name(new)
        seen, number = watchlist.seen[old], learner.symbols.index(old)
        watchlist.forget(old)
        watchlist.seen[new] = seen
        watchlist.dropped = tuple(name for name in watchlist.dropped if name != new)
        learner.symbols = _swapped(learner.symbols, old, new)
        trade = _swapped(learner.settings.trade, old, new)
        learner.settings = replace(learner.settings, trade=trade)
        shares = float(self.book.engine.strategy.positions["shares"][number : number + 1].sum())
        self.added.add_event(self.book.last_day, "rename", old, 0 - shares)
        self._record("rename", new, f"{old} is now {new}.", shares)
        if source is not None:
            self.set_source(new, source)

    def set_source(self, symbol: str, source: Sources) -> None:
        watchlist = self.book.watchlist
        self._require_known(symbol)
        named: Any = {symbol: source}
        arrival = self.book.arrivals(self._load(named), [symbol])[symbol]
        watchlist.release_source(symbol)
        watchlist.remember(named)
        watchlist.seen[symbol] = replace(watchlist.seen[symbol], source=arrival.bars.source or "")
        self._record("source", symbol, f"{symbol} now comes from {arrival.bars.source}.")

    def move(self, sources: Sources) -> None:
        """Read every symbol that these sources hold from them, as when a folder has moved."""
        watchlist, loaded = self.book.watchlist, self._load(sources)
        found = sorted(loaded.bars.keys() & watchlist.seen.keys())
        if not found:
            raise DataError(
                f"The prices hold {listed(loaded.bars)}, but the account follows "
                f"{listed(watchlist.seen)}. To give one symbol a source, name it first."
            )
        folders = set()
        for symbol, arrival in self.book.arrivals(loaded, found).items():
            seen = watchlist.seen[symbol]
            folders.add(str(Path(seen.source).parent))
            watchlist.release_source(symbol)
            watchlist.seen[symbol] = replace(seen, source=arrival.bars.source or "")
        # Symbols that stay behind keep their own files, without the folder that holds both kinds.
        staying = {seen.source for name, seen in watchlist.seen.items() if name not in found}
        behind = {source for source in staying if str(Path(source).parent) in folders}
        if folders & set(watchlist.sources):
            kept = set(watchlist.sources) - folders | (behind - set(watchlist.named.values()))
            watchlist.sources = tuple(sorted(kept - {""}))
        watchlist.remember(sources)
        self._check_sources()
        self._record("source", None, f"The prices of {listed(found)} have a new source.")

    def set_data_dir(self, folder: Path) -> None:
        self.book.watchlist.data_dir = str(folder.absolute())
        self._record("source", None, f"The cache is now {folder.absolute()}.")

    def change_settings(self, given: Mapping[str, Any]) -> None:
        if "cash" in given:
            raise SettingsError("The opening cash cannot change. Use `hybrid account deposit`.")
        if foreign := sorted(given.keys() - set(OWN_SETTINGS)):
            raise SettingsError(
                f"{flag(foreign[0])} is not a setting of reading, sizing or the account. "
                "Train a model with it, and swap that in with --model."
            )
        old = self._learner.settings
        self._learner.settings = new = replace(old, **given)
        if "trade" in given:
            for symbol in new.trade:
                self._require_known(symbol)
            self._trade_only(new.trade or self.book.active())
        for name in given:
            was, now = (_shown(getattr(settings, name)) for settings in (old, new))
            self._record("setting", None, f"{flag(name)} goes from {was} to {now}.")

    def swap_model(self, model: StoredModel) -> None:
        unfollowed = set(model.learner.symbols) - set(self.book.active())
        swap_model(self.book, model, offline=self.offline)
        self._record("model", None, "The model is replaced. Waiting orders stand.")
        if unfollowed:
            self.added.notes.append(
                f"The model also knows {listed(unfollowed)}, which the account does not follow."
            )

    @property
    def _learner(self) -> Learner:
        return self.book.engine.learner

    def _load(self, sources: Sources, *, whole_history: bool = False) -> Loaded:
        end = None if whole_history else to_date(self.book.last_day)
        loaded = self.book.watchlist.load(
            sources, self._learner.settings, end, offline=self.offline
        )
        loaded.raise_failure()
        return loaded

    def _check_sources(self) -> None:
        """Refuse now what would stop every daily run: a symbol given twice, or two currencies."""
        watchlist, settings = self.book.watchlist, self._learner.settings
        if watchlist.addresses():
            loaded = watchlist.load(None, settings, None, offline=True)
            watchlist.read(loaded, settings, self.book.last_day, whole=True)

    def _source_after_rename(self, old: str, new: str) -> str | None:
        """Return the new ticker, or a file of the new name beside the old one, or the old file."""
        source = self.book.watchlist.seen[old].source
        if source == old:
            return new
        path = Path(source)
        renamed = path.parent / path.name.replace(old, new, 1)
        return str(renamed) if source and renamed.is_file() else source or None

    def _trade_only(self, symbols: Collection[str]) -> None:
        learner = self._learner
        learner.settings = replace(learner.settings, trade=tuple(symbols))
        for ledger in self.book.engine.ledgers:
            ledger.close_out(np.flatnonzero(~learner.traded()))

    def _free_name(self, symbol: str) -> None:
        """Set aside what the learner has under this name from before it was removed."""
        symbols = self._learner.symbols
        if symbol in symbols:
            # No real symbol starts with "=".
            self._learner.symbols = _swapped(symbols, symbol, f"={symbols.index(symbol)} {symbol}")

    def _require_known(self, symbol: str) -> None:
        if symbol not in (active := self.book.active()):
            raise InputError(f"The account has no symbol {symbol}. It follows {listed(active)}.")

    def _record(self, kind: str, symbol: str | None, note: str, shares: float = 0.0) -> None:
        self.added.add_event(self.book.last_day, kind, symbol, shares)
        self.added.notes.append(note)


def _shown(value: object) -> str:
    return ",".join(value) or "all" if isinstance(value, tuple) else str(value)


def _swapped(names: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(new if name == old else name for name in names)
