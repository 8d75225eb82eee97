"""Warnings about a symbol's prices, each with the symbol and the first and last date."""

from dataclasses import dataclass, field
from datetime import date

from hybrid.market.quotes import Days


@dataclass(slots=True)
class Findings:
    symbol: str
    sentences: list[str] = field(default_factory=list)

    def add(self, days: Days, problem: str, remedy: str) -> None:
        """Record the problem if there is any day that has it."""
        if len(days):
            self.sentences.append(f"{self.symbol}: {problem} {span(days)}; {remedy}.")


def silence_warning(symbol: str, last: date) -> str:
    return (
        f"{symbol}: it has no bar since {last}, though others go on; a holding keeps that close "
        "until it is settled, which hides any move since. If its prices are stale, refresh them."
    )


def span(days: Days) -> str:
    """Describe days that are in order."""
    if days[0] == days[-1]:
        return f"on {days[0]}"
    return f"on {len(days):,} days from {days[0]} to {days[-1]}"
