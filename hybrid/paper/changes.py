"""Changes to an open account. Each takes effect from the next day, and leaves a dated event."""

import copy
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from hybrid.config import ACCOUNT, DATA, SIZING, Settings, flag, make_settings
from hybrid.errors import DataError, InputError, SettingsError
from hybrid.feed.following import follow
from hybrid.feed.restatement import compare
from hybrid.feed.seen import Seen, count_until
from hybrid.feed.watchlist import Arrival, Watchlist, listed
from hybrid.market.findings import Findings
from hybrid.market.panel import to_date
from hybrid.market.sources import Loaded, Sources, refuse_mixed_currencies
from hybrid.market.symbols import checked_symbol
from hybrid.model import Learner
from hybrid.paper.book import Additions, Book
from hybrid.storage.model_file import StoredModel

# The rest of the settings shaped what was learned, and come with the model.
_OWN_SETTINGS = [
    setting.name
    for setting in fields(Settings)
    if setting.metadata["stage"] in (DATA, SIZING, ACCOUNT) and setting.name != "extra_inputs"
]
_LARGEST_DEPOSIT = 1e15


@dataclass(frozen=True, slots=True)
class Editor:
    book: Book
    added: Additions
    offline: bool = False

    def deposit(self, cash: float) -> None:
        if not (math.isfinite(cash) and 0.01 <= cash <= _LARGEST_DEPOSIT):
            raise InputError(
                f"A deposit must be from 0.01 to {_LARGEST_DEPOSIT:,.0f}, not {cash:g}."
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
        refuse_mixed_currencies([*new, *(arrival.bars for arrival in self._present().values())])
        trading = self._traded()
        watchlist.remember(sources)
        for bars in new:
            symbol = bars.symbol
            if symbol not in watchlist.seen:
                self._free_name(symbol)
                if count_until(bars, learner.last_day):
                    learner.introduce(bars)
                    watchlist.seen[symbol] = Seen.of(bars, loaded.quotes[symbol], learner.last_day)
            watchlist.dropped = tuple(name for name in watchlist.dropped if name != symbol)
            self._record("add", symbol, f"{symbol} is added{'' if traded else ', only to teach'}.")
        if learner.settings.trade or not traded:
            self._trade_only(trading | {bars.symbol for bars in new if traded})

    def remove(self, symbols: Collection[str]) -> None:
        for symbol in symbols:
            self._require_known(symbol)
        if not (kept := self._traded() - set(symbols)):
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
        arrival = self._arrivals(watchlist, self._load(named), [symbol])[symbol]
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
        for symbol, arrival in self._arrivals(watchlist, loaded, found).items():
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
        self._record("source", None, f"The prices of {listed(found)} have a new source.")

    def set_data_dir(self, folder: Path) -> None:
        self.book.watchlist.data_dir = str(folder.absolute())
        self._record("source", None, f"The cache is now {folder.absolute()}.")

    def change_settings(self, given: Mapping[str, Any]) -> None:
        old = self._learner.settings
        new = make_settings(None, **old.as_dict() | dict(given))
        changed = {name: value for name, value in new.as_dict().items() if name in given}
        if "cash" in changed:
            raise SettingsError("The opening cash cannot change. Use `hybrid account deposit`.")
        for name in sorted(changed.keys() - set(_OWN_SETTINGS)):
            raise SettingsError(
                f"{flag(name)} shaped what was learned, so it cannot change. "
                "Train a model with it, and swap that in with --model."
            )
        if "trade" in changed:
            for symbol in new.trade:
                self._require_known(symbol)
        self._learner.settings = new
        if "trade" in changed:
            self._trade_only(new.trade or self.book.active())
        for name, value in changed.items():
            self._record(
                "setting", None, f"{flag(name)} goes from {getattr(old, name)} to {value}."
            )

    def swap_model(self, model: StoredModel) -> None:
        """Keep the ledgers, the watchlist and the trading terms, and take the model's learning."""
        book, old, model = self.book, self._learner, copy.deepcopy(model)
        new = model.learner
        if new.last_day > old.last_day:
            raise InputError(
                f"The model has learned up to {to_date(new.last_day)}, so it knows days that the "
                f"account has yet to trade. Run `hybrid daily` first, or train with --end "
                f"{to_date(old.last_day)}."
            )
        trading, unfollowed = self._traded(), sorted(set(new.symbols) - set(book.active()))
        own = {name: getattr(old.settings, name) for name in _OWN_SETTINGS}
        new.settings = replace(new.settings, **own)
        if unfollowed:
            new.settings = replace(new.settings, trade=tuple(trading))
        self._bring_up_to_date(model)
        new.symbols = tuple(dict.fromkeys([*new.symbols, *old.symbols]))
        numbers = np.array([new.symbols.index(symbol) for symbol in old.symbols])
        for ledger in book.engine.ledgers:
            ledger.renumber(numbers)
        book.engine.learner, book.model_identity = new, model.identity
        book.leaks = tuple(dict.fromkeys([*book.leaks, *model.leaks]))
        self._record("model", None, "The model is replaced. Waiting orders stand.")
        if unfollowed:
            self.added.notes.append(
                f"The model also knows {listed(unfollowed)}, which the account does not follow."
            )

    @property
    def _learner(self) -> Learner:
        return self.book.engine.learner

    def _bring_up_to_date(self, model: StoredModel) -> None:
        """Teach the model up to the account's last day, and leave it in the account's units."""
        learner, watchlist, last_day = model.learner, model.watchlist, self.book.last_day
        active = self.book.active()
        unknown = [symbol for symbol in active if symbol not in watchlist.seen]
        if unknown or learner.last_day < last_day:
            settings, end = learner.settings, to_date(last_day)
            loaded = self.book.watchlist.load(None, settings, end, offline=self.offline)
            for symbol, arrival in self._arrivals(self.book.watchlist, loaded, active).items():
                if symbol in unknown and count_until(arrival.bars, learner.last_day):
                    learner.introduce(arrival.bars)
                    watchlist.seen[symbol] = Seen.of(arrival.bars, arrival.quotes, learner.last_day)
            reading = watchlist.read(loaded, settings, learner.last_day, whole=False)
            arrivals = {name: reading.arrivals[name] for name in active if name in reading.arrivals}
            learner.observe(follow(learner, watchlist, arrivals, last_day).panel)
        for symbol in active:
            booked, learned = self.book.watchlist.seen[symbol], watchlist.seen[symbol]
            change = compare(learned.bars, booked.bars, Findings(symbol))
            if change.other_security or learned.last_day < booked.last_day:
                raise DataError(
                    f"The model learned {symbol} from other prices than the account's. "
                    "Train it on the account's sources."
                )
            learner.rescale(learner.symbols.index(symbol), change.unit, change.volume_unit)

    def _load(self, sources: Sources, *, whole_history: bool = False) -> Loaded:
        end = None if whole_history else to_date(self.book.last_day)
        loaded = self.book.watchlist.load(
            sources, self._learner.settings, end, offline=self.offline
        )
        loaded.raise_failure()
        return loaded

    def _present(self) -> dict[str, Arrival]:
        """Return what the account's files and cache hold, as far as they can be read."""
        watchlist, settings = self.book.watchlist, self._learner.settings
        if not watchlist.addresses():
            return {}
        loaded = watchlist.load(None, settings, None, offline=True)
        return watchlist.read(loaded, settings, self.book.last_day, whole=True).arrivals

    def _arrivals(
        self, watchlist: Watchlist, loaded: Loaded, symbols: Collection[str]
    ) -> dict[str, Arrival]:
        """Return the symbols' prices, having made sure that they carry on from those booked."""
        reading = watchlist.read(loaded, self._learner.settings, self.book.last_day, whole=True)
        for symbol in sorted(set(symbols) - reading.arrivals.keys()):
            raise reading.failures.get(symbol) or DataError(
                f"The source of {symbol} has no bar up to {to_date(self.book.last_day)}, so it "
                "cannot be checked against the account. Give one with that day in it."
            )
        return {symbol: reading.arrivals[symbol] for symbol in symbols}

    def _source_after_rename(self, old: str, new: str) -> str | None:
        """Return the new ticker, or a file of the new name beside the old one, or the old file."""
        source = self.book.watchlist.seen[old].source
        if source == old:
            return new
        path = Path(source)
        renamed = path.parent / path.name.replace(old, new, 1)
        return str(renamed) if source and renamed.is_file() else source or None

    def _traded(self) -> set[str]:
        return set(self._learner.settings.trade or self.book.active())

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


def _swapped(names: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(new if name == old else name for name in names)
