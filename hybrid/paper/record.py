"""The track record: a run's additions as stored rows, and all of those rows as a report's input."""

from collections.abc import Mapping

import polars as pl

from hybrid.errors import InputError
from hybrid.journal import Journal
from hybrid.market.panel import to_date
from hybrid.paper.book import Additions, Book
from hybrid.report.run import Run
from hybrid.report.wording import counted
from hybrid.storage.account_file import Table


def stored_tables(added: Additions, last_day: int) -> dict[str, Table]:
    tables = {
        name: Table(table.columns, table.cast({pl.Date: pl.String}).rows())
        for name, table in added.journal.tables().items()
    }
    today = str(to_date(last_day))
    return tables | {
        "caught_up": Table(["date"], [(day,) for day in added.caught_up]),
        "notes": Table(["date", "text"], [(today, note) for note in added.notes]),
    }


def run_of(book: Book, tables: Mapping[str, Table]) -> Run:
    blanks = book.engine.blank_journal().tables()
    journal = Journal(**{name: _frame(tables[name], blank) for name, blank in blanks.items()})
    if journal.equity.is_empty():
        raise InputError("The account has booked no day yet. Run `hybrid daily` after a close.")
    notes = [f"{day}: {text}" for day, text in tables["notes"].rows]
    if late := tables["caught_up"].rows:
        notes.append(
            f"{counted(len(late), 'day')} from {late[0][0]} to {late[-1][0]} had to be caught up."
        )
    return Run.of(
        book.engine,
        journal,
        warnings=(*book.leaks, *book.warnings, *notes),
        sources=book.watchlist.addresses(),
        start=to_date(book.start),
        data_hash="",  # no one reading of the prices made this record
    )


def _frame(table: Table, blank: pl.DataFrame) -> pl.DataFrame:
    stored = blank.cast({pl.Date: pl.String}).select(table.columns).schema
    frame = pl.DataFrame(table.rows, schema=stored, orient="row")
    # SQLite stores NaN as NULL.
    return frame.with_columns(
        pl.col("date").str.to_date("%Y-%m-%d"),
        pl.col(pl.Float32, pl.Float64).fill_null(float("nan")),
    )
