"""Checks, on the user's own prices, that nothing looks ahead and that daily equals backtest."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hybrid.backtesting import prepare, walk
from hybrid.config import DateLike, Settings, make_settings
from hybrid.errors import DataError
from hybrid.history import given_or_saved, load_history
from hybrid.journal import Journal
from hybrid.market.panel import Panel, to_date
from hybrid.market.sources import Sources
from hybrid.paper.account import Account
from hybrid.progress import progress_bar
from hybrid.training import train

_CUTS = (0.2, 0.55, 0.9)  # shares of the traded days
_FEWEST_DAYS = 5


@dataclass(frozen=True, slots=True)
class Check:
    claim: str
    difference: str | None  # the first that contradicts it

    @property
    def passed(self) -> bool:
        return self.difference is None

    def __str__(self) -> str:
        return (
            f"ok      {self.claim}" if self.passed else f"FAILED  {self.claim}: {self.difference}"
        )


def verify(
    sources: "Sources | None" = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    config: str | PathLike[str] | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
    progress: bool = False,
    **settings: Any,
) -> list[Check]:
    """Run a backtest, and hold it bit for bit against runs that could not have known the future."""
    chosen = make_settings(config, **settings)
    history, first_day = prepare(sources, chosen, start, end, config, data_dir, offline)
    _, journal = walk(history.panel, first_day, chosen)
    days = journal.equity["date"].cast(pl.Int32).to_list()
    if len(days) < _FEWEST_DAYS:
        raise DataError(
            f"Only {len(days)} days are traded, and the checks need {_FEWEST_DAYS}. "
            "Start earlier or use a longer history."
        )
    named = given_or_saved(sources, config)
    trial = _Trial(named, chosen, data_dir, history.panel, first_day, journal)
    cuts = sorted({days[int(share * (len(days) - 1))] for share in _CUTS})
    plan: list[Callable[[], Check]] = [
        *(partial(trial.cut_after, day) for day in cuts),
        *(partial(trial.rewrite_after, day) for day in cuts),
        partial(trial.trade_daily, days),
    ]
    checks = []
    with progress_bar(progress, len(plan), "checks") as advance, _without_warnings():
        for check in plan:
            checks.append(check())
            if advance:
                advance(1)
    return checks


@dataclass(frozen=True, slots=True)
class _Trial:
    """A backtest to test. Sources are read again from the cache, so that no new bar arrives."""

    sources: Sources
    settings: Settings
    data_dir: str | PathLike[str]
    panel: Panel
    first_day: int
    journal: Journal

    def cut_after(self, day: int) -> Check:
        """Read the sources again, so that the repair of prices is on trial too."""
        settings, end = self.settings, to_date(day)
        # Traded symbols that begin later are not in the shorter history.
        everything = replace(settings, trade=())
        cut = load_history(self.sources, everything, end=end, data_dir=self.data_dir, offline=True)
        _, journal = walk(cut.panel, self.first_day, settings)
        claim = f"Cutting the prices after {end} changes nothing up to then"
        return Check(claim, _first_difference(self.journal, journal, day))

    def rewrite_after(self, day: int) -> Check:
        """Keep the next opens, because the fills at them must not know their own day's close."""
        bars = self.panel.bars.copy()
        next_day = int(bars["day"][bars["day"] > day][0])
        random = np.random.default_rng(day)
        noise = np.where(bars["day"] > day, random.lognormal(0, 0.1, len(bars)), 1)
        for name in ("high", "low", "close", "volume"):
            bars[name] *= noise
        bars["open"] *= np.where(bars["day"] > next_day, noise, 1)
        rewritten = Panel(self.panel.symbols, bars, self.panel.extra * noise[:, None])
        _, journal = walk(rewritten, self.first_day, self.settings)
        difference = _first_difference(self.journal, journal, day) or _first_difference(
            self.journal, journal, next_day, only="fills"
        )
        claim = f"Rewriting the prices after {to_date(day)} changes nothing before the next close"
        return Check(claim, difference)

    def trade_daily(self, days: list[int]) -> Check:
        """Go through real model and account files, on some days in a row and over some gaps."""
        runs = sorted({self.first_day, *days[:3], days[len(days) // 2], days[-5], *days[-2:]})
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.joblib"
            start, where = to_date(self.first_day), self.data_dir
            settings = self.settings.as_dict()
            train(self.sources, model=model, end=start, data_dir=where, offline=True, **settings)
            account = Account(Path(folder) / "account.db", model)
            for day in runs:
                account.step(self.sources, as_of=to_date(day), offline=True)
            journal = account.record().journal
        # The last days may wait for a symbol that has just fallen silent.
        last = max([days[-_FEWEST_DAYS], *journal.equity["date"].cast(pl.Int32)[-1:]])
        claim = f"{len(runs)} daily runs from {start} to {to_date(last)} equal the backtest"
        return Check(claim, _first_difference(self.journal, journal, last))


def _first_difference(
    expected: Journal, found: Journal, until: int, only: str | None = None
) -> str | None:
    differences = []
    for name, table in expected.tables().items():
        one, other = (
            whole.filter(pl.col("date") <= to_date(until))
            for whole in (table, getattr(found, name))
        )
        if only in (None, name) and not one.equals(other):
            both = pl.concat([one, other])
            unmatched = both.filter(~both.is_duplicated())
            differences.append((str((unmatched if len(unmatched) else both)["date"].min()), name))
    return "the rows of {1}.csv differ on {0}".format(*min(differences)) if differences else None


@contextmanager
def _without_warnings() -> Iterator[None]:
    """The first reading of the prices has already given them."""
    logger = logging.getLogger("hybrid")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
