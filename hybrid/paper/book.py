"""Everything that an account must remember between two runs, and the rows that a run adds."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import polars as pl

from hybrid.config import ACCOUNT, DATA, SIZING, Settings
from hybrid.engine import Engine
from hybrid.errors import DataError
from hybrid.feed.watchlist import Arrival, Watchlist
from hybrid.journal import Journal
from hybrid.market.panel import to_date
from hybrid.market.sources import Loaded
from hybrid.storage.model_file import StoredModel
from hybrid.storage.plain import blank_learner, from_plain, restoring

UNDECIDED = 2**31 - 1  # the start of an account that opens on the day of its first run

# The rest of the settings shaped what was learned, and come with the model.
OWN_SETTINGS = [
    setting.name
    for setting in fields(Settings)
    if setting.metadata["stage"] in (DATA, SIZING, ACCOUNT) and setting.name != "extra_inputs"
]


@dataclass(slots=True)
class Book:
    engine: Engine
    watchlist: Watchlist
    model_identity: str
    leaks: tuple[str, ...]  # of every model that it has used
    start: int  # bars up to this day only teach
    opened: bool = False  # the learner has reached the start
    warnings: tuple[str, ...] = ()  # about the prices, when a day was last booked

    @classmethod
    def new(cls, model: StoredModel, start: int) -> "Book":
        model = copy.deepcopy(model)
        return cls(Engine.new(model.learner), model.watchlist, model.identity, model.leaks, start)

    @classmethod
    def restored(cls, plain: dict[str, Any]) -> "Book":
        with restoring():
            engine = Engine.new(blank_learner(plain["engine"]["learner"]))
            return from_plain(plain, cls(engine, Watchlist.blank(), "", (), 0))

    @property
    def last_day(self) -> int:
        return self.engine.learner.last_day

    def leaving(self) -> list[str]:
        """Return the symbols that are held though no longer traded."""
        return [self.engine.learner.symbols[n] for n in np.flatnonzero(self.engine.leaving())]

    def active(self) -> list[str]:
        """Return the symbols that are followed and have not been removed."""
        return sorted(self.watchlist.seen.keys() - set(self.watchlist.dropped))

    def traded(self) -> set[str]:
        return set(self.engine.learner.settings.trade or self.active())

    def arrivals(self, loaded: Loaded, symbols: Collection[str]) -> dict[str, Arrival]:
        """Return the symbols' prices, having made sure that they carry on from those booked."""
        settings = self.engine.learner.settings
        reading = self.watchlist.read(loaded, settings, self.last_day, whole=True)
        if symbol := min(set(symbols) - reading.arrivals.keys(), default=None):
            raise reading.failures.get(symbol) or DataError(
                f"The source of {symbol} has no bar up to {to_date(self.last_day)}, so it cannot "
                "be checked against the account. Give one with that day in it."
            )
        return {symbol: reading.arrivals[symbol] for symbol in symbols}

    def forget_sold(self) -> None:
        """Stop following the removed symbols that no ledger holds any more."""
        removed = self.watchlist.seen.keys() & set(self.watchlist.dropped)
        for symbol in sorted(removed - set(self.leaving())):
            self.watchlist.forget(symbol)

    def status(self) -> dict[str, Any]:
        """Return what `hybrid status --json` prints."""
        engine, strategy = self.engine, self.engine.strategy
        held = sorted(
            (engine.learner.symbols[number], strategy.positions[number])
            for number in np.flatnonzero(strategy.positions["shares"])
        )
        return {
            "as_of": str(to_date(self.last_day)),
            "cash": strategy.cash,
            "equity": strategy.equity,
            "positions": {symbol: float(position["shares"]) for symbol, position in held},
            "orders": engine.orders().to_dicts(),
            "closes": {symbol: float(position["price"]) for symbol, position in held},
            "benchmark": engine.benchmark.equity,
            "always_long": engine.always_long.equity,
            "deposit_due": strategy.deposit_due,
            "start": None if self.start == UNDECIDED else str(to_date(self.start)),
            "symbols": self.active(),
        }


@dataclass(slots=True)
class Additions:
    """What one run adds to the record."""

    journal: Journal
    notes: list[str] = field(default_factory=list)
    caught_up: list[str] = field(default_factory=list)  # dates

    def extend(self, later: Journal) -> None:
        self.journal = self.journal.followed_by(later)

    def add_event(self, day: int, kind: str, symbol: str | None, shares: float = 0.0) -> None:
        """Record a change to the account, made after that day's close."""
        events = self.journal.events
        row = {"date": to_date(day), "symbol": symbol, "kind": kind, "cash": 0.0, "shares": shares}
        added = pl.concat([events, pl.DataFrame([row], schema=events.schema)])
        self.journal = Journal(**self.journal.tables() | {"events": added})
