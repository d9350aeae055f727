"""One line for each task at a commit, compacted ones too, kept up to date from tree differences."""

import sqlite3
import threading
from dataclasses import fields

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.compaction_boundaries import Stretch, stretches
from a2a_tui.bus.indexes.packed_rows import Line, Listing, is_retry, pack, queue_of, unpack
from a2a_tui.bus.indexes.sqlite_cache import Cache, giving_way, read_cursor, write_cursor
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.task import Queue, Task

_SCHEMA = "CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, line BLOB) WITHOUT ROWID;"


class Catalog:
    """Gives the row of every task at any commit.

    The file keeps the newest, so a look back costs it nothing.
    """

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._retries: tuple[Listing | None, dict[str | None, list[Line]]] = None, {}
        self._cache = Cache(clone.state / f"catalog-3-{len(fields(Task))}.sqlite", _SCHEMA)
        self._lock = threading.Lock()
        self._commit: str | None = None
        self._listing = Listing()

    def tasks(self, tip: Snapshot) -> Listing:
        with self._lock:
            if self._commit is None:
                self._cache.use(self._load)
            if self._commit != tip.commit:
                self._advance(tip)
            return self._listing

    def retries(self, tip: Snapshot, task_id: str) -> list[Line]:
        """Return the lines of the tasks that were sent as retries of this one."""
        listing = self.tasks(tip)
        if (known := self._retries)[0] is not listing:
            self._retries = known = listing, {}
            for line in filter(is_retry, listing.lines):
                known[1].setdefault(unpack(line).retry_of, []).append(line)
        return known[1].get(task_id, [])

    def _load(self, database: sqlite3.Connection) -> None:
        database.execute("BEGIN")
        commit = read_cursor(database)
        if commit and self._clone.repository.has(commit):
            rows = database.execute("SELECT line FROM tasks ORDER BY id")
            self._listing, self._commit = Listing([line for (line,) in rows]), commit

    def _advance(self, tip: Snapshot) -> None:
        trees, base, listing = self._clone.trees, self._commit, self._listing
        tree = self._clone.repository.commit(base).tree if base else None
        if trees.blob(tree, ENVIRONMENT) != tip.blob(ENVIRONMENT):
            base, listing = None, Listing()
        lines: dict[str, Line | None] = {}
        for stretch in stretches(self._clone, base, tip):
            changed = _task_ids(stretch)
            if stretch.is_compaction:
                known = ((id, lines[id] if id in lines else listing.line(id)) for id in changed)
                changed = {id for id, line in known if not _was_compacted(stretch, id, line)}
            elif stretch.end is tip and base and tip.commit:
                changed |= self._compacted_later(base, tip.commit)
            for record in (Record(stretch.end, id) for id in giving_way(sorted(changed))):
                lines[record.id] = pack(record.summary()) if record.exists else None
        self._cache.use(lambda database: self._store(database, base, tip.commit, lines))
        self._listing, self._commit = listing.changed(lines), tip.commit

    def _compacted_later(self, present: str, past: str) -> set[str]:
        """Return the tasks compacted between two commits, which `past` may not have had yet."""
        later = stretches(self._clone, past, self._clone.snapshot(present))
        return {id for stretch in later if stretch.is_compaction for id in _task_ids(stretch)}

    def _store(
        self,
        database: sqlite3.Connection,
        base: str | None,
        commit: str | None,
        lines: dict[str, Line | None],
    ) -> None:
        database.execute("BEGIN IMMEDIATE")
        repository, stored = self._clone.repository, read_cursor(database)
        if not commit or (stored and repository.has(stored) and repository.reaches(stored, commit)):
            return
        if base is None:
            database.execute("DELETE FROM tasks")
        elif stored != base:
            return  # Another process stored a version of its own, which is as good.
        gone = ((task_id,) for task_id, line in lines.items() if line is None)
        database.executemany("DELETE FROM tasks WHERE id = ?", gone)
        present = (row for row in lines.items() if row[1])
        database.executemany("INSERT OR REPLACE INTO tasks VALUES (?, ?)", present)
        write_cursor(database, commit)


def _task_ids(stretch: Stretch) -> set[str]:
    located = (stretch.end.layout.locate(change.path) for change in stretch.changes)
    return {found[1] for found in giving_way(located) if found}


def _was_compacted(stretch: Stretch, task_id: str, line: Line | None) -> bool:
    is_finished = line is not None and queue_of(line) is Queue.OUTBOX
    return is_finished and not Record(stretch.end, task_id).exists
