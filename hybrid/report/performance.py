"""How the three equity lines did. Returns are time-weighted, so a deposit is no gain."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hybrid.compiled import Array
from hybrid.journal import Journal
from hybrid.report.statistics import Sharpe, drawdowns, ratio

LINES = {"strategy": "equity", "benchmark": "benchmark", "always_long": "always_long"}  # to columns
_DAYS_PER_YEAR = 365.25
_FEWEST_DAYS_TO_COMPOUND = 28  # a few days' return, raised to a year, is nonsense


@dataclass(frozen=True, slots=True)
class Line:
    """One equity line, as its return from each close to the next."""

    dates: Array  # one more than the returns, unless there are none
    returns: Array
    excess: Array  # the returns less the interest that cash would have earned

    @classmethod
    def of(
        cls, dates: Array, values: Array, deposits: Array | float, cash_rate: Array | float
    ) -> "Line":
        """`deposits` and `cash_rate` are those of the night before each day but the first."""
        invested = values[:-1] + deposits
        returns = np.divide(values[1:], invested, np.ones(len(invested)), where=invested > 0) - 1
        nights = np.diff(dates) / np.timedelta64(1, "D")
        return cls(dates, returns, returns - ((1 + cash_rate) ** (nights / 365) - 1))

    @property
    def years(self) -> float:
        return float(np.diff(self.dates).sum() / np.timedelta64(1, "D")) / _DAYS_PER_YEAR

    @property
    def bars_per_year(self) -> float | None:
        return ratio(len(self.returns), self.years)

    @property
    def log_growth(self) -> float:
        """The log of what 1 grew to. It is finite even for a ruined account."""
        return math.log(max(float(np.maximum(1 + self.returns, 0).prod()), 1e-300))

    @property
    def cagr(self) -> float | None:
        if self.years * _DAYS_PER_YEAR < _FEWEST_DAYS_TO_COMPOUND:
            return None
        return math.expm1(self.log_growth / self.years)

    def scaled(self, share: float) -> "Line":
        """Return the line of keeping that share in this one and the rest in cash."""
        return Line(self.dates, self.returns + (share - 1) * self.excess, share * self.excess)

    def growth(self) -> Array:
        """Return the worth at each close of 1 invested at the first."""
        return np.cumprod(np.r_[1.0, 1 + self.returns])[: len(self.dates)]

    def figures(self) -> dict[str, Any]:
        """Return the line's entry in summary.json, annualised by the bars per year it has."""
        growth, sharpe, per_year = self.growth(), Sharpe.of(self.excess), self.bars_per_year or 0
        moved = len(self.returns) > 0
        spread = float(self.returns.std(ddof=1)) if len(self.returns) > 1 else None
        return {
            "sharpe": sharpe and sharpe.yearly(per_year),
            "sharpe_interval": sharpe and sharpe.yearly_interval(per_year),
            "cagr": self.cagr,
            "max_drawdown": float(drawdowns(growth).min()) if moved else None,
            "total_return": float(growth[-1]) - 1 if moved else None,
            "volatility": spread and spread * math.sqrt(per_year),
        }

    def by_year(self) -> dict[int, float]:
        years, starts = np.unique(self.dates[1:].astype("M8[Y]"), return_index=True)
        returns = np.multiply.reduceat(1 + self.returns, starts) - 1
        return dict(zip((years.astype(int) + 1970).tolist(), returns.tolist(), strict=True))


def equity_lines(journal: Journal) -> dict[str, Line]:
    dates = journal.equity["date"].to_numpy()
    deposits = journal.events.filter(pl.col("kind") == "deposit")
    paid_in = _per_day(dates, deposits["date"], deposits["cash"])[1:]
    cash_rate = journal.equity["cash_rate"].to_numpy()[1:]
    return {
        name: Line.of(dates, journal.equity[column].to_numpy(), paid_in, cash_rate)
        for name, column in LINES.items()
    }


def daily_trading(journal: Journal) -> pl.DataFrame:
    """Return each day's exposure, value traded and costs, as shares of that day's equity."""
    fills, dates = journal.fills, journal.equity["date"].to_numpy()
    equity = journal.equity["equity"].to_numpy()
    per_equity = np.divide(1, equity, np.zeros(len(equity)), where=equity > 0)
    traded = (fills["shares"] * fills["price"]).abs()
    return journal.equity.select("date", "exposure").with_columns(
        turnover=_per_day(dates, fills["date"], traded) * per_equity,
        costs=_per_day(dates, fills["date"], fills["cost"]) * per_equity,
    )


def trading_figures(journal: Journal, years: float) -> dict[str, Any]:
    days = daily_trading(journal)
    return {
        "fills": len(journal.fills),
        "mean_exposure": ratio(days["exposure"].to_numpy().sum(), len(days)),
        "yearly_turnover": ratio(days["turnover"].to_numpy().sum(), years),
        "yearly_costs": ratio(days["costs"].to_numpy().sum(), years),
        "costs_paid": float(journal.fills["cost"].to_numpy().sum()),
    }


def _per_day(dates: Array, when: pl.Series, amounts: pl.Series) -> Array:
    """Return the amounts summed onto the first of `dates` on or after each one's own date."""
    day = np.searchsorted(dates, when.to_numpy())
    return np.bincount(day, amounts.to_numpy(), len(dates))[: len(dates)]
