"""Training a model, saving it, and asking it about tomorrow."""

import copy
from collections.abc import Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from hybrid.config import DateLike, Settings, as_date, make_settings, read_config
from hybrid.errors import InputError
from hybrid.frames import to_pandas
from hybrid.history import load_history
from hybrid.journal import DECISION_COLUMNS, decision_table
from hybrid.market.bars import Bars
from hybrid.market.panel import to_date
from hybrid.market.sources import Sources, load_bars
from hybrid.model import Learner
from hybrid.progress import progress_bar
from hybrid.storage.model_file import StoredModel, read_model, write_model

if TYPE_CHECKING:
    import pandas as pd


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
    sources: Sources,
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
    chosen = make_settings(config, **settings)
    last = as_date(read_config(config).get("end") if end is None else end, "end")
    history = load_history(sources, chosen, end=last, data_dir=data_dir, offline=offline)
    history.end_of_warmup(chosen)
    learner = Learner.new(chosen)
    with progress_bar(progress, len(history.panel.bars), "bars") as advance:
        learner.observe(history.panel, advance)
    learner.finish_training()
    trained = Model(StoredModel(learner, history.sources, str(Path(data_dir).absolute())))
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
    loaded = model if isinstance(model, Model) else load_model(model)
    return loaded.predict(sources, as_of=as_of, offline=offline)


def predict_table(
    model: StoredModel, sources: "Sources | None", as_of: DateLike | None, *, offline: bool
) -> pl.DataFrame:
    learner, day = copy.deepcopy(model.learner), as_date(as_of, "as_of")
    refuse_seen_day(learner, day)
    if sources is not None or model.sources:
        histories = load_bars(
            list(model.sources) if sources is None else sources,
            learner.settings,
            end=day,
            data_dir=model.data_dir,
            offline=offline,
        )
        _follow_units(learner, histories)
        learner.observe(learner.unseen(histories))
    latest = learner.latest.where(learner.traded()[learner.latest.bars["symbol"]])
    table = decision_table(latest, learner.symbols, learner.settings)
    return table.select(*DECISION_COLUMNS, "close").sort("symbol")


def refuse_seen_day(learner: Learner, as_of: date | None) -> None:
    if as_of is not None and as_of < (last := to_date(learner.last_day)):
        raise InputError(
            f"The model has learned from bars up to {last}, so it cannot act as of {as_of}. "
            f"Use {last} or later, or train with an earlier --end."
        )


def _follow_units(learner: Learner, histories: Sequence[Bars]) -> None:
    """Measure the next return from the source's own close, which a split may have restated."""
    by_symbol = {bars.symbol: bars for bars in histories}
    for bar in learner.latest.bars.copy():
        if bars := by_symbol.get(learner.symbols[bar["symbol"]]):
            for close in bars.close[bars.days == np.datetime64(int(bar["day"]), "D")]:
                learner.rescale(bar["symbol"], bar["close"] / close)
