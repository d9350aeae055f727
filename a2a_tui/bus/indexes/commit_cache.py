"""A cache that reads each commit once, parents first, and keeps its work if it is cut short."""

import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.long_loops import giving_way, raise_if_stopped
from a2a_tui.bus.indexes.sqlite_cache import (
    PATIENCE_SECONDS,
    Cache,
    read_cursor,
    write_cursor,
)
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.repository import Commit
from a2a_tui.text import encodable

_SAVE_SECONDS = 1.0


class CommitCache(ABC):
    """It holds exactly the commits that its cursor reaches, which may be ahead of a given tip."""

    NAME: ClassVar[str]
    SCHEMA: ClassVar[str]
    TABLES: ClassVar[tuple[str, ...]]

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        extent = "shallow" if clone.repository.is_shallow else "whole"
        self._cache = Cache(clone.state / f"{self.NAME}-{extent}.sqlite", self.SCHEMA)
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        """Called with counts of commits each time that a long run saves its work."""

    def catch_up(self, tip: Snapshot) -> None:
        self._query(tip, "SELECT 1")

    @abstractmethod
    def _note(self, database: sqlite3.Connection, tip: Snapshot, commit: Commit) -> None:
        """Record what a commit did. Its parents are recorded."""

    def _query(self, tip: Snapshot, query: str, *values: str) -> tuple[list[Any], bool]:
        """Return the rows, and whether they may tell of commits after the tip."""

        def work(database: sqlite3.Connection) -> tuple[list[Any], bool]:
            database.execute("BEGIN")  # The rows must be those of the cursor that was checked.
            if tip.commit and not self._reaches(read_cursor(database), tip.commit):
                self._advance(database, tip, tip.commit)
            rows = database.execute(query, list(map(encodable, values))).fetchall()
            return rows, read_cursor(database) != tip.commit

        return self._cache.use(work)

    def _reaches(self, head: str | None, commit: str) -> bool:
        repository = self._clone.repository
        has_both = head and repository.has(head) and repository.has(commit)
        return bool(head and has_both and repository.reaches(head, commit))

    def _advance(self, database: sqlite3.Connection, tip: Snapshot, head: str) -> None:
        """Read up to `head`, and leave the last transaction open."""
        _commit_and_lock(database)
        while not self._reaches(cursor := read_cursor(database), head):
            if cursor and not self._reaches(head, cursor):
                for table in self.TABLES:
                    database.execute(f"DELETE FROM {table}")
                cursor = None
            if self._read(database, tip, head, cursor):
                return

    def _read(
        self, database: sqlite3.Connection, tip: Snapshot, head: str, cursor: str | None
    ) -> bool:
        """Return False if another process took over between two saves."""
        repository = self._clone.repository
        commits, ends = repository.commits(head, [cursor]), {cursor} - {None}
        due = time.monotonic() + _SAVE_SECONDS
        for done, commit in enumerate(map(repository.commit, giving_way(commits)), 1):
            self._note(database, tip, commit)
            ends = {*ends.difference(commit.parents), commit.id}
            # Between a fork and its merge, no one commit reaches all that was read.
            if len(ends) == 1 and time.monotonic() >= due and commit.id != head:
                write_cursor(database, commit.id)
                _commit_and_lock(database)
                if read_cursor(database) != commit.id:
                    return False
                self.on_progress(done, len(commits))
                due = time.monotonic() + _SAVE_SECONDS
        write_cursor(database, head)
        return True


def _commit_and_lock(database: sqlite3.Connection) -> None:
    """Begin to write. Another process is waited for as long as its cursor moves."""
    database.commit()
    database.execute("PRAGMA busy_timeout = 100")  # SQLite's own wait cannot be stopped.
    seen, deadline = None, time.monotonic() + PATIENCE_SECONDS
    try:
        while True:
            try:
                database.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > deadline:
                    raise
            raise_if_stopped()
            if (cursor := read_cursor(database)) != seen:
                seen, deadline = cursor, time.monotonic() + PATIENCE_SECONDS
    finally:
        database.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000}")
