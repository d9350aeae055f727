"""Remember something about each open task, and work it out again only when that task changes."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.protocol.layout import ENVIRONMENT, KEYS
from a2a_tui.protocol.safe_names import path_key

T = TypeVar("T")
_WORTH_SAVING, _SAVE_SECONDS = 10, 10


class Worked(NamedTuple, Generic[T]):
    value: T
    related: list[str]
    """The other tasks that were read, or looked for."""


class Values(NamedTuple, Generic[T]):
    all: dict[str, T]
    active: dict[str, T]
    """Without the dormant ones, of which there may be thousands that a worker need not visit."""
    related: dict[str, list[str]]


class OpenTaskCache(Generic[T]):
    """Caches a value for each open task between commands, and updates it by tree differences.

    Safe to share between threads. Its file can always be deleted.
    """

    def __init__(
        self,
        clone: Clone,
        path: Path,
        dump: Callable[[T], Any],
        load: Callable[[Any], T],
        is_dormant: Callable[[T], bool],
    ) -> None:
        self._is_dormant = is_dormant
        self._clone, self._path, self._dump, self._load = clone, path, dump, load
        self._lock = threading.Lock()
        self._commit: str | None = None
        self._settings = ""
        self._values: Values[T] = Values({}, {}, {})
        self._watched: set[str] = set()
        """At least all the tasks to which an open one is related."""
        self._unsaved, self._next_save = 0, 0.0

    def at(
        self,
        draft: Draft,
        settings: str,
        work_out: Callable[[Draft], Callable[[Record], Worked[T]]],
    ) -> Values[T]:
        """Return the value of each open task. It is the same object while nothing changes.

        `settings` stands for all that the values depend on besides tasks, keys and manifests.
        """
        with self._lock:
            if self._commit is None:
                self._read_file()
            if (self._commit, self._settings) != (draft.tip.commit, settings):
                self._move_to(draft.tip, settings, work_out(Draft(draft.tip)))
            values, watched = self._values, self._watched
        if not draft.changes:
            return values
        stale = _stale(draft, draft.changes, values.related, watched)
        return self._updated(draft, values, stale, work_out(draft))[0]

    def _move_to(self, tip: Snapshot, settings: str, work: Callable[[Record], Worked[T]]) -> None:
        stale: list[str] | None = None
        if settings == self._settings and (old := self._tree_on_the_way_to(tip)):
            paths = (change.path for change in tip.trees.compare(old, tip.tree))
            stale = _stale(tip, paths, self._values.related, self._watched)
        self._values, stale = self._updated(Draft(tip), self._values, stale, work)
        self._watched.update(*(self._values.related.get(task_id, ()) for task_id in stale))
        self._commit, self._settings = tip.commit, settings
        self._unsaved += len(stale)
        if self._unsaved >= _WORTH_SAVING and time.monotonic() >= self._next_save:
            self._write_file()

    def _updated(
        self,
        view: Draft,
        old: Values[T],
        stale: list[str] | None,
        work: Callable[[Record], Worked[T]],
    ) -> tuple[Values[T], list[str]]:
        """Work out the `stale` tasks anew, or for None all. Return the result, and those tasks."""
        if stale is None:
            old, stale = Values({}, {}, {}), [record.id for record in open_records(view)]
        new = Values(old.all.copy(), old.active.copy(), old.related.copy())
        for task_id in stale:
            new.all.pop(task_id, None)
            new.active.pop(task_id, None)
            new.related.pop(task_id, None)
            if (record := Record(view, task_id)).inbox or record.processing or record.waiting:
                value, others = work(record)
                new.all[task_id] = value
                if not self._is_dormant(value):
                    new.active[task_id] = value
                # An id that is unsafe in a path has its decisions under another name.
                if keys := {*others, *map(path_key, (task_id, *others))} - {task_id}:
                    new.related[task_id] = sorted(keys)
        return new, stale

    def _tree_on_the_way_to(self, tip: Snapshot) -> str | None:
        """Return the remembered commit's tree, unless history was rewritten since."""
        repository, old, new = self._clone.repository, self._commit, tip.commit
        if not (old and new and repository.has(old)):
            return None
        is_in_line = repository.reaches(new, old) or repository.reaches(old, new)
        return repository.commit(old).tree if is_in_line else None

    def _read_file(self) -> None:
        with suppress(OSError, LookupError, TypeError, ValueError):
            saved = read_state(self._path)
            values = {task_id: self._load(row) for task_id, row in saved["values"].items()}
            active = {id: value for id, value in values.items() if not self._is_dormant(value)}
            watched = set[str]().union(*saved["related"].values())
            self._commit, self._settings = saved["commit"], saved["settings"]
            self._values, self._watched = Values(values, active, saved["related"]), watched

    def _write_file(self) -> None:
        related = self._values.related
        self._watched = set[str]().union(*related.values())  # Or it would only ever grow.
        rows = {task_id: self._dump(value) for task_id, value in self._values.all.items()}
        saved = {"commit": self._commit, "settings": self._settings, "related": related}
        with suppress(OSError):
            write_state(self._path, saved | {"values": rows})
        self._unsaved, self._next_save = 0, time.monotonic() + _SAVE_SECONDS


def _stale(
    view: Draft | Snapshot,
    paths: Iterable[str],
    related: Mapping[str, list[str]],
    watched: set[str],
) -> list[str] | None:
    """Return the tasks that these changed paths bear on, or None if they bear on all."""
    layout, changed = view.layout, set()
    for path in paths:
        if path.startswith((f"{KEYS}/", f"{layout.manifests}/", ENVIRONMENT)):
            return None
        if located := layout.locate(path):
            changed.add(located[1])
    followed = followed_by(view, changed) if related else set()
    met = (changed | followed) & watched
    return list({*changed, *(_depending_on(met, related) if met else ())})


def followed_by(view: Draft | Snapshot, changed: Iterable[str]) -> set[str]:
    """Return the tasks that these carry on or retry. What waits for those is affected too."""
    requests = (Record(view, task_id).request for task_id in changed)
    return {id for each in requests if each for id in (each.parent_id, each.retry_of) if id}


def _depending_on(changed: set[str], related: Mapping[str, list[str]]) -> Iterator[str]:
    return (task_id for task_id, others in related.items() if not changed.isdisjoint(others))
