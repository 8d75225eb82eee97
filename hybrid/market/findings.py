"""Warnings about a symbol's prices, each with the symbol and the first and last date."""

from dataclasses import dataclass, field

from hybrid.market.quotes import Days


@dataclass(slots=True)
class Findings:
    symbol: str
    sentences: list[str] = field(default_factory=list)

    def add(self, days: Days, problem: str, remedy: str) -> None:
        """Record the problem if there is any day that has it."""
        if len(days):
            self.sentences.append(f"{self.symbol}: {problem} {span(days)}; {remedy}.")


def span(days: Days) -> str:
    """Describe days that are in order."""
    if days[0] == days[-1]:
        return f"on {days[0]}"
    return f"on {len(days):,} days from {days[0]} to {days[-1]}"
