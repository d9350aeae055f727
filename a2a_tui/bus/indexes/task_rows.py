"""One line for each task at a commit, compacted ones too, kept up to date from tree differences."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from functools import partial

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.compaction_boundaries import Stretch, stretches
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import (
    Line,
    Listing,
    id_of,
    is_retry,
    links_of,
    pack,
    queue_of,
    stamp_of,
    unpack,
)
from a2a_tui.bus.indexes.sqlite_cache import (
    Cache,
    note_keys,
    noted_keys,
    read_cursor,
    start_anew,
    write_cursor,
)
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.task import Queue, Task
from a2a_tui.text import encodable

Changes = Mapping[str, Line | None]
"""New lines by id, with None for a task that is gone."""
_LINKS = ("batch", "parent_id", "retry_of")
_SENT = f"substr(line, 1, {len(stamp_of(0))})"
_SCHEMA = (
    f"CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, line BLOB, {', '.join(_LINKS)}) "
    f"WITHOUT ROWID; CREATE INDEX IF NOT EXISTS by_time ON tasks ({_SENT});"
) + "".join(f"CREATE INDEX IF NOT EXISTS by_{c} ON tasks ({c}) WHERE {c} NOTNULL;" for c in _LINKS)


class Catalog:
    """Gives the row of every task at any commit.

    The file keeps the newest, so a look back costs it nothing.
    """

    def __init__(self, clone: Clone, stamp: str = "") -> None:
        """`stamp` stands for the removed partners, whose new answers do not count in a row."""
        self._clone, self.stamp = clone, stamp
        self._retries: tuple[Listing | None, dict[str | None, list[Line]]] = None, {}
        self._cache = Cache(clone.state / f"catalog-7-{len(fields(Task))}{stamp}.sqlite", _SCHEMA)
        self._lock = threading.Lock()
        self._commit: str | None = None
        self._listing = Listing()
        self._opened_with: set[str] = set()
        """The versions of the keys with which sealed tasks' rows were made. Mostly none, or one."""

    def tasks(self, tip: Snapshot) -> Listing:
        with self._lock:
            if self._are_outdated(self._opened_with):
                self._commit, self._listing, self._opened_with = None, Listing(), set()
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

    def families(
        self,
        tip: Snapshot,
        unsent: Changes,
        batch: str | None,
        ids: Iterable[str],
        since: float | None = None,
    ) -> list[Task]:
        """Return a batch's tasks and these, with all their children and retries.

        With `since`, also those sent since then, and all that they follow from.
        It reads only them, and the tasks that have changed since the file was written.
        """

        def read(database: sqlite3.Connection) -> tuple[str | None, Changes, list[Task]]:
            database.execute("BEGIN")
            stored = self._usable_commit(database)
            base, lines = self._changes(stored, tip, partial(_stored_line, database))
            rows = _Rows(database if base else None, {**lines, **unsent})
            return base, lines, rows.families(batch, ids, since)

        base, lines, tasks = self._cache.use(read)
        if base != tip.commit:
            self._cache.use(lambda database: self._store(database, base, tip.commit, lines))
        return tasks

    def _load(self, database: sqlite3.Connection) -> None:
        database.execute("BEGIN")
        if commit := self._usable_commit(database):
            self._opened_with = self._opened_with | noted_keys(database)
            rows = database.execute("SELECT line FROM tasks ORDER BY id")
            self._listing, self._commit = Listing([line for (line,) in rows]), commit

    def _usable_commit(self, database: sqlite3.Connection) -> str | None:
        commit = read_cursor(database)
        is_known = commit and self._clone.repository.has(commit)
        return commit if is_known and not self._are_outdated(noted_keys(database)) else None

    def _are_outdated(self, versions: set[str]) -> bool:
        """Whether rows were made with other keys than the clone has now."""
        sealing = self._clone.sealing
        return bool(versions and sealing and versions != {sealing.version})

    def _advance(self, tip: Snapshot) -> None:
        base, lines = self._changes(self._commit, tip, self._listing.line)
        self._cache.use(lambda database: self._store(database, base, tip.commit, lines))
        listing = self._listing if base else Listing()
        self._listing, self._commit = listing.changed(lines), tip.commit

    def _changes(
        self, base: str | None, tip: Snapshot, line_at_base: Callable[[str], Line | None]
    ) -> tuple[str | None, Changes]:
        """Return the lines that differ at the tip, and from which commit. None means from none."""
        tree = self._clone.repository.commit(base).tree if base else None
        if self._clone.trees.blob(tree, ENVIRONMENT) != tip.blob(ENVIRONMENT):
            base = None
        lines: dict[str, Line | None] = {}

        def known(task_id: str) -> Line | None:
            return lines[task_id] if task_id in lines else line_at_base(task_id) if base else None

        for stretch in stretches(self._clone, base, tip) if base != tip.commit else ():
            changed = _task_ids(stretch)
            if stretch.is_compaction:
                changed = {id for id in changed if not _was_compacted(stretch, id, known(id))}
            elif stretch.end is tip and base and tip.commit:
                changed |= self._compacted_later(base, tip.commit)
            for record in (Record(stretch.end, id) for id in giving_way(sorted(changed))):
                if record.is_sealed and tip.sealing:
                    self._opened_with = self._opened_with | {tip.sealing.version}
                lines[record.id] = pack(record.summary()) if record.exists else None
        return base, lines

    def _compacted_later(self, present: str, past: str) -> set[str]:
        """Return the tasks compacted between two commits, which `past` may not have had yet."""
        later = stretches(self._clone, past, self._clone.snapshot(present))
        return {id for stretch in later if stretch.is_compaction for id in _task_ids(stretch)}

    def _store(
        self,
        database: sqlite3.Connection,
        base: str | None,
        commit: str | None,
        lines: Changes,
    ) -> None:
        database.execute("BEGIN IMMEDIATE")
        repository, stored = self._clone.repository, self._usable_commit(database)
        if not commit or (stored and repository.reaches(stored, commit)):
            return
        if base is None:
            start_anew(database, "tasks")
        elif stored != base:
            return  # Another process stored a version of its own, which is as good.
        gone = ((task_id,) for task_id, line in lines.items() if line is None)
        database.executemany("DELETE FROM tasks WHERE id = ?", gone)
        present = ((id, line, *map(_key, links_of(line))) for id, line in lines.items() if line)
        database.executemany("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)", present)
        note_keys(database, self._opened_with)
        write_cursor(database, commit)


class _Rows:
    """The rows in the file, with newer ones laid over them."""

    def __init__(self, database: sqlite3.Connection | None, newer: Changes) -> None:
        self._database, self._newer = database, newer
        self._linked: dict[tuple[str, str | None], list[Line]] = defaultdict(list)
        for line in filter(None, newer.values()):
            for link in zip(_LINKS, links_of(line), strict=True):
                self._linked[link].append(line)

    def families(self, batch: str | None, ids: Iterable[str], since: float | None) -> list[Task]:
        waiting = self._where("batch", batch) if batch else []
        waiting += self._lines(ids)
        waiting += [] if since is None else self._sent_since(stamp_of(since))
        found: dict[str, Task] = {}
        while waiting:
            if (task_id := id_of(line := waiting.pop())) not in found:
                found[task_id] = task = unpack(line)
                if since is not None:
                    waiting += self._lines(filter(None, (task.parent_id, task.retry_of)))
                waiting += [*self._where("parent_id", task_id), *self._where("retry_of", task_id)]
        return list(found.values())

    def _lines(self, ids: Iterable[str]) -> Iterator[Line]:
        for task_id in ids:
            stored = _stored_line(self._database, encodable(task_id)) if self._database else None
            yield from filter(None, [self._newer.get(task_id, stored)])

    def _sent_since(self, stamp: bytes) -> list[Line]:
        query = f"SELECT id, line FROM tasks WHERE {_SENT} >= ?"
        rows = self._database.execute(query, (stamp,)) if self._database else ()
        current = (line for task_id, line in rows if task_id not in self._newer)
        return [*current, *(line for line in self._newer.values() if line and line >= stamp)]

    def _where(self, link: str, value: str) -> list[Line]:
        query = f"SELECT id, line FROM tasks WHERE {link} = ?"
        rows = self._database.execute(query, (_key(value),)) if self._database else ()
        current = (line for task_id, line in rows if task_id not in self._newer)
        return [*current, *self._linked.get((link, value), ())]


def _stored_line(database: sqlite3.Connection, task_id: str) -> Line | None:
    row = database.execute("SELECT line FROM tasks WHERE id = ?", (task_id,)).fetchone()
    return row[0] if row else None


def _key(text: str | None) -> bytes | None:
    """SQLite takes no text with a lone surrogate, which a request may have."""
    return None if text is None else text.encode(errors="surrogatepass")


def _task_ids(stretch: Stretch) -> set[str]:
    located = (stretch.end.layout.locate(change.path) for change in stretch.changes)
    return {found[1] for found in giving_way(located) if found}


def _was_compacted(stretch: Stretch, task_id: str, line: Line | None) -> bool:
    is_finished = line is not None and queue_of(line) is Queue.OUTBOX
    return is_finished and not Record(stretch.end, task_id).exists
