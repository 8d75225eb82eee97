"""The daily job's work: from what the sources hold now to days in the book."""

from dataclasses import dataclass
from datetime import date

from hybrid.errors import InputError
from hybrid.feed.following import follow
from hybrid.feed.seen import count_until
from hybrid.feed.watchlist import Arrival, Reading
from hybrid.market.exchanges import LONGEST_BREAK
from hybrid.market.panel import to_date, to_day
from hybrid.market.sources import Sources
from hybrid.paper.book import UNDECIDED, Additions, Book
from hybrid.paper.readiness import find_readiness
from hybrid.training import refuse_seen_day


@dataclass(frozen=True, slots=True)
class Obstacles:
    waiting: dict[str, str]  # why each of these symbols holds up later days
    warnings: list[str]  # about the prices


def book_new_days(
    book: Book, added: Additions, bars: "Sources | None", as_of: date | None, *, offline: bool
) -> Obstacles:
    """Book every day up to `as_of` for which all symbols have been heard from."""
    learner, watchlist, last_day = book.engine.learner, book.watchlist, book.last_day
    refuse_seen_day(learner, as_of, "account" if book.opened else "model")
    loaded = watchlist.load(bars, learner.settings, as_of, offline=offline)
    reading = watchlist.read(loaded, learner.settings, last_day, whole=bars is None)
    _pass_over_doubtful_exits(book, reading)
    readiness = find_readiness(watchlist, reading, last_day, optional=watchlist.dropped)

    if book.start == UNDECIDED and as_of is not None:
        if as_of > max(date.today(), to_date(readiness.until)) + LONGEST_BREAK:
            raise InputError(f"No account can open on {as_of}, in the future. Check the date.")
        book.start = to_day(as_of)
    if not book.opened:
        # After a failed download, the newest day is not known, and so neither is the start.
        known = not reading.failures.keys() & readiness.waiting.keys()
        _open(book, added, reading.arrivals, readiness.until, may_choose_start=known)
    while book.opened and (stop := _next_stop(book, reading.arrivals, readiness.until)):
        _trade(book, added, reading.arrivals, stop)
    if book.last_day > last_day:
        book.warnings = tuple(reading.warnings)
    added.caught_up = [str(day) for day in added.journal.equity["date"][:-1]]
    return Obstacles(readiness.waiting, reading.warnings)


def _open(
    book: Book,
    added: Additions,
    arrivals: dict[str, Arrival],
    until: int,
    *,
    may_choose_start: bool,
) -> None:
    """Teach up to the start, and open in cash at its close if it has been reached."""
    learner = book.engine.learner
    news = follow(learner, book.watchlist, arrivals, min(until, book.start))
    learner.study(news.panel)
    if book.start == UNDECIDED and may_choose_start:
        latest = learner.latest.bars
        book.start = int(latest["day"][learner.traded()[latest["symbol"]]].max(initial=0))
    if until >= book.start:
        added.extend(book.engine.open(book.start))
        book.opened = True


def _next_stop(book: Book, arrivals: dict[str, Arrival], until: int) -> int | None:
    """Return the last day of the next step, or None if no bar is left.

    A step ends with the sale of a symbol that is no longer traded. Its later bars then stay out of
    the ledgers, whether the days are booked one by one or caught up.
    """
    next_days = {}
    for symbol, arrival in arrivals.items():
        first = count_until(arrival.bars, book.last_day)
        if first < count_until(arrival.bars, until):
            next_days[symbol] = int(arrival.bars.days[first].astype(int))
    sales = [next_days[symbol] for symbol in book.leaving() if symbol in next_days]
    return min(sales, default=until) if next_days else None


def _trade(book: Book, added: Additions, arrivals: dict[str, Arrival], stop: int) -> None:
    engine = book.engine
    news = follow(engine.learner, book.watchlist, arrivals, stop)
    for symbol, actions in news.late.items():
        for late in actions:
            for ledger in engine.ledgers:
                number = engine.learner.symbols.index(symbol)
                ledger.make_good(number, late.day, late.close_before, late.dividend, late.split)
    added.extend(engine.step(news.panel))
    added.notes += news.notes
    book.forget_sold()
    for symbol in set(book.watchlist.dropped) - book.watchlist.seen.keys():
        arrivals.pop(symbol, None)


def _pass_over_doubtful_exits(book: Book, reading: Reading) -> None:
    """Keep a removed symbol, which is never waited for, from being sold at a bar in doubt."""
    for symbol in reading.arrivals.keys() & set(book.watchlist.dropped):
        bars = reading.arrivals[symbol].bars
        if bars.ends_in_doubt and count_until(bars, book.last_day) == len(bars) - 1:
            del reading.arrivals[symbol]
