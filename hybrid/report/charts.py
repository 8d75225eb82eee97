"""A run's charts, as Plotly figures in plain data: the page and `Result.plot` draw the same."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from hybrid.compiled import Array
from hybrid.report.outcomes import forecast_skill
from hybrid.report.performance import Line
from hybrid.report.statistics import drawdowns
from hybrid.report.wording import NAMES, shown

Figure: TypeAlias = dict[str, Any]

BLUE, ORANGE, GREY, GREEN, RED = "#2f6fde", "#f4bd78", "#8a93a3", "#1c9c6b", "#d9484f"
COLORS = {"always_long": ORANGE, "benchmark": GREY, "strategy": BLUE}  # in drawing order
_GRID = "rgba(138, 147, 163, 0.2)"
_FEWEST_FOR_SKILL = 20  # days in a period


def equity_chart(lines: Mapping[str, Line], cash: float) -> Figure:
    traces: list[dict[str, Any]] = []
    for name, color in COLORS.items():
        growth = lines[name].growth()
        # Always-long is drawn wider, so that it still shows where another line lies on top of it.
        style = {"color": color, "width": 3.2 if name == "always_long" else 1.4}
        label = {"name": NAMES[name], "legendgroup": name, "legendrank": list(NAMES).index(name)}
        shared = {**label, "x": dates(lines[name].dates), "mode": "lines", "line": style}
        traces += [
            {**shared, "y": numbers(cash * growth, 2)},
            {**shared, "y": numbers(drawdowns(growth), 4), "yaxis": "y2", "showlegend": False},
        ]
    worth = np.concatenate([line.growth() for line in lines.values()])
    scale = "log" if 0 < 8 * worth.min(initial=1) < worth.max(initial=1) else "linear"
    title = "Equity, log scale" if scale == "log" else "Equity"
    return figure(
        traces,
        height=460,
        xaxis=axis(anchor="y2"),
        yaxis=axis(title, domain=[0.34, 1], type=scale, hoverformat=",.0f"),
        yaxis2=axis("Drawdown", domain=[0, 0.28], tickformat=".1~%"),
    )


def years_chart(lines: Mapping[str, Line]) -> Figure:
    traces = []
    for name in NAMES:
        years = lines[name].by_year()
        traces.append(_bars(list(years), list(years.values()), COLORS[name], name=NAMES[name]))
    return figure(traces, xaxis=axis(type="category"), yaxis=axis("Return", tickformat=".1~%"))


def trading_chart(days: pl.DataFrame) -> Figure:
    """`days` comes from `daily_trading`."""
    when = dates(days["date"].to_numpy())
    panels = (
        ("Invested", days["exposure"], BLUE, ".0%", [0.56, 1]),
        ("Turnover", days["turnover"].cum_sum(), GREY, ",.1~f", [0.28, 0.5]),
        ("Costs", days["costs"].cum_sum(), RED, ".2~%", [0, 0.22]),
    )
    traces, axes = [], {}
    for suffix, (name, values, color, form, domain) in zip(("", "2", "3"), panels, strict=True):
        trace = {"x": when, "y": numbers(values.to_numpy(), 5), "yaxis": f"y{suffix}", "name": name}
        traces.append({**trace, "fill": "tozeroy", "line": {"color": color, "width": 1}})
        axes[f"yaxis{suffix}"] = axis(name, domain=domain, tickformat=form, rangemode="tozero")
    return figure(traces, height=400, showlegend=False, xaxis=axis(anchor="y3"), **axes)


def skill_chart(errors: pl.DataFrame) -> Figure | None:
    """`errors` comes from `forecast_errors`. The periods are years, or quarters in a short run."""
    day = pl.col("date")
    long = errors["date"].n_unique() > 1000
    label = day.dt.year() if long else pl.format("{} Q{}", day.dt.year(), day.dt.quarter())
    skills = {
        str(period): forecast_skill(rows)
        for (period,), rows in errors.group_by(label.alias("period"), maintain_order=True)
        if rows["date"].n_unique() >= _FEWEST_FOR_SKILL
    }
    if not skills:
        return None
    ics = [skill["ic"] for skill in skills.values()]
    colors = [RED if ic is not None and ic < 0 else GREEN for ic in ics]
    coverage = {"x": list(skills), "y": [skill["interval_coverage"] for skill in skills.values()]}
    coverage_style = {"mode": "lines+markers", "line": {"color": BLUE, "width": 1.5}}
    target = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "yref": "y2", "y0": 0.9, "y1": 0.9}
    return figure(
        [
            _bars(list(skills), ics, colors, name="IC"),
            {**coverage, **coverage_style, "name": "Coverage", "yaxis": "y2"},
        ],
        height=340,
        showlegend=False,
        shapes=[{**target, "line": {"color": GREY, "dash": "dash", "width": 1}}],
        xaxis=axis(type="category", anchor="y2"),
        yaxis=axis("IC", domain=[0.48, 1], hoverformat=".3f"),
        yaxis2=axis("Coverage", domain=[0, 0.4], tickformat=".1~%"),
    )


def table_chart(q_table: pl.DataFrame) -> Figure:
    """Return the Q-table as a grid: colour for the preferred side, and the visits as text."""
    forecasts, votes = (np.unique(q_table[name].to_numpy()) for name in ("forecast", "agreement"))
    ordered = q_table.sort("forecast", "agreement")
    visits = ordered["visits"].to_numpy().reshape(len(forecasts), len(votes))
    lead = (ordered["buy"] - ordered["sell"]).to_numpy().reshape(visits.shape)
    # A state seen a few times has wild values, which would wash out the rest of the colours.
    reach = float(np.abs(lead[visits >= visits.max() / 100]).max()) or 1.0
    vote_edges = np.linspace(0, 1, len(votes) + 1)
    cells = {
        "type": "heatmap",
        "x": [f"{100 * low:.3g} to {100 * high:.3g}%" for low, high in pairwise(vote_edges)],
        "y": [shown(level, "+.3g") for level in forecasts],
        "z": np.ma.masked_where(visits == 0, lead).tolist(),
        "text": [[f"{count:,}" if count else "" for count in row] for row in visits.tolist()],
        "texttemplate": "%{text}" if len(forecasts) <= 31 and len(votes) <= 12 else "",
        "hovertemplate": "buy less sell %{z:.3g}<br>%{text} visits<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, RED], [0.5, "#eceef2"], [1, GREEN]],
        "zmin": -reach,
        "zmax": reach,
        "xgap": 2 if len(votes) <= 31 else 0,
        "ygap": 2 if len(forecasts) <= 31 else 0,
        "colorbar": {
            **{"thickness": 10, "outlinewidth": 0},
            **{"tickvals": [-reach, 0, reach], "ticktext": ["sell", "even", "buy"]},
        },
    }
    return figure(
        [cells],
        height=130 + 20 * min(max(len(forecasts), 12), 31),
        hovermode="closest",
        xaxis=axis("Share of members that vote for a rise", type="category", showgrid=False),
        yaxis=axis(
            "Forecast above the usual, in daily volatilities", type="category", showgrid=False
        ),
    )


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    common = {
        "height": 300,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "hovermode": "x unified",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": common | layout}


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8},
        "automargin": True,
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
        **options,
    }


def dates(days: Array) -> list[str]:
    written: list[str] = pl.Series(days).cast(pl.String).to_list()
    return written


def numbers(values: Array, decimals: int) -> list[float]:
    rounded: list[float] = values.round(decimals).tolist()
    return rounded


def _bars(x: list[Any], y: list[Any], color: str | list[str], name: str) -> dict[str, Any]:
    return {"type": "bar", "x": x, "y": y, "name": name, "marker": {"color": color}}
