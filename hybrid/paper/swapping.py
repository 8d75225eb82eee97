"""Putting a retrained model in the place of an account's own."""

import copy
from dataclasses import replace

import numpy as np

from hybrid.errors import DataError, InputError
from hybrid.feed.following import follow
from hybrid.feed.restatement import compare
from hybrid.feed.seen import Seen, count_until
from hybrid.market.findings import Findings
from hybrid.market.panel import to_date
from hybrid.paper.book import OWN_SETTINGS, Book
from hybrid.storage.model_file import StoredModel


def swap_model(book: Book, model: StoredModel, *, offline: bool) -> None:
    """Keep the ledgers, the watchlist and the trading terms, and take the model's learning."""
    model = copy.deepcopy(model)
    old, new = book.engine.learner, model.learner
    if new.last_day > old.last_day:
        raise InputError(
            f"The model has learned up to {to_date(new.last_day)}, so it knows days that the "
            "account has yet to trade. "
            f"Run `hybrid daily` first, or train with --end {to_date(old.last_day)}."
        )
    own = {name: getattr(old.settings, name) for name in OWN_SETTINGS}
    if set(new.symbols) - set(book.active()):
        own["trade"] = tuple(book.traded())
    new.settings = replace(new.settings, **own)
    _teach_missed_days(book, model, offline=offline)
    _take_booked_units(book, model)

    new.symbols = tuple(dict.fromkeys([*new.symbols, *old.symbols]))
    new.forecaster.features.catch_up(new.unseen([]))  # makes room for the symbols just named
    numbers = np.array([new.symbols.index(symbol) for symbol in old.symbols])
    for ledger in book.engine.ledgers:
        ledger.renumber(numbers)
    book.engine.learner, book.model_identity = new, model.identity
    book.leaks = tuple(dict.fromkeys([*book.leaks, *model.leaks]))


def _teach_missed_days(book: Book, model: StoredModel, *, offline: bool) -> None:
    """Show the model the account's symbols that it lacks, and the bars up to the last day done."""
    learner, watchlist, active = model.learner, model.watchlist, book.active()
    if learner.last_day == book.last_day and watchlist.seen.keys() >= set(active):
        return
    loaded = book.watchlist.load(None, learner.settings, to_date(book.last_day), offline=offline)
    for symbol, arrival in book.arrivals(loaded, active).items():
        if symbol not in watchlist.seen and count_until(arrival.bars, learner.last_day):
            learner.introduce(arrival.bars)
            watchlist.seen[symbol] = Seen.of(arrival.bars, arrival.quotes, learner.last_day)
    reading = watchlist.read(loaded, learner.settings, learner.last_day, whole=True)
    arrivals = {name: reading.arrivals[name] for name in active if name in reading.arrivals}
    learner.study(follow(learner, watchlist, arrivals, book.last_day).panel)


def _take_booked_units(book: Book, model: StoredModel) -> None:
    """Undo in the model any restatement that the account has yet to meet."""
    for symbol in book.active():
        booked, learned = book.watchlist.seen[symbol], model.watchlist.seen[symbol]
        change = compare(learned.bars, booked.bars, Findings(symbol))
        if change.other_security or learned.last_day < booked.last_day:
            raise DataError(
                f"The model learned {symbol} from other prices than the account's. "
                "Train it on the account's sources."
            )
        model.learner.rescale(model.learner.symbols.index(symbol), change.unit, change.volume_unit)
