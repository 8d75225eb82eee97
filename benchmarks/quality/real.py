"""Real prices: baskets of stocks against the targets, then everything else in the folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import hybrid
from benchmarks.markdown import print_table
from benchmarks.quality.volatility import loss_gaps, rival_variances

START = "2004-01-02"
FUNDS = ("SPY", "QQQ", "IWM", "TLT", "GLD", "EFA", "EEM", "VNQ")

# Each measure's format, and its target in words and as a test.
MEASURES = {
    "Sharpe": (".2f", "", None),
    "Benchmark's Sharpe": (".2f", "", None),
    "Sharpe above the benchmark": ("+.2f", "at least 0.10", lambda x: x >= 0.10),
    "Drawdown over the benchmark's": (".2f", "at most 0.55", lambda x: x <= 0.55),
    "Trader against always-long": ("+.3f", "at least -0.03", lambda x: x >= -0.03),
    "Next-close error over no change": (".4f", "at most 1.001", lambda x: x <= 1.001),
    "IC": (".3f", "at least 0.015", lambda x: x >= 0.015),
    "Interval coverage": (".1%", "88.5% to 91.5%", lambda x: 0.885 <= x <= 0.915),
    "Volatility loss less EWMA's": ("+.3f", "at most -0.08", lambda x: x <= -0.08),
    "Volatility loss less GARCH's": ("+.3f", "below 0", lambda x: x < 0),
}


def report(folder: Path, seeds: int) -> list[str]:
    """Print the tables, and return the targets missed."""
    files = sorted(folder.glob("*.csv"))
    funds = [file for file in files if file.stem in FUNDS]
    stocks = [file for file in files if file.stem.isalpha() and file not in funds]
    others = [file for file in files if not file.stem.isalpha()]
    missed = _baskets(stocks)
    _seeds(stocks[1::2], seeds)
    _variants(stocks[1::2])
    _elsewhere(
        {"Stocks, each alone": stocks, "Funds, each alone": funds, "Others, each alone": others},
        funds,
    )
    return missed


def _baskets(stocks: list[Path]) -> list[str]:
    rivals = pd.concat(Parallel(-1)(delayed(rival_variances)(file) for file in stocks))
    baskets = {
        "Chosen on: half, to 2014": (stocks[::2], START, "2014-12-31"),
        "That half, to 2020": (stocks[::2], START, None),
        "Other half, to 2020": (stocks[1::2], START, None),
        "Other half, 2015 to 2020": (stocks[1::2], "2015-01-02", None),
    }
    columns = {}
    for name, (files, start, end) in baskets.items():
        result = hybrid.backtest(files, start=start, end=end)
        figures = (*_figures(result.summary), *loss_gaps(result.decisions, rivals))
        columns[name] = dict(zip(MEASURES, figures, strict=True))
    rows = [
        (measure, target, *(format(column[measure], form) for column in columns.values()))
        for measure, (form, target, _) in MEASURES.items()
    ]
    print_table(("Measure", "Target", *columns), rows)
    return [
        f"{measure}, {name}"
        for measure, (_, _, is_met) in MEASURES.items()
        for name, column in columns.items()
        if is_met and baskets[name][1] == START and not is_met(column[measure])
    ]


def _figures(summary: dict[str, Any]) -> tuple[float, ...]:
    ours, benchmark, forecast = summary["strategy"], summary["benchmark"], summary["forecast"]
    return (
        *(ours["sharpe"], benchmark["sharpe"], ours["sharpe"] - benchmark["sharpe"]),
        ours["max_drawdown"] / benchmark["max_drawdown"],
        ours["sharpe"] - summary["always_long"]["sharpe"],
        *(forecast["rmse_ratio"], forecast["ic"], forecast["interval_coverage"]),
    )


def _seeds(files: list[Path], seeds: int) -> None:
    runs = np.array(
        [_figures(hybrid.backtest(files, start=START, seed=seed).summary) for seed in range(seeds)]
    )
    spreads = [
        f"{measure} {values.min():{form}} to {values.max():{form}}"
        for (measure, (form, _, _)), values in zip(MEASURES.items(), runs.T, strict=False)
        if measure in ("Sharpe", "Trader against always-long", "IC")
    ]
    print(f"Other half, {seeds} seeds: {'; '.join(spreads)}.\n")


def _variants(files: list[Path]) -> None:
    variants = {
        **{f"`--target-volatility {x}`": {"target_volatility": x} for x in (0.06, 0.12, 0.18, 0.3)},
        "`--max-weight 0.04`": {"max_weight": 0.04},
        "`--sizing equal`": {"sizing": "equal"},
        "`--lean 0`": {"lean": 0},
        "`--lean 0 --cost-bps 0`": {"lean": 0, "cost_bps": 0},
        "`--allow-short`": {"allow_short": True},
        "`--preset thesis`": {"preset": "thesis"},
    }

    def row(name: str, line: dict[str, float], gap: str) -> tuple[str, ...]:
        return (
            name,
            f"{line['sharpe']:.2f}",
            f"{line['cagr']:.1%}",
            f"{line['max_drawdown']:.0%}",
            gap,
        )

    rows = [row("Benchmark", hybrid.backtest(files, start=START).summary["benchmark"], "")]
    for name, settings in variants.items():
        summary = hybrid.backtest(files, start=START, **settings).summary
        gap = summary["strategy"]["sharpe"] - summary["always_long"]["sharpe"]
        rows.append(row(name, summary["strategy"], f"{gap:+.2f}"))
    print_table(("Other half", "Sharpe", "Growth a year", "Worst drawdown", "Trader adds"), rows)


def _elsewhere(groups: dict[str, list[Path]], funds: list[Path]) -> None:
    runs = {name: [[file] for file in files] for name, files in groups.items()}
    rows = []
    for name, watchlists in (runs | {"Funds together": [funds]}).items():
        summaries = [hybrid.backtest(files).summary for files in watchlists]
        _, _, above, drawdown, trader, _, ic, coverage = np.array(list(map(_figures, summaries))).T
        rows.append(
            (
                *(name, len(summaries), f"{np.median(above):+.2f}", f"{np.median(drawdown):.2f}"),
                f"{np.median(trader):+.2f} ({trader.min():+.2f} to {trader.max():+.2f})",
                *(f"{np.median(ic):.3f}", f"{np.median(coverage):.1%}"),
                sum(summary["verdict"]["edge"] for summary in summaries),
            )
        )
    header = ("Medians", "Runs", "Sharpe above benchmark", "Drawdown ratio", "Trader adds (range)")
    print_table((*header, "IC", "Coverage", "Edges claimed"), rows)
