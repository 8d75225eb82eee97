"""A run in a few figures: summary.json, and the table on the terminal."""

from typing import Any

import polars as pl

from hybrid.agent.own import agent_name
from hybrid.journal import Journal
from hybrid.report.leaks import forecast_leaks, names_leaky_input
from hybrid.report.outcomes import Outcomes, forecast_errors, forecast_skill
from hybrid.report.performance import LINES, equity_lines, trading_figures
from hybrid.report.run import Run
from hybrid.report.statistics import ratio
from hybrid.report.timing import measure_timing
from hybrid.report.verdict import judge
from hybrid.report.wording import NAMES, aligned, paragraph, shown, shown_range


def summarize(run: Run) -> dict[str, Any]:
    journal = run.journal
    lines, outcomes = equity_lines(journal), Outcomes.of(journal.decisions)
    strategy = lines["strategy"]
    forecast = forecast_skill(forecast_errors(outcomes))
    timing = measure_timing(outcomes)
    cost_bps = ratio(journal.equity["cost_bps"].to_numpy().sum(), len(journal.equity)) or 0.0
    leaks = tuple(filter(names_leaky_input, run.warnings))
    unexplained = () if leaks else forecast_leaks(forecast["ic"], timing.days)
    return {
        "start": str(strategy.dates[0]) if len(strategy.dates) else None,
        "end": str(strategy.dates[-1]) if len(strategy.dates) else None,
        **({} if run.agent is None else {"agent": agent_name(run.agent)}),
        "bars_per_year": strategy.bars_per_year,
        **{name: line.figures() for name, line in lines.items()},
        "forecast": forecast,
        "trading": {
            **trading_figures(journal, strategy.years),
            "changes_of_side": timing.changes,
            "sell_share": timing.sell_share,
        },
        "verdict": judge(lines, timing, cost_bps, leaks + unexplained, outcomes),
        "warnings": [*run.warnings, *unexplained, *account_warnings(journal)],
    }


def account_warnings(journal: Journal) -> list[str]:
    """Return what the figures hide: an account too small to trade, and forced settlements."""
    wanted = journal.decisions.filter(pl.col("date") < pl.col("date").max())["weight"]
    idle = journal.fills.is_empty() and (wanted != 0).sum() > 5
    too_small = "No order was ever filled: the cash does not cover a share and its fee."
    return [too_small] * idle + settlement_warnings(journal)


def settlement_warnings(journal: Journal) -> list[str]:
    """Return a sentence for each holding that the ledger closed without an order."""
    events = journal.events.filter(pl.col("kind").is_in(["settlement", "write-off"]))
    ruined = set(journal.equity.filter(pl.col("equity") <= 0)["date"])
    sentences = []
    for day, symbol, kind, cash in events.select("date", "symbol", "kind", "cash").iter_rows():
        if kind == "write-off":
            sentences.append(f"On {day} the ruined account wrote off a debt of {cash:,.2f}.")
        elif day in ruined:
            sentences.append(f"{symbol}: settled on {day}, because shorts had ruined the account.")
        else:
            sentences.append(
                f"{symbol}: its bars stopped, so on {day} the holding was settled at its last "
                f"close, for {cash:,.2f}. A real holder may have got less."
            )
    return sentences


def summary_rows(summary: dict[str, Any]) -> list[list[str]]:
    """Return a header, and a row for each equity line."""
    rows = [["", "Sharpe", "95% interval", "Growth a year", "Worst drawdown", "Total return"]]
    for line in LINES:
        figures = summary[line]
        rates = (shown(figures[name], ",.1%") for name in ("cagr", "max_drawdown", "total_return"))
        sharpe = shown(figures["sharpe"], ".2f"), shown_range(figures["sharpe_interval"])
        rows.append([NAMES[line], *sharpe, *rates])
    return rows


def period(summary: dict[str, Any]) -> str:
    return f"{summary['start']} to {summary['end']}" if summary["start"] else "No day is booked yet"


def summary_text(summary: dict[str, Any]) -> str:
    table = aligned(summary_rows(summary))
    return f"{period(summary)}\n{table}\n\n{paragraph(summary['verdict']['text'])}"
