"""Skill or luck: where the return came from, and whether the trader's part can be believed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hybrid.report.leaks import names_leaky_input
from hybrid.report.outcomes import Outcomes
from hybrid.report.performance import Line
from hybrid.report.statistics import ratio
from hybrid.report.timing import FEWEST_DAYS, Timing
from hybrid.report.wording import counted, shown, shown_p, shown_share

LEVEL = 0.05  # how often luck may pass for skill
LEAST_GAIN = 0.001  # of equity a year; a real effect that is smaller is no edge
_MANY_STALE_OPENS = 0.25  # of all opens
_RUIN = -0.9999  # yearly growth
_UNSEEN = 0.0005  # yearly growth that rounds to 0.0%


def judge(
    lines: Mapping[str, Line],
    timing: Timing,
    cost_bps: float,
    leaks: Sequence[str],
    outcomes: Outcomes,
) -> dict[str, Any]:
    """Return the verdict of summary.json. The parts of `growth` add up to the strategy's."""
    strategy, always_long = lines["strategy"], lines["always_long"]
    untimed = always_long.scaled(timing.exposure)
    lead = _lead(strategy, always_long, untimed)
    margin = lead - LEAST_GAIN * strategy.years
    beats_luck = timing.p_value is not None and timing.p_value <= LEVEL
    verdict: dict[str, Any] = {
        "edge": beats_luck and margin > 0 and not any(map(names_leaky_input, leaks)),
        "p_value": timing.p_value,
        "t_statistic": None if timing.p_value is None else timing.score,
        "growth": _parts([lines["benchmark"], always_long, untimed, strategy]),
        "break_even_cost_bps": _break_even(margin, timing.turnover, cost_bps),
        "likely_leak": bool(leaks),
    }
    headline, reason = _finding(verdict, timing, beats_luck=beats_luck, pays=lead > 0)
    if verdict["edge"] and (stale_opens := outcomes.stale_open_share()) > _MANY_STALE_OPENS:
        reason += (
            f" But {stale_opens:.0%} of the opens repeat the close before, as an index's do. "
            "Unless that price can really be traded, the edge is not real."
        )
    if leaks:
        headline, reason = "Too good to be true", " ".join(leaks)
    text = f"{headline}. {reason} {_sources(verdict['growth'])}".strip()
    return verdict | {"headline": headline, "text": text}


def _parts(steps: Sequence[Line]) -> dict[str, float] | None:
    """Return the yearly growth that each line adds to the one before."""
    rates = [rate for line in steps if (rate := line.cagr) is not None]
    names = ("market", "sizing", "time_out", "timing")
    if not rates or min(rates) < _RUIN:  # all ruins look alike, so nothing splits one
        return None
    return dict(zip(names, np.diff([0, *rates]).tolist(), strict=True))


def _lead(strategy: Line, always_long: Line, untimed: Line) -> float:
    """Return the share of equity by which timing put the strategy ahead over the whole run.

    It must outgrow its own exposure held steadily, and beat always-long on growth or on Sharpe.
    """
    if len(strategy.returns) < 2:
        return 0.0
    same_risk = ratio(strategy.excess.std(), always_long.excess.std()) or 0.0
    on_sharpe = float((strategy.excess - same_risk * always_long.excess).sum())
    on_growth = strategy.log_growth - always_long.log_growth
    return min(strategy.log_growth - untimed.log_growth, max(on_growth, on_sharpe))


def _break_even(margin: float, turnover: float, cost_bps: float) -> float | None:
    """Return the cost per fill that would eat the margin, or None if even free fills leave none."""
    room = ratio(10_000 * margin, turnover)
    return cost_bps + room if room is not None and cost_bps + room > 0 else None


def _finding(
    verdict: Mapping[str, Any], timing: Timing, *, beats_luck: bool, pays: bool
) -> tuple[str, str]:
    if timing.p_value is None:
        return "Too early to tell", (
            f"Telling skill from luck takes at least {FEWEST_DAYS} days of results, "
            f"and this record has {timing.days}."
        )
    if timing.sell_share == 0:
        return "No edge", "The trader held throughout, so there is no timing to test."
    if timing.changes == 0:
        return "No edge", "The trader never changed sides, so there is no timing to test."
    p_value = shown_p(timing.p_value)
    if not beats_luck:
        held = shown_share(1 - (timing.sell_share or 0))
        return "No edge", (
            f"The trader was long {held} of the time and changed sides "
            f"{counted(timing.changes, 'time')}, with timing that luck could match ({p_value})."
        )
    if not pays:
        return "No edge after costs", (
            f"The trader's timing beat luck ({p_value}), but did not pay for its fills and for "
            "the time not spent long."
        )
    if not verdict["edge"]:
        return "No edge", (
            f"The trader's timing beat luck ({p_value}), but put it ahead by less than "
            f"{LEAST_GAIN:.1%} a year, which is too little to count."
        )
    return "An edge", (
        f"The trader's timing beat luck ({p_value}), and the edge would vanish at a cost of about "
        f"{shown(verdict['break_even_cost_bps'], ',.0f')} basis points a fill."
    )


def _sources(growth: Mapping[str, float] | None) -> str:
    if growth is None:
        return ""
    time_out = f"time not spent long {_effect(growth['time_out'])}, "
    return (
        f"The market gave {shown(growth['market'], '.1%')} a year, "
        f"sizing {_effect(growth['sizing'])}, "
        f"{time_out if abs(growth['time_out']) >= _UNSEEN else ''}"
        f"and timing {_effect(growth['timing'])} after costs."
    )


def _effect(change: float) -> str:
    if abs(change) < _UNSEEN:
        return "added next to nothing" if abs(change) > 1e-12 else "added nothing"
    return f"{'added' if change > 0 else 'took away'} {abs(change):.1%}"
