"""One run among many: what it is given, and the little that it hands back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from hybrid.backtesting import walk
from hybrid.compiled import Array, Records
from hybrid.config import DATA, FORECAST, Settings
from hybrid.history import History
from hybrid.journal import Journal, entry_tables
from hybrid.market.panel import Panel, to_date
from hybrid.report.performance import Line, equity_lines
from hybrid.report.run import Run
from hybrid.report.summary import summarize
from hybrid.trading.ledger import Ledger
from hybrid.trading.sizing import wanted_weights

FixedRule = Callable[[pl.DataFrame], Array]  # from the decisions table to where it buys


@dataclass(frozen=True, slots=True)
class Trial:
    settings: Settings
    fixed_rule: FixedRule | None = None  # decides in place of the trader


@dataclass(frozen=True, slots=True)
class Finished:
    trial: Trial
    summary: dict[str, Any]  # as in summary.json
    line: Line  # the strategy's


@dataclass(frozen=True, slots=True)
class Family:
    """Trials that share their forecasts."""

    history: History
    first_day: int
    trials: list[Trial]


def families(
    trials: Iterable[Trial], history_of: Callable[[Settings], History], first_day: int
) -> list[Family]:
    found: dict[tuple[Any, ...], Family] = {}
    for trial in trials:
        key = tuple(of_stages(trial.settings, DATA, FORECAST).values())
        if key not in found:
            found[key] = Family(history_of(trial.settings), first_day, [])
        found[key].trials.append(trial)
    return list(found.values())


def of_stages(settings: Settings, *stages: str) -> dict[str, Any]:
    names = (setting.name for setting in fields(settings) if setting.metadata["stage"] in stages)
    return {name: getattr(settings, name) for name in names}


def run_trial(history: History, forecasts: Records, first_day: int, trial: Trial) -> Finished:
    settings = trial.settings
    engine, journal = walk(history.panel, first_day, settings, forecasts=forecasts)
    if trial.fixed_rule:
        buys = trial.fixed_rule(journal.decisions)
        journal = _rebooked(journal, buys, history.panel, forecasts["ready"], first_day, settings)
    run = Run.of(
        engine,
        journal,
        warnings=history.warnings,
        sources=history.sources,
        start=to_date(first_day),
        data_hash="",  # only the files need it
    )
    return Finished(trial, summarize(run), equity_lines(journal)["strategy"])


def _rebooked(
    journal: Journal, buys: Array, panel: Panel, ready: Array, first_day: int, settings: Settings
) -> Journal:
    """Return the journal as it would be had the trader bought at `buys`, with the same sizing."""
    traded = np.isin(panel.symbols, settings.trade or panel.symbols)
    booked = traded[panel.bars["symbol"]] & (panel.bars["day"] >= first_day)
    size = journal.decisions["size"].to_numpy()
    wanted, weights = wanted_weights(buys, size, settings), np.zeros(booked.sum())
    weights[ready[booked]] = wanted
    closings, entries = Ledger.new(settings.cash).step(panel.bars[booked], weights, settings)
    fills, events = entry_tables(entries, panel.symbols)
    action = pl.when(pl.Series(buys)).then(pl.lit("buy")).otherwise(pl.lit("sell"))
    return replace(
        journal,
        equity=journal.equity.with_columns(
            pl.Series(name, closings[name].copy()) for name in ("equity", "exposure")
        ),
        decisions=journal.decisions.with_columns(action=action, weight=wanted),
        fills=fills,
        events=events,
    )
