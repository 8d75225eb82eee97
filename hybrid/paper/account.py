"""A paper account as Python users see it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import polars as pl

from hybrid.config import DateLike, as_date
from hybrid.errors import InputError
from hybrid.market.panel import to_day
from hybrid.market.sources import Sources
from hybrid.paper.book import UNDECIDED, Additions, Book
from hybrid.paper.booking import book_new_days
from hybrid.paper.changes import Editor
from hybrid.paper.record import run_of, stored_tables
from hybrid.paper.statement import describe_step
from hybrid.report.run import Run
from hybrid.report.summary import settlement_warnings
from hybrid.result import Result
from hybrid.storage.account_file import AccountFile, Overtaken, Snapshot
from hybrid.storage.model_file import StoredModel
from hybrid.storage.plain import to_plain
from hybrid.training import Model, as_model, refuse_seen_day

T = TypeVar("T")
ModelLike: TypeAlias = Model | str | PathLike[str]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, repr=False)
class Step:
    """What one run of the daily job did, and the account after it. Dates are YYYY-MM-DD."""

    status: dict[str, Any]  # as `Account.status` returns it
    booked: list[str]
    caught_up: list[str]  # the booked days that had been missed
    fills: list[dict[str, Any]]
    events: list[dict[str, Any]]
    waiting: dict[str, str]  # the symbols that hold up later days, and why
    notes: list[str]  # what the sources have changed about booked days

    def as_dict(self) -> dict[str, Any]:
        """Return what `hybrid daily --json` prints."""
        done = ("booked", "caught_up", "fills", "events", "waiting", "notes")
        return self.status | {name: getattr(self, name) for name in done}

    def __repr__(self) -> str:
        return describe_step(self.as_dict())


class Account:
    """A paper account's file. Every method reads it afresh, and changes it wholly or not at all."""

    def __init__(
        self,
        path: str | PathLike[str],
        model: ModelLike | None = None,
        start: DateLike | None = None,
    ) -> None:
        """Refer to an account. If there is none, its first change opens it from `model`."""
        self._file = AccountFile(Path(path))
        self._start = as_date(start, "start")
        self._model = self._model_if_needed(model)

    def step(
        self, bars: "Sources | None" = None, *, as_of: DateLike | None = None, offline: bool = False
    ) -> Step:
        """Book the new days in `bars`, or else in the account's sources, up to `as_of`."""
        day = as_date(as_of, "as_of")
        obstacles, book, added = self._update(
            lambda book, added: book_new_days(book, added, bars, day, offline=offline)
        )
        for warning in (*obstacles.warnings, *added.notes, *settlement_warnings(added.journal)):
            logger.warning("%s", warning)
        fills, events = (
            table.cast({pl.Date: pl.String}).to_dicts()
            for table in (added.journal.fills, added.journal.events)
        )
        booked = [str(day) for day in added.journal.equity["date"]]
        return Step(
            book.status(), booked, added.caught_up, fills, events, obstacles.waiting, added.notes
        )

    def status(self) -> dict[str, Any]:
        """Return `as_of`, `cash`, `equity`, `positions`, `orders` and more, as plain data."""
        return self._file.status()

    def result(self) -> Result:
        """Return the whole record, with the tables, verdict and files of a backtest."""
        return Result(self.record())

    def record(self) -> Run:
        """Return what `result` is made from, with its tables in polars."""
        snapshot = self._file.read(tables=True)
        return run_of(self._restored(snapshot), snapshot.tables)

    def add(self, sources: Sources, *, trade: bool = True, offline: bool = False) -> list[str]:
        """Follow more symbols. Like the other changes, this returns what it did, as sentences."""
        return self._edit(lambda editor: editor.add(sources, traded=trade), offline=offline)

    def remove(self, symbols: str | Iterable[str]) -> list[str]:
        """Sell symbols at their next open, and stop following them."""
        names = [symbols] if isinstance(symbols, str) else list(symbols)
        return self._edit(lambda editor: editor.remove(names))

    def deposit(self, cash: float) -> list[str]:
        """Pay cash into the strategy and both baselines, before the next open."""
        return self._edit(lambda editor: editor.deposit(cash))

    def set(
        self,
        symbol: str | None = None,
        *,
        rename: str | None = None,
        source: "Sources | None" = None,
        data_dir: str | PathLike[str] | None = None,
        model: ModelLike | None = None,
        offline: bool = False,
        **settings: Any,
    ) -> list[str]:
        """Change a symbol's name or source, all sources, the cache, the model or trading terms."""
        if symbol is None and rename is not None:
            raise InputError("Name the symbol to rename, as in `account set FB --rename META`.")
        if symbol is not None and rename is None and source is None:
            raise InputError(f"Say what to change about {symbol}: --rename or --source.")
        if not settings and all(given is None for given in (symbol, source, data_dir, model)):
            raise InputError("Nothing to change was named. See `hybrid account set --help`.")
        stored = None if model is None else as_model(model).stored

        def change(editor: Editor) -> None:
            if data_dir is not None:
                editor.set_data_dir(Path(data_dir))
            if symbol is not None and rename is not None:
                editor.rename(symbol, rename, source)
            elif symbol is not None and source is not None:
                editor.set_source(symbol, source)
            elif source is not None:
                editor.move(source)
            if settings:
                editor.change_settings(settings)
            if stored is not None:
                editor.swap_model(stored)

        notes = self._edit(change, offline=offline)
        self._model = None if stored is not None else self._model
        return notes

    def __repr__(self) -> str:
        return f"<hybrid account {self._file.path}>"

    def _model_if_needed(self, model: ModelLike | None) -> StoredModel | None:
        if model is None:
            return None
        if not isinstance(model, Model) and self._file.exists() and not Path(model).exists():
            logger.warning("There is no model %s. The account goes on with its own copy.", model)
            return None
        return as_model(model).stored

    def _edit(self, change: Callable[[Editor], None], *, offline: bool = False) -> list[str]:
        _, _, added = self._update(lambda book, added: change(Editor(book, added, offline)))
        return added.notes

    def _update(self, work: Callable[[Book, Additions], T]) -> tuple[T, Book, Additions]:
        """Do the work on the stored book and store the outcome, if it differs.

        No lock is held while prices load. If another run gets in first, the work is done again on
        what that run left, where it usually finds nothing to do.
        """
        while True:
            revision, before, book = self._read()
            added = Additions(book.engine.blank_journal())
            outcome = work(book, added)
            state = to_plain(book)
            if state != before or added.notes:
                tables = stored_tables(added, book.last_day)
                try:
                    self._file.write(revision, state, book.status(), tables)
                except Overtaken:
                    continue
            return outcome, book, added

    def _read(self) -> tuple[int, dict[str, Any], Book]:
        """Return the revision, and the book both as plain data and restored."""
        if self._model is not None and not self._file.exists():
            refuse_seen_day(self._model.learner, self._start, "model")
            start = UNDECIDED if self._start is None else to_day(self._start)
            return 0, {}, Book.new(self._model, start)
        snapshot = self._file.read()
        book = self._restored(snapshot)
        if self._model is not None and self._model.identity != book.model_identity:
            raise InputError(
                f"{self._file.path} runs on another model than the one given. Leave out --model, "
                "or swap it in with `hybrid account set --model FILE`."
            )
        return snapshot.revision, to_plain(book), book

    def _restored(self, snapshot: Snapshot) -> Book:
        with self._file.explaining():
            return Book.restored(snapshot.state)


def open_account(
    path: str | PathLike[str], model: ModelLike | None = None, *, start: DateLike | None = None
) -> Account:
    """Return the account in a file, after making it from `model` if there is none.

    A new account opens in cash at the close of `start`, or else on the day of its first step.
    Bars up to then only teach. An existing account refuses any model but its own.
    """
    account = Account(path, model, start)
    account._edit(lambda editor: None)
    return account
