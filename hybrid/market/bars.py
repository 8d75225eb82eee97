"""One symbol's checked daily bars: what every source is turned into."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Bars:
    """Daily bars that are safe to learn from and fill at. All arrays have one entry per bar.

    A bar's values depend only on the source's rows up to that bar's day. Holding one share from
    one close to the next returns `split * (close + dividend) / previous close - 1`.
    """

    symbol: str
    days: NDArray[np.datetime64]  # datetime64[D], the exchange's own date, strictly rising
    open: NDArray[np.float64]  # the fill price: positive, and the close where there is no open
    high: NDArray[np.float64]  # NaN where unknown
    low: NDArray[np.float64]  # NaN where unknown
    close: NDArray[np.float64]  # positive
    volume: NDArray[np.float64]  # NaN where unknown
    dividend: NDArray[np.float64]  # cash per share going ex that day, after that day's split
    split: NDArray[np.float64]  # new shares per old one where prices change unit that day, else 1
    extra: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # NaN where unknown
    currency: str | None = None  # only where the source states it
    warnings: tuple[str, ...] = ()  # sentences that name the symbol and the dates
    source: str | None = None  # an absolute path or a Yahoo symbol; None for a DataFrame
    calendar: str | None = None  # the exchange's name in exchange_calendars, where known
    ends_in_doubt: bool = False  # the last bar looks like an unrecorded split or a unit error

    def __len__(self) -> int:
        return len(self.days)
