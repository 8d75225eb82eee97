"""A sweep's finished trials, kept in SQLite so that none is lost or run twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybrid.config import Settings
from hybrid.errors import HybridError, StorageError
from hybrid.version import __version__


@dataclass(frozen=True, slots=True)
class Store:
    connection: sqlite3.Connection

    def get(self, key: str) -> dict[str, Any] | None:
        row = self.connection.execute("SELECT record FROM trials WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, record: dict[str, Any]) -> None:
        self.connection.execute("REPLACE INTO trials VALUES (?, ?)", [key, json.dumps(record)])


def trial_key(settings: Settings, data_hash: str, first_day: int) -> str:
    """Return a hash of everything that shapes a trial's result."""
    return hashlib.sha256(repr((__version__, settings, data_hash, first_day)).encode()).hexdigest()


@contextmanager
def open_store(folder: Path | None) -> Iterator[Store]:
    """Yield the store in `folder`, or one in memory. Each `put` is committed at once."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    path = folder / "trials.sqlite" if folder else ":memory:"
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS trials (key TEXT PRIMARY KEY, record)")
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise HybridError(f"Cannot keep the trials in {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise StorageError(f"{path} is damaged. Delete it, or choose another --out.") from error
