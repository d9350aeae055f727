"""A SQLite file that only caches what git stores, and so can always be thrown away."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from a2a_tui.bus.indexes.long_loops import raise_if_stopped

T = TypeVar("T")
PATIENCE_SECONDS = 60
_SETTINGS = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
"""With less, a power cut may damage the file in ways that no query reports."""


class Cache:
    def __init__(self, path: Path, schema: str) -> None:
        self._path = path
        self._schema = schema + "CREATE TABLE IF NOT EXISTS cursor (at TEXT);"
        self._schema += "CREATE TABLE IF NOT EXISTS opened_with (version TEXT PRIMARY KEY);"
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        while not self._lock.acquire(timeout=0.1):
            raise_if_stopped()
        try:
            return self._run(work, str(self._path))
        except sqlite3.DatabaseError as error:
            # Damaged, locked or on a full disk: carry on from memory.
            if _is_damage(error):
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink(missing_ok=True)
            self._connection = None
            return self._run(work, ":memory:")
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _run(self, work: Callable[[sqlite3.Connection], T], location: str) -> T:
        if self._connection is None:
            self._connection = sqlite3.connect(
                location, timeout=PATIENCE_SECONDS, check_same_thread=False
            )
            self._connection.executescript(_SETTINGS + self._schema)
        with self._connection:
            return work(self._connection)


def read_cursor(database: sqlite3.Connection) -> str | None:
    row = database.execute("SELECT at FROM cursor").fetchone()
    return row[0] if row else None


def write_cursor(database: sqlite3.Connection, at: str | None) -> None:
    database.execute("DELETE FROM cursor")
    database.execute("INSERT INTO cursor VALUES (?)", (at,))


def note_keys(database: sqlite3.Connection, versions: Iterable[str]) -> None:
    """Record with which keys, by their `Sealing.version`, sealed tasks were read into the cache."""
    database.executemany("INSERT OR IGNORE INTO opened_with VALUES (?)", zip(versions))


def noted_keys(database: sqlite3.Connection) -> set[str]:
    return {version for (version,) in database.execute("SELECT version FROM opened_with")}


def start_anew(database: sqlite3.Connection, table: str) -> None:
    for name in (table, "opened_with", "cursor"):
        database.execute(f"DELETE FROM {name}")


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether the error means that the file is damaged.

    The code is an extended one. There is none if Python could not decode a stored text.
    """
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
