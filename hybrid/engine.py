"""The one loop that steps the learner and the account, for backtests and paper trading alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hybrid.compiled import Array, Records
from hybrid.journal import Journal, decision_table, entry_tables, equity_table
from hybrid.market.panel import Panel
from hybrid.model import Learner, Signals
from hybrid.progress import Progress
from hybrid.trading.ledger import Ledger


@dataclass(slots=True)
class Engine:
    """A learner and three ledgers, which differ only in the weights that they are given."""

    learner: Learner
    strategy: Ledger
    benchmark: Ledger
    always_long: Ledger

    @classmethod
    def new(cls, learner: Learner) -> "Engine":
        cash = learner.settings.cash
        return cls(learner, Ledger.new(cash), Ledger.new(cash, passive=True), Ledger.new(cash))

    @property
    def ledgers(self) -> tuple[Ledger, Ledger, Ledger]:
        return self.strategy, self.benchmark, self.always_long

    def leaving(self) -> Array:
        """Return for each symbol whether a ledger still holds it though it is no longer traded."""
        held = np.zeros(len(self.learner.symbols), bool)
        for ledger in self.ledgers:
            held[ledger.unsettled()] = True
        return held & ~self.learner.traded()

    def blank_journal(self) -> Journal:
        """Return tables that have every column and no row."""
        return self._book(Signals.none())

    def open(self, day: int) -> Journal:
        """Book the learner's last day if it is `day`. Else the next bar is the account's first."""
        latest = self.learner.latest
        return self._book(latest.where(latest.bars["day"] >= day))

    def step(
        self, panel: Panel, progress: Progress | None = None, forecasts: Records | None = None
    ) -> Journal:
        """Learn from and book whole days later than any seen."""
        first, *later = (
            self._book(self.learner.observe(batch, progress, its_forecasts))
            for batch, its_forecasts in panel.batches(beside=forecasts)
        )
        return first.followed_by(*later)

    def orders(self) -> pl.DataFrame:
        """Return the waiting orders. Their shares are estimates: the next open settles them."""
        learner, positions = self.learner, self.strategy.positions
        ordered = np.flatnonzero(positions["ordered"])
        waiting = positions[ordered]
        equity = self.strategy.equity + self.strategy.deposit_due
        shares = waiting["wanted"] * equity / waiting["price"] - waiting["shares"]
        if learner.settings.whole_shares:
            shares = np.where(waiting["wanted"] != 0, np.trunc(shares), shares)
        orders = pl.DataFrame(
            {
                "symbol": pl.Series([learner.symbols[index] for index in ordered], dtype=pl.String),
                "side": pl.Series(np.where(shares > 0, "buy", "sell"), dtype=pl.String),
                "shares": np.abs(shares),
                "weight": waiting["wanted"],
                "close": waiting["price"],
            }
        )
        forecasts = decision_table(learner.latest, learner.symbols, learner.settings).select(
            "symbol", "forecast_close", "forecast_low", "forecast_high"
        )
        orders = orders.filter(pl.col("shares") > 0)
        return orders.join(forecasts, on="symbol", how="left").sort("symbol")

    def _book(self, signals: Signals) -> Journal:
        symbols, settings = self.learner.symbols, self.learner.settings
        traded = self.learner.traded()
        signals = signals.where((traded | self.leaving())[signals.bars["symbol"]])
        strategy, entries = self.strategy.step(signals.bars, signals.weights(settings), settings)
        benchmark, _ = self.benchmark.step(signals.bars, signals.sizes["equal"], settings)
        always_long, _ = self.always_long.step(signals.bars, signals.sizes["strategy"], settings)
        return Journal(
            equity_table(strategy, benchmark, always_long, settings),
            decision_table(signals.where(traded[signals.bars["symbol"]]), symbols, settings),
            *entry_tables(entries, symbols),
        )
