"""A sweep's trials in order, and what can be believed of the winner."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from hybrid.report.statistics import NORMAL, Sharpe
from hybrid.report.verdict import LEVEL
from hybrid.report.wording import counted, shown, shown_p
from hybrid.research.overfitting import deflated_sharpe, overfit_probability, period_sums
from hybrid.research.trials import Finished

TrialRecord: TypeAlias = dict[str, Any]  # what is kept of a trial, as plain data


def record_of(finished: Finished, first_day: int, last_day: int) -> TrialRecord:
    summary, sharpe = finished.summary, Sharpe.of(finished.line.excess)
    verdict = summary["verdict"]
    return {
        "row": {
            **{name: summary["strategy"][name] for name in ("sharpe", "cagr", "max_drawdown")},
            "always_long_sharpe": summary["always_long"]["sharpe"],
            "ic": summary["forecast"]["ic"],
            "differs": summary["trading"]["sell_share"],
            "p_value": verdict["p_value"],
            "edge": verdict["edge"],
        },
        "t_statistic": verdict["t_statistic"],
        "likely_leak": verdict["likely_leak"],
        "sharpe": sharpe and asdict(sharpe),
        "periods": period_sums(finished.line, first_day, last_day).tolist(),
    }


def best_first(records: Sequence[TrialRecord]) -> list[int]:
    """Return the trials' numbers by Sharpe. Ties keep the grid's order; undefined comes last."""
    sharpes = np.array([record["row"]["sharpe"] for record in records], float)
    order: list[int] = np.argsort(-sharpes, kind="stable").tolist()
    return order


def deflated_sharpes(records: Sequence[TrialRecord]) -> list[float | None]:
    sharpes = [Sharpe(**record["sharpe"]) if record["sharpe"] else None for record in records]
    ratios = [sharpe.ratio for sharpe in sharpes if sharpe]
    variance = float(np.var(ratios, ddof=1)) if len(ratios) > 1 else 0.0
    return [deflated_sharpe(one, len(records), variance) if one else None for one in sharpes]


def judge_winner(records: Sequence[TrialRecord], deflated: float | None) -> dict[str, Any]:
    """Return the verdict on the first of the ranked `records`.

    In a rising market any trial that stays long has a fine deflated Sharpe ratio. So it is the
    winner's timing that must beat luck, by a margin that allows for the number of trials.
    """
    winner, trials = records[0], len(records)
    p_value = winner["row"]["p_value"]
    if p_value is not None:
        # Bonferroni's bound. Counting shifts cannot show a small enough p; the t-test can.
        p_value = min(max(p_value, trials * NORMAL.cdf(-winner["t_statistic"])), 1.0)
    verdict = {
        "edge": winner["row"]["edge"] and p_value <= LEVEL,
        "p_value": p_value,
        "deflated_sharpe": deflated,
        "overfit_probability": overfit_probability(np.array([r["periods"] for r in records])),
    }
    sentences = [_finding(verdict, winner, trials), *_measures(verdict, winner["row"])]
    return verdict | {"text": " ".join(sentences)}


def _finding(verdict: Mapping[str, Any], winner: TrialRecord, trials: int) -> str:
    if winner["likely_leak"]:
        return "The winner is too good to be true: the data probably leaks the future."
    if winner["sharpe"] is None:
        return "There is no winner: no trial has a Sharpe ratio, for lack of trades or of days."
    if verdict["p_value"] is None:
        return "The winner is probably luck: the run is too short to test its timing."
    test = f"after allowing for {counted(trials, 'trial')} ({shown_p(verdict['p_value'])})"
    if verdict["edge"]:
        return f"The winner has an edge: its timing is still better than chance {test}."
    if verdict["p_value"] <= LEVEL:
        return f"The winner has no edge: its timing beats chance {test}, but gains too little."
    return f"The winner is probably luck: its timing is no better than chance {test}."


def _measures(verdict: Mapping[str, Any], row: Mapping[str, Any]) -> list[str]:
    deflated, overfit = verdict["deflated_sharpe"], verdict["overfit_probability"]
    if deflated is None:
        return []
    sentences = [
        f"Its Sharpe ratio is {shown(row['sharpe'], '.2f')}, where always-long has "
        f"{shown(row['always_long_sharpe'], '.2f')}.",
        f"The deflated Sharpe ratio is {deflated:.2f}: "
        + (
            "the profit, the market's part included, is too large for chance."
            if deflated >= 1 - LEVEL
            else f"under {1 - LEVEL}, so chance could explain a Sharpe ratio this high."
        ),
    ]
    if overfit is not None:
        sentences.append(
            f"The probability of backtest overfitting is {overfit:.0%}: that is how often the "
            "best trial on half the history was below the median on the other half."
        )
    return sentences
