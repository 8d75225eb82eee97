"""One symbol's rows as its source states them, before any check."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Days: TypeAlias = NDArray[np.datetime64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[Any]  # a mask, or positions

NUMBER_FIELDS = ("open", "high", "low", "close", "adj_close", "volume", "dividend", "split")


@dataclass(frozen=True, slots=True)
class Quotes:
    """Rows in the source's order. A number is NaN where empty and infinite where unreadable."""

    symbol: str
    days: Days
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    adj_close: Floats
    volume: Floats
    dividend: Floats
    split: Floats
    extra: dict[str, Floats] = field(default_factory=dict)
    currency: str | None = None
    exchange: str | None = None
    source: str | None = None
    notes: tuple[str, ...] = ()  # what the user should know about how the source was read

    def __len__(self) -> int:
        return len(self.days)

    def take(self, rows: Rows) -> "Quotes":
        if rows.dtype == bool and rows.all():
            return self
        picked = {name: getattr(self, name)[rows] for name in ("days", *NUMBER_FIELDS)}
        extra = {name: values[rows] for name, values in self.extra.items()}
        return replace(self, extra=extra, **picked)


def day_before(values: Floats) -> Floats:
    """Return the value of the row before each. The first row stands in for its own."""
    return np.concatenate((values[:1], values[:-1]))
