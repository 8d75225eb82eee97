"""What every speed comparison is made of."""

import timeit
from collections.abc import Callable, Sequence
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


def in_turns(functions: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Return each function's quickest call. They take turns, so that a slow spell hits them all."""
    times = [[best_of(function, 1) for function in functions] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]
