"""Everything that a report is made from, whether of a backtest or of a paper account."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from hybrid.agent.own import AgentLike
from hybrid.compiled import Array
from hybrid.config import Settings
from hybrid.engine import Engine
from hybrid.journal import Journal


@dataclass(frozen=True, slots=True)
class Run:
    settings: Settings
    journal: Journal
    q_table: pl.DataFrame  # see `Trader.table`
    pass_rewards: Array  # the mean reward of each of the trader's passes, if it made any
    orders: pl.DataFrame  # see `Engine.orders`
    warnings: tuple[str, ...]
    sources: tuple[str, ...]
    start: date
    data_hash: str
    agent: AgentLike | None = None  # the user's own, if it took the trader's place

    @classmethod
    def of(
        cls,
        engine: Engine,
        journal: Journal,
        *,
        warnings: tuple[str, ...],
        sources: tuple[str, ...],
        start: date,
        data_hash: str,
    ) -> "Run":
        settings, trader = engine.learner.settings, engine.learner.trader
        return cls(
            settings=settings,
            journal=journal,
            q_table=pl.DataFrame(trader.table(settings)),
            pass_rewards=trader.pass_rewards,
            orders=engine.orders(),
            warnings=warnings,
            sources=sources,
            start=start,
            data_hash=data_hash,
        )
