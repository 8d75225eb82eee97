"""Walking the engine through history."""

import logging
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from hybrid.agent.own import AgentLike, OwnTrader
from hybrid.compiled import Array, Records
from hybrid.config import DateLike, Settings, as_date, make_settings, read_config
from hybrid.engine import Engine
from hybrid.errors import SettingsError
from hybrid.forecast.forecaster import Forecaster
from hybrid.history import History, given_or_saved, load_history
from hybrid.journal import Journal
from hybrid.market.panel import Panel, to_date
from hybrid.market.sources import Sources
from hybrid.model import Learner
from hybrid.progress import Progress, progress_bar
from hybrid.report.run import Run
from hybrid.result import Result

logger = logging.getLogger(__name__)


def backtest(
    sources: "Sources | None" = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    out: str | PathLike[str] | None = None,
    report: bool = True,
    agent: AgentLike | None = None,
    config: str | PathLike[str] | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Walk forward through the prices, and write the files to `out` if it is given.

    Bars before `start` only teach, and the account opens in cash at that day's close. Other
    keywords are settings. A `config` file may supply those, and also the sources and the dates.
    A copy of `agent` takes the trader's place: see `Agent`.
    """
    chosen, saved = make_settings(config, **settings), read_config(config).get("run", {})
    if agent is None and "agent" in saved:
        raise SettingsError(
            f"{config} comes from a run with the agent {saved['agent']!r}, which it does not hold. "
            "In Python, pass that agent to `backtest` again."
        )
    history, first_day = prepare(sources, chosen, start, end, config, data_dir, offline)
    if "data_hash" in saved and saved["data_hash"] != history.fingerprint():
        logger.warning("The prices differ from those of the run that wrote %s.", config)
    with progress_bar(progress, len(history.panel.bars), "bars") as advance:
        result = run_backtest(history, first_day, chosen, advance, agent)
    if out is not None:
        result.save(out, report=report)
    return result


def run_backtest(
    history: History,
    first_day: int,
    settings: Settings,
    progress: Progress | None = None,
    agent: AgentLike | None = None,
) -> Result:
    trader = None
    if agent is not None:
        settings = replace(settings, passes=0)  # only our own trader can rehearse
        trader = OwnTrader.seat(agent, settings, first_day)
    run = Run.of(
        *walk(history.panel, first_day, settings, progress, trader=trader),
        warnings=history.warnings,
        sources=history.sources,
        start=to_date(first_day),
        data_hash=history.fingerprint(),
    )
    run = run if trader is None else replace(run, agent=trader.agent)
    return Result(run, partial(_member_returns, history.panel, first_day, settings))


def prepare(
    sources: "Sources | None",
    settings: Settings,
    start: DateLike | None,
    end: DateLike | None,
    config: str | PathLike[str] | None,
    data_dir: str | PathLike[str],
    offline: bool,
) -> tuple[History, int]:
    """Return the prices and the first day, taking what is not given from the `config` file."""
    saved = read_config(config)
    first = as_date(saved.get("start") if start is None else start, "start")
    last = as_date(saved.get("end") if end is None else end, "end")
    if first and last and first > last:
        raise SettingsError(f"--start {first} is after --end {last}. Swap them or change one.")
    sources = given_or_saved(sources, config)
    history = load_history(sources, settings, end=last, data_dir=data_dir, offline=offline)
    return history, history.first_day(settings, first)


def walk(
    panel: Panel,
    first_day: int,
    settings: Settings,
    progress: Progress | None = None,
    forecasts: Records | None = None,
    trader: OwnTrader | None = None,
) -> tuple[Engine, Journal]:
    """Teach a new learner up to `first_day`, then trade. `forecasts` come from `forecast_all`."""
    past, future = panel.split_after(first_day)
    early, late = (None, None) if forecasts is None else np.split(forecasts, [len(past.bars)])
    learner = Learner.new(settings)
    learner.trader = trader or learner.trader
    learner.study(past, progress, early)
    learner.finish_training()
    engine = Engine.new(learner)
    opening = engine.open(first_day)
    return engine, opening.followed_by(engine.step(future, progress, late))


def forecast_all(
    panel: Panel, first_day: int, settings: Settings, member_returns: Array | None = None
) -> Records:
    """Return the forecasts that `walk` would make, for runs that differ only in how they trade."""
    past, future = panel.split_after(first_day)
    cut = [len(past.bars)]
    early, late = (None, None) if member_returns is None else np.split(member_returns, cut)
    forecaster = Forecaster.new(settings)
    taught = forecaster.observe(past, settings, member_returns=early)
    forecaster.frozen = settings.freeze
    return np.concatenate([taught, forecaster.observe(future, settings, member_returns=late)])


def _member_returns(panel: Panel, first_day: int, settings: Settings) -> dict[str, Array]:
    """Forecast again, this time keeping every member's: too large a table to keep unasked."""
    n_members = len(Forecaster.new(settings).ensemble.seen)
    returns = np.empty((len(panel.bars), n_members), np.float32)
    ready = forecast_all(panel, first_day, settings, returns)["ready"]
    kept = ready & (panel.bars["day"] >= first_day)
    return {
        "date": panel.bars["day"][kept].astype("M8[D]"),
        "symbol": np.array(panel.symbols)[panel.bars["symbol"][kept]],
        **{f"member_{index}": np.expm1(returns[kept, index]) for index in range(n_members)},
    }
