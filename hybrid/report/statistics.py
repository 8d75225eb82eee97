"""The figures that describe a run. A figure that the data does not define is None."""

import math

import numpy as np
import polars as pl

from hybrid.compiled import Array

DAYS_PER_YEAR = 365.25


def years_spanned(dates: Array) -> float:
    return float((dates[-1] - dates[0]) / np.timedelta64(1, "D")) / DAYS_PER_YEAR


def performance(dates: Array, values: Array, cash_rate: float) -> dict[str, float | None]:
    """Return the figures of an equity line, annualised by the bars per year that it really has."""
    years = years_spanned(dates)
    returns = np.divide(
        np.diff(values), values[:-1], np.zeros(len(values) - 1), where=values[:-1] > 0
    )
    nights = np.diff(dates) / np.timedelta64(1, "D")
    excess = returns - ((1 + cash_rate) ** (nights / 365) - 1)
    spread = float(excess.std(ddof=1)) if len(excess) > 1 else 0.0
    per_year = len(returns) / years if years else 0.0
    growth = float(values[-1] / values[0])
    return {
        "sharpe": float(excess.mean()) / spread * math.sqrt(per_year) if spread > 1e-12 else None,
        "cagr": growth ** (1 / years) - 1 if years else None,
        "max_drawdown": float((values / np.maximum.accumulate(values)).min() - 1),
        "total_return": growth - 1,
    }


def with_outcomes(decisions: pl.DataFrame) -> pl.DataFrame:
    """Return the decisions whose next bar is known, with its return as `next_return`."""
    following = pl.col("close_return").shift(-1).over("symbol")
    return decisions.with_columns(next_return=following.exp() - 1).drop_nulls("next_return")


def forecast_skill(decisions: pl.DataFrame) -> dict[str, float | None]:
    outcome, forecast = pl.col("next_return"), pl.col("forecast_return")
    volatility = pl.col("forecast_volatility")
    error, no_change = (outcome - forecast) / volatility, outcome / volatility
    next_close = pl.col("close") * (1 + outcome)
    figures = with_outcomes(decisions).select(
        ic=pl.corr(forecast, outcome, method="spearman"),
        rmse_ratio=(error.pow(2).sum() / no_change.pow(2).sum()).sqrt(),
        interval_coverage=next_close.is_between("forecast_low", "forecast_high").mean(),
    )
    return {
        name: value if value is not None and math.isfinite(value) else None
        for name, value in figures.row(0, named=True).items()
    }
