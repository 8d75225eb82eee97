"""Each decision beside what happened after it, and how good the forecasts turned out to be.

Sums are NumPy's, because those of Polars round differently on different numbers of threads.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from hybrid.compiled import Array
from hybrid.report.statistics import rank_correlation, ratio


@dataclass(frozen=True, slots=True)
class Outcomes:
    """Row for row with the decisions. A return is NaN until it is known."""

    decisions: pl.DataFrame
    symbol: Array  # numbered from 0, by name
    following: Array  # the row of the symbol's next decision, or -1

    @classmethod
    def of(cls, decisions: pl.DataFrame) -> "Outcomes":
        names = decisions["symbol"]
        symbol = names.cast(pl.Enum(names.unique().sort())).to_physical().to_numpy()
        order = np.argsort(symbol, kind="stable")
        following = np.full(len(order), -1)
        following[order[:-1]] = np.where(np.diff(symbol[order]) == 0, order[1:], -1)
        return cls(decisions, symbol, following)

    def column(self, name: str) -> Array:
        return self.decisions[name].to_numpy()

    def buys(self) -> Array:
        return (self.decisions["action"] == "buy").to_numpy()

    def next_return(self) -> Array:
        """Return what was forecast: from this close to the next, with dividends."""
        return self._at_next_bar(np.expm1(self.column("close_return")))

    def traded_return(self) -> Array:
        """Return what a position earned: from the next open, where it filled, to the one after."""
        return self._at_next_bar(self._at_next_bar(np.expm1(self.column("open_return"))))

    def stale_open_share(self) -> float:
        """Return how often the opens only repeat the closes before them."""
        traded, closed = self.traded_return(), self.next_return()
        repeats = (np.abs(traded - closed) < 1e-9)[np.abs(traded) > 0]
        return float(repeats.mean()) if len(repeats) else 0.0

    def _at_next_bar(self, values: Array) -> Array:
        return np.append(values, np.nan)[self.following]


def forecast_errors(outcomes: Outcomes) -> pl.DataFrame:
    """Return the forecasts whose next bar is known, with errors in forecast volatilities."""
    outcome, forecast = pl.col("outcome"), pl.col("forecast_return")
    return (
        outcomes.decisions.with_columns(outcome=outcomes.next_return())
        .select(
            *("date", forecast, outcome),
            error=(outcome - forecast) / pl.col("forecast_volatility"),
            no_change_error=outcome / pl.col("forecast_volatility"),
            covered=(pl.col("close") * (1 + outcome)).is_between("forecast_low", "forecast_high"),
        )
        .filter(outcome.is_not_nan())
    )


def forecast_skill(errors: pl.DataFrame) -> dict[str, float | None]:
    forecast, outcome, error, no_change = (
        errors[name].to_numpy()
        for name in ("forecast_return", "outcome", "error", "no_change_error")
    )
    return {
        "ic": rank_correlation(forecast, outcome),
        "rmse_ratio": ratio(math.sqrt((error**2).sum()), math.sqrt((no_change**2).sum())),
        "interval_coverage": ratio(errors["covered"].to_numpy().sum(), len(errors)),
    }
