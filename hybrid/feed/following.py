"""The bars that a learner has not seen yet, joined on to those that it has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hybrid.feed.restatement import EX_DATE_SLIP, LateAction, Restatement
from hybrid.feed.seen import Seen, count_until
from hybrid.feed.watchlist import Arrival, Watchlist
from hybrid.market.bars import Bars
from hybrid.market.findings import Findings
from hybrid.market.panel import Panel, to_date
from hybrid.model import Learner


@dataclass(frozen=True, slots=True)
class News:
    panel: Panel
    late: dict[str, list[LateAction]]
    notes: list[str]


def follow(
    learner: Learner, watchlist: Watchlist, arrivals: Mapping[str, Arrival], until: int
) -> News:
    """Return the new bars up to the day `until`, and count them as seen. Observe them next.

    A restated past becomes a split on the symbol's first new bar. The learner and the ledgers then
    follow it as they do any split, and exactly once: in the step that books that bar.
    """
    last_day, histories, late, notes = learner.last_day, [], {}, []
    for symbol, arrival in arrivals.items():
        bars = arrival.bars
        first = count_until(bars, last_day)
        if first >= count_until(bars, until):
            continue
        latest, findings = Seen.of(bars, arrival.quotes, until), Findings(symbol)
        if (seen := watchlist.seen.get(symbol)) is None:
            notes.append(f"{symbol} joins the watchlist with its first bar, {bars.days[0]}.")
        else:
            change = arrival.compared_with(seen, last_day, findings)
            bars, late[symbol] = _joined(bars, first, change), change.late
            # The split will rescale past volumes as it does prices, which the source may not have.
            learner.rescale(learner.symbols.index(symbol), 1.0, change.volume_unit / change.unit)
            for day, credit in change.credits.items():
                latest.bars["dividend"][latest.bars["day"] == day] += credit
            notes += findings.sentences + _gap(symbol, seen.last_day, arrival.first_day)
        watchlist.seen[symbol] = latest
        histories.append(bars)
    return News(learner.unseen(histories).split_after(until)[0], late, notes)


def _joined(bars: Bars, first: int, change: Restatement) -> Bars:
    split, dividend = bars.split.copy(), bars.dividend.copy()
    split[first] *= change.unit
    # A dividend that the source has moved from a booked day to a new one is not paid again.
    for row in first + np.flatnonzero(dividend[first : first + EX_DATE_SLIP])[:1]:
        credit = change.recent_credit / bars.split[first : row + 1].prod()
        dividend[row] = max(dividend[row] - credit, 0)
    return replace(bars, split=split, dividend=dividend)


def _gap(symbol: str, last_seen: int, first_given: int) -> list[str]:
    """Say so if the source begins so late that bars may have been lost. One may be a holiday."""
    if np.busday_count(to_date(last_seen + 1), to_date(first_given)) <= 1:
        return []
    return [
        f"{symbol}: the source begins on {to_date(first_given)}, but the last bar seen was "
        f"{to_date(last_seen)}; the days between count as days without a bar."
    ]
