"""A run in a few figures: summary.json, and the table on the terminal."""

from typing import Any

from hybrid.report.run import Run
from hybrid.report.statistics import forecast_skill, performance

LINES = {"strategy": "equity", "benchmark": "benchmark", "always_long": "always_long"}


def summarize(run: Run) -> dict[str, Any]:
    equity = run.journal.equity
    dates = equity["date"].to_numpy()
    return {
        "start": str(dates[0]),
        "end": str(dates[-1]),
        **{
            line: performance(dates, equity[column].to_numpy(), run.settings.cash_rate)
            for line, column in LINES.items()
        },
        "forecast": forecast_skill(run.journal.decisions),
    }


def summary_text(summary: dict[str, Any]) -> str:
    rows = [
        f"{summary['start']} to {summary['end']}",
        f"{'':<12}{'Sharpe':>10}{'Growth a year':>16}{'Worst drawdown':>16}",
    ]
    for line in LINES:
        figures = summary[line]
        rows.append(
            f"{line.replace('_', ' ').capitalize():<12}{shown(figures['sharpe'], '.2f'):>10}"
            f"{shown(figures['cagr'], '.1%'):>16}{shown(figures['max_drawdown'], '.1%'):>16}"
        )
    return "\n".join(rows)


def shown(figure: float | None, form: str) -> str:
    return "undefined" if figure is None else format(figure, form)
