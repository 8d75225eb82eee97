"""What every speed comparison is made of."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours_seconds: float
    peer_seconds: float
    note: str = ""


def best_of(function: Callable[[], object], repeats: int) -> float:
    """Return the seconds of the quickest call: other load and first-call costs only add time."""
    return min(timeit.repeat(function, number=1, repeat=repeats))
