"""A run as Python users see it."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from hybrid.compiled import Array
from hybrid.config import Settings
from hybrid.errors import InputError
from hybrid.frames import to_pandas
from hybrid.journal import DECISION_COLUMNS
from hybrid.report.charts import equity_chart
from hybrid.report.output import write_files
from hybrid.report.performance import equity_lines
from hybrid.report.run import Run
from hybrid.report.summary import summarize, summary_text

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

logger = logging.getLogger(__name__)


class Result:
    """The record of a backtest or of a paper account. Its tables have the columns of the files."""

    def __init__(
        self, run: Run, replay_members: Callable[[], Mapping[str, Array]] | None = None
    ) -> None:
        self._run = run
        self._replay_members = replay_members

    @property
    def settings(self) -> Settings:
        return self._run.settings

    @property
    def agent(self) -> Any:
        """The copy of your own agent that traded, with what it learned. None if ours did."""
        return self._run.agent

    @property
    def warnings(self) -> tuple[str, ...]:
        """What looks wrong with the data, and any sign that it leaks the future."""
        return tuple(self.summary["warnings"])

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        summary = summarize(self._run)
        for warning in summary["warnings"]:
            if warning not in self._run.warnings:  # those were logged as the prices were read
                logger.warning("%s", warning)
        return summary

    @cached_property
    def equity(self) -> "pd.DataFrame":
        return to_pandas(self._run.journal.equity.drop("cash_rate", "cost_bps"))

    @cached_property
    def decisions(self) -> "pd.DataFrame":
        return to_pandas(self._run.journal.decisions.select(DECISION_COLUMNS))

    @cached_property
    def fills(self) -> "pd.DataFrame":
        return to_pandas(self._run.journal.fills)

    @cached_property
    def events(self) -> "pd.DataFrame":
        return to_pandas(self._run.journal.events)

    @cached_property
    def orders(self) -> "pd.DataFrame":
        """The orders that wait for the next open."""
        return to_pandas(self._run.orders)

    @cached_property
    def q_table(self) -> "pd.DataFrame":
        """The trader's values and visit counts, one row for each state of the market."""
        return to_pandas(self._run.q_table)

    @cached_property
    def member_forecasts(self) -> "pd.DataFrame":
        """Each member's own forecast of the next return."""
        if self._replay_members is None:
            raise InputError("An account keeps only the mixed forecasts. A backtest has these.")
        return to_pandas(self._replay_members())

    @cached_property
    def learning_curve(self) -> "pd.DataFrame":
        """The mean reward of each pass, or without passes, each month's reward and TD error."""
        if len(rewards := self._run.pass_rewards):
            return to_pandas({"pass": np.arange(1, len(rewards) + 1), "reward": rewards})
        side = pl.when(pl.col("action") == "buy").then(1).otherwise(-1)
        months = (
            self._run.journal.decisions.with_columns(
                reward=side.shift(2).over("symbol") * pl.col("open_return")
            )
            .group_by(pl.col("date").dt.month_start(), maintain_order=True)
            .agg(pl.col("reward").mean(), pl.col("td_error").drop_nans().abs().mean())
        )
        return to_pandas(months)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files of `--out`. Without `report`, the page alone is skipped."""
        write_files(self._run, self.summary, Path(folder), report=report)

    def plot(self) -> "Figure":
        """Return a Plotly figure of equity and drawdown. Outside a notebook, call its `show()`."""
        from plotly.graph_objects import Figure

        lines = equity_lines(self._run.journal)
        chart = Figure(equity_chart(lines, self.settings.cash))
        return chart.update_layout(template="plotly_white")

    def __repr__(self) -> str:
        return summary_text(self.summary)

    def _repr_html_(self) -> str:
        from hybrid.report.page import render_card

        return render_card(self.summary)
