"""One row for each task at the tip, kept up to date from tree differences."""

import json
import sqlite3
import threading
from dataclasses import fields

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.database import Cache, read_cursor, write_cursor
from a2a_tui.bus.record import Record
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.task import Queue, State, Task

_SCHEMA = "CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, row TEXT) WITHOUT ROWID;"
_FIELDS = [field.name for field in fields(Task)]


class Catalog:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._cache = Cache(clone.state / f"catalog-{len(_FIELDS)}.sqlite", _SCHEMA)
        self._lock = threading.Lock()
        self._tree: str | None = None
        self._tasks: dict[str, Task] = {}

    def tasks(self, tip: Snapshot) -> dict[str, Task]:
        with self._lock:
            if self._tree is None:
                self._cache.use(self._load)
            if self._tree != tip.tree:
                self._advance(tip)
            return dict(self._tasks)

    def _load(self, database: sqlite3.Connection) -> None:
        database.execute("BEGIN")
        tree = read_cursor(database)
        if tree and self._clone.repository.has(tree):
            rows = (json.loads(row) for (row,) in database.execute("SELECT row FROM tasks"))
            self._tasks = {r[0]: Task(r[0], State(r[1]), Queue(r[2]), *r[3:]) for r in rows}
            self._tree = tree

    def _advance(self, tip: Snapshot) -> None:
        trees = self._clone.trees
        if trees.blob(self._tree, ENVIRONMENT) != tip.blob(ENVIRONMENT):
            self._tree, self._tasks = None, {}
        located = (tip.layout.locate(change.path) for change in trees.compare(self._tree, tip.tree))
        changed = {found[1] for found in located if found}
        for task_id in changed:
            if (record := Record(tip, task_id)).exists:
                self._tasks[task_id] = record.summary()
            else:
                self._tasks.pop(task_id, None)
        self._cache.use(lambda database: self._store(database, changed, tip.tree))
        self._tree = tip.tree

    def _store(self, database: sqlite3.Connection, changed: set[str], tree: str | None) -> None:
        database.execute("BEGIN IMMEDIATE")
        if self._tree is None:
            database.execute("DELETE FROM tasks")
        elif read_cursor(database) != self._tree:
            return  # Another process stored a version of its own, which is as good.
        database.executemany("DELETE FROM tasks WHERE id = ?", ((id,) for id in changed))
        tasks = (self._tasks[id] for id in changed if id in self._tasks)
        rows = ((task.id, json.dumps([getattr(task, name) for name in _FIELDS])) for task in tasks)
        database.executemany("INSERT INTO tasks VALUES (?, ?)", rows)
        write_cursor(database, tree)
