"""Which days can be booked without ever having to be taken back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from hybrid.feed.seen import count_until
from hybrid.feed.watchlist import Reading, Watchlist
from hybrid.market.exchanges import was_shut
from hybrid.market.findings import silence_warning
from hybrid.market.panel import to_date

PATIENCE = 5  # bars that the others must be ahead before a silent symbol counts as absent


@dataclass(slots=True)
class Readiness:
    until: int  # the last day that is safe to book
    waiting: dict[str, str] = field(default_factory=dict)  # why a symbol holds up the later days


def find_readiness(
    watchlist: Watchlist, reading: Reading, last_day: int, optional: Collection[str]
) -> Readiness:
    """Return how far to book after `last_day`. The `optional` symbols are never waited for."""
    ends = {symbol: seen.last_day for symbol, seen in watchlist.seen.items()}
    recent = [np.zeros(0, np.int64)]
    for symbol, arrival in reading.arrivals.items():
        seen_until = ends.get(symbol, last_day)
        ends[symbol] = max(seen_until, arrival.last_day)
        if symbol not in optional:
            # A symbol's silence may have begun some days before the last one done.
            first = max(count_until(arrival.bars, last_day) - 2 * PATIENCE, 0)
            recent.append(arrival.bars.days[first:].astype(np.int64))
    days: list[int] = np.unique(np.concatenate(recent)).tolist()

    readiness = Readiness(max([last_day, *days]))
    for symbol in sorted(ends.keys() - set(optional)):
        if hold := _first_hold(symbol, ends[symbol], days, reading, last_day):
            day, readiness.waiting[symbol] = hold
            readiness.until = max(min(readiness.until, day - 1), last_day)
    return readiness


def _first_hold(
    symbol: str, end: int, days: list[int], reading: Reading, last_day: int
) -> tuple[int, str] | None:
    """Return the first day that must wait for the symbol, whose bars run to `end`, and why."""
    arrival, failure = reading.arrivals.get(symbol), reading.failures.get(symbol)
    calendar = arrival.bars.calendar if arrival else None
    missing = (day for day in days if day > end and not was_shut(calendar, to_date(day)))
    lag = list(islice(missing, PATIENCE))
    in_doubt = arrival is not None and arrival.bars.ends_in_doubt and end > last_day
    if failure is not None:
        cause = str(failure).partition("\n")[0].removesuffix(".")
        return (end if in_doubt else min(lag, default=max([end, *days]) + 1)), cause
    if len(lag) == PATIENCE:
        reading.warnings.append(silence_warning(symbol, to_date(end)))
        return None
    if in_doubt:
        return end, (
            f"its bar of {to_date(end)} looks like an unrecorded split or a unit error, "
            "and waits for a correction or the next bar"
        )
    unbooked = [day for day in lag if day > last_day]
    return (unbooked[0], f"it has no bar for {to_date(unbooked[0])} yet") if unbooked else None
