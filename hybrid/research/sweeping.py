"""Trying a grid of settings, and discounting the best for the number tried."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hybrid.backtesting import prepare
from hybrid.config import DATA, DateLike, Settings
from hybrid.frames import to_pandas
from hybrid.history import History
from hybrid.market.panel import to_date
from hybrid.market.sources import Sources
from hybrid.report.output import json_text, require_folder, run_toml, write_together
from hybrid.report.summary import period
from hybrid.report.wording import aligned, counted, paragraph, shown, shown_share
from hybrid.research.grid import checked_grid, expand
from hybrid.research.ranking import best_first, deflated_sharpes, judge_winner, record_of
from hybrid.research.store import open_store, trial_key
from hybrid.research.trials import Trial, families, of_stages
from hybrid.research.workers import check_jobs, run_trials

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 10


@dataclass(frozen=True, slots=True, repr=False)
class Sweep:
    """What `sweep` found."""

    summary: dict[str, Any]  # the contents of sweep.json
    best: Settings
    reused: int  # trials that an earlier call had finished
    _ranked: pl.DataFrame

    @property
    def table(self) -> "pd.DataFrame":
        """One row for each trial, best first: the contents of sweep.csv."""
        return to_pandas(self._ranked)

    def __repr__(self) -> str:
        names, trials = list(self.summary["grid"]), self.summary["trials"]
        rows = [["Rank", *names, "Sharpe", "Always long", "Growth a year", "Drawdown", "Differs"]]
        rows += [
            [
                *(str(row[name]) for name in ("rank", *names)),
                *(shown(row[name], ".2f") for name in ("sharpe", "always_long_sharpe")),
                *(shown(row[name], ".1%") for name in ("cagr", "max_drawdown")),
                shown_share(row["differs"]),
            ]
            for row in self._ranked.head(_ROWS_SHOWN).to_dicts()
        ]
        head = f"{period(self.summary)}, {counted(trials, 'trial')}"
        head += f", {self.reused:,} from an earlier run" if self.reused else ""
        head += f", the best {_ROWS_SHOWN} shown" if trials > _ROWS_SHOWN else ""
        return f"{head}\n{aligned(rows)}\n\n{paragraph(self.summary['verdict']['text'])}"


def sweep(
    sources: "Sources | None" = None,
    grid: Mapping[str, Any] | None = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    config: str | PathLike[str] | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Sweep:
    """Backtest every combination in `grid`, which maps settings to lists of values.

    All trials start on the same day. With `out`, each is saved as it finishes, and a later call
    runs only those that are missing. `dask` is the address of a scheduler.
    """
    axes, folder = checked_grid(grid or {}), None if out is None else Path(out)
    check_jobs(jobs)
    if folder:
        require_folder(folder)
    candidates = expand(axes, config, settings)
    history_of, first_day = _load(
        candidates, lambda one: prepare(sources, one, start, end, config, data_dir, offline)
    )
    histories = {id(history): history for history in map(history_of, candidates)}
    hashes = {number: history.fingerprint() for number, history in histories.items()}
    last_day = max(int(history.panel.bars["day"][-1]) for history in histories.values())
    keys = {one: trial_key(one, hashes[id(history_of(one))], first_day) for one in candidates}

    with open_store(folder) as store:
        kept = {one: record for one, key in keys.items() if (record := store.get(key))}
        reused = len(kept)
        work = families((Trial(one) for one in keys if one not in kept), history_of, first_day)
        for finished in run_trials(work, jobs=jobs, dask=dask, progress=progress):
            one = finished.trial.settings
            kept[one] = record_of(finished, first_day, last_day)
            store.put(keys[one], kept[one])

    ranked = [candidates[number] for number in best_first([kept[one] for one in candidates])]
    records, best = [kept[one] for one in ranked], ranked[0]
    deflated, history = deflated_sharpes(records), history_of(best)
    table = _table(axes, ranked, [record["row"] for record in records], deflated)
    dates = to_date(first_day), to_date(last_day)
    summary = {
        **{"start": str(dates[0]), "end": str(dates[1]), "grid": axes, "trials": len(ranked)},
        "best": table.row(0, named=True),
        "verdict": judge_winner(records, deflated[0]),
        "warnings": list(history.warnings),
    }
    if folder:
        files: dict[str, pl.DataFrame | str] = {
            "sweep.csv": table,
            "sweep.json": json_text(summary),
            "best.toml": run_toml(best, history.sources, *dates, hashes[id(history)]),
        }
        write_together(files, folder)
    return Sweep(summary, best, reused, table)


def _load(
    candidates: Sequence[Settings], load: Callable[[Settings], tuple[History, int]]
) -> tuple[Callable[[Settings], History], int]:
    """Return where a trial finds its prices, and the first day on which every trial can start."""

    def key(settings: Settings) -> tuple[Any, ...]:
        return *of_stages(settings, DATA).values(), settings.min_bars, settings.trade

    slowest = {key(one): one for one in sorted(candidates, key=lambda one: one.warmup)}
    loaded = {name: load(one) for name, one in slowest.items()}
    return lambda one: loaded[key(one)][0], max(day for _, day in loaded.values())


def _table(
    axes: Mapping[str, Any],
    ranked: Sequence[Settings],
    rows: Sequence[Mapping[str, Any]],
    deflated: Sequence[float | None],
) -> pl.DataFrame:
    def cell(value: Any) -> Any:
        return "+".join(value) if isinstance(value, tuple) else value

    columns: dict[str, Any] = {"rank": range(1, len(ranked) + 1)}
    columns |= {name: [cell(getattr(one, name)) for one in ranked] for name in axes}
    columns |= {name: [row[name] for row in rows] for name in rows[0]}
    table = pl.DataFrame(columns | {"deflated_sharpe": deflated})
    return table.cast({pl.Null: pl.Float64})
