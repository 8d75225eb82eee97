"""A symbol's last bars as they were learned, to hold against what its source says later."""

from dataclasses import dataclass, replace

import numpy as np

from hybrid.compiled import Records, record_type
from hybrid.market.bars import Bars
from hybrid.market.findings import Findings
from hybrid.market.quotes import NUMBER_FIELDS, Quotes
from hybrid.market.rows import one_row_a_day

KEPT_BARS = 66  # a quarter

_BAR_FIELDS = ("open", "close", "volume", "dividend", "split")
_BAR = record_type(("day", "i8"), *((name, "f8") for name in _BAR_FIELDS))
_QUOTE = record_type(("day", "i8"), *((name, "f8") for name in NUMBER_FIELDS))


@dataclass(frozen=True, slots=True)
class Seen:
    bars: Records  # `dividend` is what has been paid
    quotes: Records  # the source's own rows, from which it made those bars
    source: str  # an absolute path or a Yahoo symbol; empty for a DataFrame

    @classmethod
    def nothing(cls) -> "Seen":
        return cls(np.zeros(0, _BAR), np.zeros(0, _QUOTE), "")

    @classmethod
    def of(cls, bars: Bars, quotes: Quotes, until: int) -> "Seen":
        """Keep the last bars up to the day `until`, of which there must be one."""
        stop = count_until(bars, until)
        kept = bar_records(bars, max(stop - KEPT_BARS, 0), stop)
        days = quotes.days.astype(np.int64)
        quotes = _in_order(quotes.take((kept["day"][0] <= days) & (days <= kept["day"][-1])))
        rows = np.zeros(len(quotes), _QUOTE)
        rows["day"] = quotes.days.astype(np.int64)
        for name in NUMBER_FIELDS:
            rows[name] = getattr(quotes, name)
        return cls(kept, rows, bars.source or "")

    @property
    def last_day(self) -> int:
        return int(self.bars["day"][-1])

    def lead_into(self, quotes: Quotes) -> Quotes:
        """Return the quotes, after the kept rows that are older than all of them.

        Dividends, splits and errors are judged from the rows before. A source that returns only
        its last few rows would otherwise get other verdicts than its whole history does.
        """
        if not len(quotes) or quotes.days.min().astype(np.int64) <= self.quotes["day"][0]:
            return quotes
        quotes = _in_order(quotes)
        older = self.quotes[self.quotes["day"] < quotes.days[0].astype(np.int64)]
        price, adjustment = self._change_of_unit(quotes)
        factors = {"adj_close": adjustment, "volume": 1 / price, "split": 1.0}
        columns = {
            name: np.append(older[name] * factors.get(name, price), getattr(quotes, name))
            for name in NUMBER_FIELDS
        }
        unknown = np.full(len(older), np.nan)
        extra = {name: np.append(unknown, values) for name, values in quotes.extra.items()}
        days = np.append(older["day"].astype("M8[D]"), quotes.days)
        return replace(quotes, days=days, extra=extra, **columns)  # type: ignore[arg-type]

    def _change_of_unit(self, quotes: Quotes) -> tuple[float, float]:
        """Return the factors that put the kept prices and Adj Close in the units of `quotes`."""
        priced = self.quotes[self.quotes["close"] > 0]
        days = np.where(np.isfinite(quotes.close) & (quotes.close > 0), quotes.days.astype(int), -1)
        _, old, new = np.intersect1d(priced["day"], days, return_indices=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            if len(old):
                kept, row = priced[old[0]], new[0]
                return quotes.close[row] / kept["close"], quotes.adj_close[row] / kept["adj_close"]
            last = priced[-1]
            step = quotes.adj_close[0] / quotes.close[0] / (last["adj_close"] / last["close"])
        # Rows that come one at a time cannot show a dividend by restating the Adj Close before.
        unrestated = quotes.dividend[0] > 0 and abs(step - 1) < 1e-6
        return 1.0, 1 - quotes.dividend[0] / last["close"] if unrestated else 1.0


def count_until(bars: Bars, day: int) -> int:
    """Return how many bars there are up to and including the day."""
    return int(np.searchsorted(bars.days, np.datetime64(day, "D"), side="right"))


def bar_records(bars: Bars, first: int, stop: int) -> Records:
    records = np.zeros(stop - first, _BAR)
    records["day"] = bars.days[first:stop].astype(np.int64)
    for name in _BAR_FIELDS:
        records[name] = getattr(bars, name)[first:stop]
    return records


def _in_order(quotes: Quotes) -> Quotes:
    return one_row_a_day(quotes, Findings(quotes.symbol))
