"""A SQLite file that only caches what git holds, and so can always be thrown away."""

import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class Cache:
    def __init__(self, path: Path, schema: str) -> None:
        self._path = path
        self._schema = schema + "CREATE TABLE IF NOT EXISTS cursor (at TEXT);"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            try:
                return self._run(work, str(self._path))
            except sqlite3.DatabaseError as error:
                # Damaged, locked or on a full disk: carry on from memory.
                if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    for file in self._path.parent.glob(f"{self._path.name}*"):
                        file.unlink(missing_ok=True)
                self._connection = None
                return self._run(work, ":memory:")

    def _run(self, work: Callable[[sqlite3.Connection], T], location: str) -> T:
        if self._connection is None:
            self._connection = sqlite3.connect(location, timeout=60, check_same_thread=False)
            self._connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;" + self._schema
            )
        with self._connection:
            return work(self._connection)


def read_cursor(database: sqlite3.Connection) -> str | None:
    row = database.execute("SELECT at FROM cursor").fetchone()
    return row[0] if row else None


def write_cursor(database: sqlite3.Connection, at: str | None) -> None:
    database.execute("DELETE FROM cursor")
    database.execute("INSERT INTO cursor VALUES (?)", (at,))
