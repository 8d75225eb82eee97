"""The four rules, the thesis preset and the baselines, side by side over several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from hybrid.backtesting import prepare
from hybrid.compiled import Array
from hybrid.config import ACCOUNT, DATA, DateLike, Settings, make_settings
from hybrid.errors import SettingsError
from hybrid.frames import to_pandas
from hybrid.market.sources import Sources
from hybrid.report.summary import period
from hybrid.report.wording import aligned, counted, paragraph, shown, shown_range, shown_share
from hybrid.research.trials import Finished, Trial, families, of_stages
from hybrid.research.workers import check_jobs, run_trials

if TYPE_CHECKING:
    import pandas as pd

_YOURS = "your settings"
_CUMULATIVE = ("q", "sarsa")  # they add up daily returns, whichever reward is chosen
_REWARDS = {"trade": "the open trade's return", "daily": "one day's return, as in the thesis"}
_MOST_SEEDS = 1000
_RESAMPLES, _BLOCK_DAYS = 1000, 20


@dataclass(frozen=True, slots=True, repr=False)
class Comparison:
    """What `compare` found. `summary` holds all of it as plain data."""

    summary: dict[str, Any]

    @property
    def table(self) -> "pd.DataFrame":
        """One row for each trader: means over the seeds, and the spread of Sharpe."""
        return to_pandas(pl.DataFrame(self.summary["traders"]))

    def __repr__(self) -> str:
        seeds = self.summary["seeds"]
        rows = [["", "Sharpe", "Spread", "Growth a year", "Drawdown", "Differs", "Edge"]]
        rows += [
            [
                *(row["trader"], shown(row["sharpe"], ".2f"), shown(row["sharpe_spread"], ".2f")),
                *(shown(row["cagr"], ".1%"), shown(row["max_drawdown"], ".1%")),
                *(shown_share(row["differs"]), f"{row['edges']} of {seeds}"),
            ]
            for row in self.summary["traders"]
        ]
        key = (
            "Spread is Sharpe's standard deviation over the seeds. Differs is the share of days, "
            "over all symbols, on `sell`. The six rule rows learn from a blank table, with no "
            "lean towards `buy`."
        )
        head = f"{period(self.summary)}, mean of {counted(seeds, 'seed')}\n{aligned(rows)}"
        return "\n\n".join([head, paragraph(key), paragraph(self.summary["text"])])


def compare(
    sources: "Sources | None" = None,
    *,
    seeds: int = 5,
    start: DateLike | None = None,
    end: DateLike | None = None,
    jobs: int | None = None,
    config: str | PathLike[str] | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Comparison:
    """Run every trader on the same prices, with `seeds` seeds counted from the setting `seed`."""
    check_jobs(jobs)
    if not isinstance(seeds, int) or not 1 <= seeds <= _MOST_SEEDS:
        raise SettingsError(f"--seeds must be from 1 to {_MOST_SEEDS:,}, not {seeds!r}.")
    chosen = make_settings(config, **settings)
    history, first_day = prepare(sources, chosen, start, end, config, data_dir, offline)
    entrants = {
        name: [
            replace(trial, settings=replace(trial.settings, seed=chosen.seed + step))
            for step in range(seeds)
        ]
        for name, trial in _entrants(chosen, {"config": config, **settings}).items()
    }
    distinct = dict.fromkeys(trial for trials in entrants.values() for trial in trials)
    work = families(distinct, lambda _: history, first_day)
    done = {finished.trial: finished for finished in run_trials(work, jobs=jobs, progress=progress)}
    runs = {name: [done[trial] for trial in trials] for name, trials in entrants.items()}

    rows = [_row(name, finished, "strategy") for name, finished in runs.items()]
    rows += [_row("always long", runs[_YOURS], "always_long")]
    rows += [_row("benchmark", runs[_YOURS], "benchmark")]
    gaps = {reward: _max_reward_gap(runs, reward) for reward in _REWARDS}
    first = runs[_YOURS][0].summary
    return Comparison(
        {
            **{"start": first["start"], "end": first["end"], "seeds": seeds, "traders": rows},
            "max_reward_less_cumulative": gaps,
            "text": _answer(gaps, first["verdict"]),
            "warnings": first["warnings"],
        }
    )


def _entrants(chosen: Settings, given: dict[str, Any]) -> dict[str, Trial]:
    def variant(**changes: Any) -> Trial:
        # With a lean or a head start, every rule would make much the same decisions.
        changes |= {"lean": 0, "prior_visits": 0}
        return Trial(make_settings(**given | changes))

    # The preset keeps its own method, on the user's prices, dates and broker's terms.
    terms = of_stages(chosen, DATA, ACCOUNT)
    terms |= {name: getattr(chosen, name) for name in ("trade", "warmup", "min_bars")}
    return {
        **{rule: variant(rule=rule) for rule in _CUMULATIVE},
        **{
            _max_name(rule, reward): variant(rule=f"max-{rule}", reward=reward)
            for reward in _REWARDS
            for rule in _CUMULATIVE
        },
        _YOURS: Trial(chosen),
        "thesis preset": Trial(make_settings(preset="thesis", **terms)),
        "forecast threshold": Trial(chosen, forecast_is_up),
    }


def forecast_is_up(decisions: pl.DataFrame) -> Array:
    return (decisions["forecast_return"] > 0).to_numpy()


def _max_name(rule: str, reward: str) -> str:
    return f"max-{rule}, {reward} reward"


def _row(name: str, runs: Sequence[Finished], line: str) -> dict[str, Any]:
    def defined(part: str, figure: str) -> list[float]:
        return [value for run in runs if (value := run.summary[part][figure]) is not None]

    def mean(part: str, figure: str) -> float | None:
        return float(np.mean(values)) if (values := defined(part, figure)) else None

    sharpes, trades = defined(line, "sharpe"), line == "strategy"
    return {
        "trader": name,
        "sharpe": mean(line, "sharpe"),
        "sharpe_spread": float(np.std(sharpes, ddof=1)) if len(sharpes) > 1 else None,
        "cagr": mean(line, "cagr"),
        "max_drawdown": mean(line, "max_drawdown"),
        "differs": mean("trading", "sell_share") if trades else 0.0,
        "edges": sum(defined("verdict", "edge")) if trades else 0,
    }


def _max_reward_gap(runs: dict[str, list[Finished]], reward: str) -> dict[str, Any] | None:
    """Return the max-reward rules' mean Sharpe less the cumulative rules', with a 95% interval.

    Seeds share their prices, so their spread is no test. The interval resamples the days.
    """
    from arch.bootstrap import StationaryBootstrap

    names = [*(_max_name(rule, reward) for rule in _CUMULATIVE), *_CUMULATIVE]
    finished = [run for name in names for run in runs[name]]
    if any(run.summary["strategy"]["sharpe_interval"] is None for run in finished):
        return None
    returns = np.stack([run.line.excess for run in finished])
    squares, n_days = returns**2, returns.shape[1]
    per_year = finished[0].summary["bars_per_year"]

    def gap(days: Array) -> float:
        weights = np.bincount(days, minlength=n_days) / n_days
        mean, square = (np.einsum("rd,d->r", table, weights) for table in (returns, squares))
        variance = np.maximum((square - mean**2) * n_days / (n_days - 1), 1e-24)
        max_reward, cumulative = np.split(mean * np.sqrt(per_year / variance), 2)
        return float(max_reward.mean() - cumulative.mean())

    bootstrap = StationaryBootstrap(_BLOCK_DAYS, np.arange(n_days), seed=0)
    interval = bootstrap.conf_int(gap, _RESAMPLES, method="percentile")
    return {"sharpe": gap(np.arange(n_days)), "interval": interval.ravel().tolist()}


def _answer(gaps: dict[str, Any], verdict: dict[str, Any]) -> str:
    sentences = ["Does max-reward beat cumulative reward here?"]
    for reward, gap in gaps.items():
        if gap is None:
            finding = "undefined, because the run is too short or a rule never traded"
        else:
            low, high = gap["interval"]
            word = "yes" if low > 0 else "no, it is worse" if high < 0 else "no clear difference"
            finding = (
                f"{word} (Sharpe {shown(gap['sharpe'], '+.2f')}, "
                f"95% interval {shown_range(gap['interval'], '+.2f')})"
            )
        sentences.append(f"On {_REWARDS[reward]}: {finding}.")
    if verdict["likely_leak"]:
        sentences.append("The data probably leaks the future, so trust none of these figures.")
    return " ".join(sentences)
