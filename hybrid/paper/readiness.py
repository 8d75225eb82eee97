"""Which days can be booked without ever having to be taken back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from hybrid.feed.seen import count_until
from hybrid.feed.watchlist import Arrival, Reading, Watchlist
from hybrid.market.exchanges import was_shut
from hybrid.market.findings import silence_warning
from hybrid.market.panel import to_date

PATIENCE = 5  # bars that the others must be ahead before a silent symbol counts as absent
_YEAR = 252  # bars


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
    for symbol in sorted(ends.keys() & set(optional)):
        if sum(day > ends[symbol] for day in days) >= PATIENCE:  # so it cannot be sold
            reading.warnings.append(silence_warning(symbol, to_date(ends[symbol])))
    return readiness


def _is_shut(arrival: Arrival | None, day: int) -> bool:
    """Tell from the exchange's calendar. With none, a symbol's past shows if it has weekends."""
    if arrival is None:
        return False
    if arrival.bars.calendar:
        return was_shut(arrival.bars.calendar, to_date(day))
    recent, weekday = arrival.bars.days[-_YEAR:], to_date(day).weekday()
    that_weekday = [weekday == other for other in range(7)]
    return (
        weekday >= 5 and len(recent) >= _YEAR / 4 and not np.is_busday(recent, that_weekday).any()
    )


def _first_hold(
    symbol: str, end: int, days: list[int], reading: Reading, last_day: int
) -> tuple[int, str] | None:
    """Return the first day that must wait for the symbol, whose bars run to `end`, and why."""
    arrival, failure = reading.arrivals.get(symbol), reading.failures.get(symbol)
    missing = (day for day in days if day > end and not _is_shut(arrival, day))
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
