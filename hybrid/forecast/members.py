"""What each member of the ensemble looks at, and for how long it remembers.

A member that sees every input drowns a weak signal in the noise of the rest. So each sees a few,
and the mix finds out which members are worth hearing.
"""

from dataclasses import dataclass
from itertools import cycle, islice

from hybrid.config import Settings


@dataclass(frozen=True, slots=True)
class Member:
    inputs: tuple[str, ...]
    gain: float  # the spread of its hidden weights: small keeps its response close to a line
    stiffness: float  # times the ridge
    forgetful: bool = False  # uses the short memory, to follow a signal that changes


def _line(*inputs: str) -> Member:
    return Member(inputs, gain=0.3, stiffness=1.0)


def _curve(*inputs: str) -> Member:
    return Member(inputs, gain=1.25, stiffness=0.25)


def _recent(*inputs: str) -> Member:
    return Member(inputs, gain=0.3, stiffness=0.4, forgetful=True)


_CLOSES = _curve("return_1", "return_2", "return_3", "return_4", "return_5")

# A smaller ensemble takes the first of these; a larger one goes round again with new weights.
_VARIED = (
    _line("lag_1", "lag_2", "lag_3", "lag_4", "lag_5"),
    _line("variance_1", "variance_week", "variance_quarter", "variance_year", "volume"),
    _curve("lag_1", "lag_2"),
    _recent("lag_1", "return_5", "return_21"),
    _line("gap", "intraday", "place_in_range"),
    _curve("quarter_echo", "year_echo", "recent_news"),
    _line("return_10", "return_21", "return_63", "return_252"),
    _line("market_1", "market_5", "market_variance"),
    _line("lag_1"),
    _line("return_5"),
    _recent("lag_1"),
    _recent("return_5"),
    _curve("lag_1"),
    _curve("lag_1", "return_5"),
    _curve("return_5"),
    _line("relative_21", "relative_252", "overnight_trend"),
    _line("return_3"),
    _line("return_10"),
    _line("return_21"),
    _recent("return_3"),
    _recent("return_10"),
    _recent("return_21"),
    _recent("lag_1", "lag_2", "lag_3", "lag_4", "lag_5"),
    _curve("lag_1", "lag_3"),
    _curve("lag_2", "lag_3"),
    _curve("lag_1", "return_21"),
    _curve("return_5", "return_21"),
    _curve("lag_1", "return_10"),
    _curve("lag_1", "volume"),
    _curve("variance_1", "volume"),
    _curve("level", "variance_year"),
    _curve("weekday"),
    _curve("lag_1", "variance_week"),
    _curve("lag_1", "lag_4"),
    _curve("lag_1", "lag_5"),
    _curve("lag_2", "lag_4"),
    _curve("lag_2", "lag_5"),
    _curve("lag_2", "return_5"),
    _curve("lag_2"),
    _recent("lag_1", "lag_2"),
    _curve("size_1", "return_5"),
    _curve("size_1", "lag_2"),
    _curve("size_2", "lag_1"),
    _curve("size_5", "lag_1"),
    _curve("variance_week", "return_5"),
    _line("lag_1", "lag_2"),
    _line("lag_2"),
    _line("return_3", "return_5", "return_10", "return_21"),
)


def choose_members(settings: Settings) -> list[Member]:
    """Return `settings.members` members, and two more for each of the user's own inputs."""
    pattern = _VARIED if settings.inputs == "varied" else (_CLOSES,)
    members = list(islice(cycle(pattern), settings.members))
    for name in settings.extra_inputs:
        members += [_line(extra_input(name)), _curve(extra_input(name), "lag_1")]
    return members


def extra_input(name: str) -> str:
    return f"extra {name}"
