"""Each symbol's price, forecast band and trades, small enough for one page to hold them all."""

from typing import Any

import numpy as np
import polars as pl

from hybrid.compiled import Array
from hybrid.journal import Journal
from hybrid.report.charts import BLUE, GREEN, RED, Figure, axis, figure

_MOST_BARS, _MOST_FILLS = 200_000, 100_000  # over all symbols; about 2 MB once packed
_STEPS = 10_000  # prices travel as whole steps of log price, which pack well


def price_chart() -> Figure:
    """Return the figure without its points, which the page fills in for the chosen symbol."""
    band = {"mode": "lines", "line": {"width": 0, "color": BLUE}, "legendgroup": "band"}
    traces: list[dict[str, Any]] = [
        {**band, "name": "90% band, low", "showlegend": False},
        {**band, "name": "90% band", "fill": "tonexty", "fillcolor": "rgba(47, 111, 222, 0.22)"},
        {"name": "Close", "mode": "lines", "line": {"color": BLUE, "width": 1.3}},
        *(
            {
                "name": name,
                "mode": "markers",
                "marker": {"symbol": shape, "color": color, "size": 8},
            }
            for name, shape, color in (
                ("Bought", "triangle-up", GREEN),
                ("Sold", "triangle-down", RED),
            )
        ),
    ]
    return figure(
        traces, height=380, xaxis=axis(type="date"), yaxis=axis("Price", hoverformat=",.5~r")
    )


def price_series(journal: Journal) -> list[dict[str, Any]]:
    """Return each symbol's points, by name. `thinned` says that some are left out."""
    columns = ("symbol", "date", "close", "close_return", "forecast_low", "forecast_high")
    decisions = journal.decisions.select(columns).partition_by("symbol", as_dict=True)
    fills = journal.fills.partition_by("symbol", as_dict=True)
    return [
        {"symbol": key[0], **_points(bars, fills.get(key, journal.fills.clear()), len(decisions))}
        for key, bars in sorted(decisions.items())
    ]


def _points(bars: pl.DataFrame, fills: pl.DataFrame, n_symbols: int) -> dict[str, Any]:
    days, fill_days = (table["date"].to_physical().to_numpy() for table in (bars, fills))
    close, low, high = (
        np.log(bars[name].to_numpy()) for name in ("close", "forecast_low", "forecast_high")
    )
    unit = _to_latest_unit(close, bars["close_return"].to_numpy())
    # A band is drawn at the bar that it was forecast for. The first bar has none.
    close, low, high = close + unit, low + unit, high + unit
    low, high = np.r_[close[0], low[:-1]], np.r_[close[0], high[:-1]]
    paid = np.log(fills["price"].to_numpy())
    paid += unit[np.searchsorted(days, fill_days).clip(max=len(days) - 1)]

    shown = _recent_in_full(len(days), _MOST_BARS // n_symbols)
    values = (fills["shares"] * fills["price"]).abs().to_numpy()
    largest = np.sort(np.argsort(-values, kind="stable")[: _MOST_FILLS // n_symbols])
    return {
        "thinned": len(shown) < len(days) or len(largest) < len(fills),
        "days": _changes(days[shown]),
        "close": _changes(_steps(close[shown])),
        "low": _steps((low - close)[shown]).tolist(),
        "high": _steps((high - close)[shown]).tolist(),
        "fillDays": _changes(fill_days[largest]),
        "fillPrices": _changes(_steps(paid[largest])),
        "bought": (fills["shares"].to_numpy()[largest] > 0).astype(int).tolist(),
    }


def _to_latest_unit(log_close: Array, log_return: Array) -> Array:
    """Return what to add to each log price to undo later splits.

    A split shows as a step in the price that the total return lacks, too large for a dividend.
    """
    unexplained = np.diff(log_close) - log_return[1:]
    splits = np.where(np.abs(unexplained) > 0.15, unexplained, 0)
    return np.append(np.cumsum(splits[::-1])[::-1], 0)


def _recent_in_full(count: int, most: int) -> Array:
    """Return at most `most` row numbers: half the latest rows, half spread over the earlier."""
    if count <= most:
        return np.arange(count)
    half = max(most // 2, 1)
    earlier = np.linspace(0, count - half, half, endpoint=False).astype(int)
    return np.append(earlier, np.arange(count - half, count))


def _steps(log_prices: Array) -> Array:
    steps: Array = np.rint(log_prices * _STEPS).astype(np.int64)
    return steps


def _changes(values: Array) -> list[int]:
    changes: list[int] = np.diff(values, prepend=0).tolist()
    return changes
