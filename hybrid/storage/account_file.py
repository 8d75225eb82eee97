"""The account's SQLite file. Nothing here imports a numerical library, so `status` is quick.

The table `account` has one row, rewritten by every change. All other tables only gain rows.
"""

import json
import os
import pickle
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from hybrid.errors import HybridError, StorageError
from hybrid.files import draft_beside
from hybrid.storage.sealed import Damaged, seal, unpickle, unseal
from hybrid.storage.versions import VERSION, TooNew, require_known, upgrade

APPLICATION_ID = int.from_bytes(b"HYBR")
LOCK_SECONDS = 60.0

Row: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Row]


@dataclass(frozen=True, slots=True)
class Snapshot:
    revision: int  # counts the changes
    state: dict[str, Any]  # plain data
    tables: dict[str, Table]  # empty unless asked for


class Overtaken(Exception):
    """Another run changed the account after this one read it."""


class AccountFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def status(self) -> dict[str, Any]:
        with self._transaction() as database:
            status: dict[str, Any] = json.loads(_Head.read(database).status)
            return status

    def read(self, *, tables: bool = False) -> Snapshot:
        with self._transaction() as database:
            head = _Head.read(database)
            sums: dict[str, int] = json.loads(head.checksums) if tables else {}
            found = {name: _read_table(database, name, checksum) for name, checksum in sums.items()}
            state = unpickle(unseal(head.state))
            upgrade(state, _pragma(database, "user_version"))
            return Snapshot(head.revision, state, found)

    def write(
        self, after: int, state: dict[str, Any], status: dict[str, Any], added: Mapping[str, Table]
    ) -> None:
        """Replace revision `after`, which is 0 for a new account, and add rows: all or nothing."""
        sealed = seal(pickle.dumps(state, protocol=4))
        with self._transaction(write=True) if after else self._creation() as database:
            head = _Head.read(database) if after else _Head(0, "", "{}", b"")
            if head.revision != after:
                raise Overtaken
            sums: dict[str, int] = json.loads(head.checksums)
            for name, table in added.items():
                sums[name] = _append(database, name, table, sums.get(name))
            text = json.dumps(status, allow_nan=False)
            _Head(after + 1, text, json.dumps(sums), sealed).write(database)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn whatever goes wrong with the file into a message."""
        try:
            yield
        except TooNew:
            raise StorageError(
                f"{self.path} was written by a newer hybrid. Upgrade to use it."
            ) from None
        except (Damaged, UnicodeDecodeError, sqlite3.DatabaseError, OSError) as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> HybridError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return HybridError(f"Another program keeps {self.path} locked. Close it and run again.")
        if isinstance(error, OSError) or code in _SYSTEM_FAULTS:
            cause = getattr(error, "strerror", None) or error
            return HybridError(
                f"Cannot use {self.path}: {cause}. Nothing was changed. "
                "Check the disk's free space and the permissions, then run again."
            )
        return StorageError(
            f"{self.path} is damaged or is not a hybrid account. "
            "Restore a copy, or name another file."
        )

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise StorageError(
                f"There is no account {self.path}. "
                "`hybrid daily --account FILE --model FILE` opens one."
            )
        # Even a reader must be able to write, to roll back what a killed run left half done.
        with self.explaining(), closing(_connect(self.path, "rw")) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if _pragma(database, "application_id") != APPLICATION_ID:
                raise Damaged("it is another program's")
            require_known(_pragma(database, "user_version"))
            if not write and _pragma(database, "quick_check(1)") != "ok":
                raise Damaged("its pages do not fit together")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _creation(self) -> Iterator[sqlite3.Connection]:
        """Build the file under another name, so that an account is either whole or absent."""
        with self.explaining(), draft_beside(self.path) as draft:
            with closing(_connect(draft, "rwc")) as database:
                database.execute("PRAGMA journal_mode = MEMORY")
                database.execute("BEGIN")
                database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                database.execute("CREATE TABLE account (revision, status, checksums, state, crc)")
                yield database
                database.execute("COMMIT")
            # SQLite would replay the journal of a deleted account into its namesake.
            journal = Path(f"{self.path}-journal")
            if journal.exists() and not self.path.exists():
                journal.unlink(missing_ok=True)
            _publish(draft, self.path)


_SYSTEM_FAULTS = (
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_NOMEM),
)


@dataclass(frozen=True, slots=True)
class _Head:
    revision: int
    status: str  # JSON: what `hybrid status` prints
    checksums: str  # JSON: of each table's rows
    state: bytes

    @classmethod
    def read(cls, database: sqlite3.Connection) -> "_Head":
        query = "SELECT revision, status, checksums, state, crc FROM account"
        for *values, crc in database.execute(query).fetchall():
            head = cls(*values)
            if isinstance(head.state, bytes) and head.crc() == crc:
                return head
        raise Damaged("the checksum does not match")

    def write(self, database: sqlite3.Connection) -> None:
        values = (self.revision, self.status, self.checksums, self.state, self.crc())
        database.execute("DELETE FROM account")
        database.execute("INSERT INTO account VALUES (?, ?, ?, ?, ?)", values)
        database.execute(f"PRAGMA user_version = {VERSION}")

    def crc(self) -> int:
        return zlib.crc32(self.state, _crc([(self.revision, self.status, self.checksums)], 0))


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, timeout=LOCK_SECONDS, isolation_level=None, uri=True)


def _pragma(database: sqlite3.Connection, name: str) -> Any:
    return database.execute(f"PRAGMA {name}").fetchall()[0][0]


def _publish(draft: Path, path: Path) -> None:
    """Give the draft its name, unless another run has just opened the account."""
    with suppress(OSError):  # the name is taken, or this file system has no hard links
        os.link(draft, path)
        return
    if os.path.lexists(path):
        raise Overtaken
    draft.rename(path)


def _append(database: sqlite3.Connection, name: str, table: Table, checksum: int | None) -> int:
    """Add the rows, and return the checksum carried on over them as SQLite returns them."""
    # Columns have no declared type, so that SQLite converts no value.
    columns = ", ".join(f'"{column}"' for column in table.columns)
    database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    (last,) = database.execute(f"SELECT coalesce(max(rowid), 0) FROM {name}").fetchone()
    places = ", ".join("?" * len(table.columns))
    database.executemany(f"INSERT INTO {name} ({columns}) VALUES ({places})", table.rows)
    query = f"SELECT * FROM {name} WHERE rowid > ? ORDER BY rowid"
    so_far = _crc([tuple(table.columns)], 0) if checksum is None else checksum
    return _crc(database.execute(query, (last,)), so_far)


def _read_table(database: sqlite3.Connection, name: str, checksum: int) -> Table:
    cursor = database.execute(f"SELECT * FROM {name} ORDER BY rowid")
    table = Table([column for column, *_ in cursor.description], cursor.fetchall())
    if _crc([tuple(table.columns), *table.rows], 0) != checksum:
        raise Damaged(f"the rows of {name} have changed")
    return table


def _crc(rows: Iterable[Row], checksum: int) -> int:
    for row in rows:
        checksum = zlib.crc32(ascii(row).encode(), checksum)
    return checksum
