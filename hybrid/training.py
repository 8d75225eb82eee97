"""Training a model, saving it, and asking it about tomorrow."""

import copy
import hashlib
import logging
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hybrid.config import DateLike, Settings, as_date, make_settings, read_config
from hybrid.errors import InputError
from hybrid.feed.following import follow
from hybrid.feed.watchlist import Watchlist
from hybrid.frames import to_pandas
from hybrid.history import given_or_saved, history_of
from hybrid.journal import DECISION_COLUMNS, decision_table
from hybrid.market.panel import to_date
from hybrid.market.sources import Sources, accepted_bars, load_each
from hybrid.model import Learner
from hybrid.progress import progress_bar
from hybrid.report.leaks import names_leaky_input
from hybrid.storage.model_file import StoredModel, read_model, refuse_to_replace, write_model

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


class Model:
    """A learner as of its last day, with the sources that it learned from."""

    def __init__(self, stored: StoredModel) -> None:
        self.stored = stored

    @property
    def settings(self) -> Settings:
        return self.stored.learner.settings

    @property
    def symbols(self) -> list[str]:
        return sorted(self.stored.learner.symbols)

    @property
    def last_day(self) -> date:
        return to_date(self.stored.learner.last_day)

    @property
    def q_table(self) -> "pd.DataFrame":
        """The trader's values and visit counts, one row for each state of the market."""
        return to_pandas(self.stored.learner.trader.table(self.settings))

    def save(self, path: str | PathLike[str]) -> None:
        write_model(self.stored, Path(path))

    def predict(
        self,
        sources: "Sources | None" = None,
        *,
        as_of: DateLike | None = None,
        offline: bool = False,
    ) -> "pd.DataFrame":
        """Return each symbol's forecast and wanted action at its last bar up to `as_of`.

        Bars since the model's last day come from `sources`, by default its own. They teach a copy,
        so the model does not change.
        """
        return to_pandas(predict_table(self.stored, sources, as_of, offline=offline))

    def __repr__(self) -> str:
        return f"<hybrid model of {len(self.symbols)} symbols, trained to {self.last_day}>"


def train(
    sources: "Sources | None" = None,
    *,
    model: str | PathLike[str] | None = None,
    end: DateLike | None = None,
    config: str | PathLike[str] | None = None,
    data_dir: str | PathLike[str] = "data",
    offline: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Model:
    """Learn from the prices up to `end`, and save to the file `model` if it is given."""
    chosen, sources = make_settings(config, **settings), given_or_saved(sources, config)
    last = as_date(read_config(config).get("end") if end is None else end, "end")
    if model is not None:
        refuse_to_replace(Path(model))
    loaded = load_each(sources, chosen, end=last, data_dir=data_dir, offline=offline)
    histories = accepted_bars(loaded, chosen)
    if histories:  # --trade may name a symbol that begins after the end
        histories += [bars for bars in loaded.bars.values() if not len(bars)]
    history = history_of(histories, sources, chosen, last)
    history.end_of_warmup(chosen)
    learner = Learner.new(chosen)
    with progress_bar(progress, len(history.panel.bars), "bars") as advance:
        learner.study(history.panel, advance)
    learner.finish_training()
    watchlist = Watchlist.of(sources, Path(data_dir), loaded, learner.last_day)
    identity = hashlib.sha256(f"{history.fingerprint()} {chosen}".encode()).hexdigest()
    leaks = tuple(filter(names_leaky_input, history.warnings))
    trained = Model(StoredModel(learner, watchlist, identity, leaks))
    if model is not None:
        trained.save(model)
    return trained


def load_model(path: str | PathLike[str]) -> Model:
    """Open a model file. No code from the file is ever run."""
    return Model(read_model(Path(path)))


def predict(
    model: Model | str | PathLike[str],
    sources: "Sources | None" = None,
    *,
    as_of: DateLike | None = None,
    offline: bool = False,
) -> "pd.DataFrame":
    """Return `Model.predict` for a model or a model file."""
    return as_model(model).predict(sources, as_of=as_of, offline=offline)


def as_model(model: Model | str | PathLike[str]) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def predict_table(
    model: StoredModel, sources: "Sources | None", as_of: DateLike | None, *, offline: bool
) -> pl.DataFrame:
    model, day = copy.deepcopy(model), as_date(as_of, "as_of")
    learner = model.learner
    refuse_seen_day(learner, day, "model")
    if sources is not None or model.watchlist.addresses():
        _teach_new_bars(model, sources, day, offline=offline)
    latest = learner.latest.where(learner.traded()[learner.latest.bars["symbol"]])
    table = decision_table(latest, learner.symbols, learner.settings)
    return table.select(*DECISION_COLUMNS, "close").sort("symbol")


def refuse_seen_day(learner: Learner, as_of: date | None, holder: str) -> None:
    if as_of is not None and as_of < (last := to_date(learner.last_day)):
        raise InputError(
            f"The {holder} has learned from bars up to {last}, so it cannot act as of {as_of}. "
            f"Use {last} or later, or start from a model trained with an earlier --end."
        )


def _teach_new_bars(
    model: StoredModel, sources: "Sources | None", end: date | None, *, offline: bool
) -> None:
    learner, watchlist = model.learner, model.watchlist
    loaded = watchlist.load(sources, learner.settings, end, offline=offline)
    loaded.raise_failure()
    reading = watchlist.read(loaded, learner.settings, learner.last_day, whole=sources is None)
    for symbol in sorted(reading.failures.keys() - reading.arrivals.keys()):
        if watchlist.seen[symbol].source or symbol in loaded.bars:
            raise reading.failures[symbol]
    newest = max([learner.last_day, *(arrival.last_day for arrival in reading.arrivals.values())])
    news = follow(learner, watchlist, reading.arrivals, newest)
    learner.study(news.panel)
    for warning in reading.warnings:
        logger.warning("%s", warning)
