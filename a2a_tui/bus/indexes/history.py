"""Which commit did what to each task, including tasks that have left the tip."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.sqlite_cache import Cache, giving_way, read_cursor, write_cursor
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.working_tree.unpushed_commits import own_changes
from a2a_tui.git.repository import Commit
from a2a_tui.git.signatures import signature_in
from a2a_tui.protocol.commit_trailers import SignedFor
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.layout import ENVIRONMENT, KEYS, Place
from a2a_tui.text import encodable

_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (task TEXT, place TEXT, blob BLOB, revision BLOB);
CREATE INDEX IF NOT EXISTS events_by_task ON events (task);
CREATE TABLE IF NOT EXISTS answered_twice (task TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS unanswered (task TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS registry (path TEXT, blob BLOB, revision BLOB);
CREATE TABLE IF NOT EXISTS signers (name, key, place, PRIMARY KEY (name, key, place));
CREATE TABLE IF NOT EXISTS bases (revision BLOB PRIMARY KEY, base BLOB) WITHOUT ROWID;
"""
_TABLES = ("events", "answered_twice", "unanswered", "registry", "signers", "bases")
SIGNER = ""
"""The path of a registration that is the first valid signature of a name with a key, for one
bus, address and base."""
FOUNDING = "/founding"
"""That of a commit which has the environment's file, when none of its ancestors has."""
RECOVERY = "/recovery"
"""That of a decision on a force-push."""
_RECOVERY_SUBJECT = f"Decide {Kind.HISTORY_REWRITTEN} "
_UNRECORDED = (Place.ENVELOPE, Place.ATTACHMENT)


@dataclass(frozen=True, slots=True)
class Event:
    place: Place
    blob: str | None
    """None if the commit removed the file."""
    commit: str


@dataclass(frozen=True, slots=True)
class Registration:
    """A change to a key's file or a manifest."""

    path: str
    blob: str | None
    commit: str


class History:
    """The cache may be ahead of the tip that is asked about; what came later is left out."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        extent = "shallow" if clone.repository.is_shallow else "whole"
        self._cache = Cache(clone.state / f"history-5-{extent}.sqlite", _SCHEMA)

    def events(self, tip: Snapshot, task_id: str) -> list[Event]:
        """Return what happened to a task's files, oldest first."""
        query = "SELECT place, blob, revision FROM events WHERE task = ? ORDER BY rowid"
        rows, is_ahead = self._query(tip, query, task_id)
        reaches = self._clone.repository.reaches
        return [
            Event(Place(place), blob.hex() if blob else None, commit.hex())
            for place, blob, commit in rows
            if not is_ahead or (tip.commit and reaches(tip.commit, commit.hex()))
        ]

    def newest_first(self, tip: Snapshot, place: Place) -> Iterator[tuple[str, Event]]:
        """Yield each event of one kind with its task's id, read only as far as asked."""
        query = (
            "SELECT rowid, task, blob, revision FROM events "
            "WHERE place = ? AND rowid < CAST(? AS INTEGER) ORDER BY rowid DESC LIMIT 200"
        )
        before = 2**62
        while rows := self._query(tip, query, place, str(before))[0]:
            for _, task_id, blob, commit in rows:
                yield task_id, Event(place, blob.hex() if blob else None, commit.hex())
            before = rows[-1][0]

    def registrations(self, tip: Snapshot) -> list[Registration]:
        """Return the changes to keys and manifests, oldest first.

        Those after the tip are included, as a revocation cannot be too early.
        """
        rows, _ = self._query(tip, "SELECT path, blob, revision FROM registry ORDER BY rowid")
        return [Registration(path, blob and blob.hex(), at.hex()) for path, blob, at in rows]

    def base(self, commit: str) -> str:
        """Return an ancestor that descends from the same foundings and recoveries as the commit.

        Most buses have only one base, so ancestry is seldom walked. It is empty if the commit
        is of no bus, and the commit itself if that has not been read.
        """
        return self._cache.use(lambda database: _base(database, commit))

    def answers(self, tip: Snapshot, task_id: str) -> dict[str, str]:
        """Return each response that the task ever had: its blob, and a commit that has it."""
        events = self.events(tip, task_id)
        return {e.blob: e.commit for e in events if e.blob and e.place is Place.RESPONSE}

    def answered_twice(self, tip: Snapshot) -> list[str]:
        rows, is_ahead = self._query(tip, "SELECT task FROM answered_twice")
        return [id for (id,) in rows if not is_ahead or len(self.answers(tip, id)) > 1]

    def lost_their_answer(self, tip: Snapshot) -> list[str]:
        """Return the tasks whose response was removed while their request stayed archived."""
        rows, is_ahead = self._query(tip, "SELECT task FROM unanswered")
        return [id for (id,) in rows if not is_ahead or self.last_seen(tip, id)]

    def ids_starting(self, tip: Snapshot, prefix: str) -> list[str]:
        query = "SELECT DISTINCT task FROM events WHERE task >= ?1 AND task < ?1 || x'ff'"
        rows, is_ahead = self._query(tip, query, prefix)
        return list(islice((id for (id,) in rows if not is_ahead or self.events(tip, id)), 20))

    def last_seen(self, tip: Snapshot, task_id: str, words: str = "") -> Snapshot | None:
        """Return the bus just before the task's files were removed, if that commit says so."""
        for event in reversed(self.events(tip, task_id)):
            if event.blob is None and event.place is Place.RESPONSE:
                commit = self._clone.repository.commit(event.commit)
                return self._clone.snapshot(commit.parents[0]) if words in commit.message else None
        return None

    def _query(self, tip: Snapshot, query: str, *values: str) -> tuple[list[Any], bool]:
        """Return the rows, and whether they may tell of commits after the tip."""

        def work(database: sqlite3.Connection) -> tuple[list[Any], bool]:
            if tip.commit and not self._covers(read_cursor(database), tip.commit):
                self._advance(database, tip, tip.commit)
            rows = database.execute(query, list(map(encodable, values))).fetchall()
            return rows, read_cursor(database) != tip.commit

        return self._cache.use(work)

    def _covers(self, cursor: str | None, commit: str) -> bool:
        repository = self._clone.repository
        return bool(cursor and repository.has(cursor) and repository.reaches(cursor, commit))

    def _advance(self, database: sqlite3.Connection, tip: Snapshot, head: str) -> None:
        database.execute("BEGIN IMMEDIATE")
        repository, cursor = self._clone.repository, read_cursor(database)
        if self._covers(cursor, head):
            return
        if cursor and not (repository.has(cursor) and repository.reaches(head, cursor)):
            for table in _TABLES:
                database.execute(f"DELETE FROM {table}")
            cursor = None
        registered = (f"{KEYS}/", f"{tip.layout.manifests}/")
        for commit in repository.commits(head, [cursor]):
            read = repository.commit(commit)
            self._note_signer(database, read, self._note_base(database, read))
            for change in giving_way(own_changes(self._clone, commit)):
                located = tip.layout.locate(change.path)
                blob = bytes.fromhex(change.new.id) if change.new else None
                if change.path.startswith(registered):
                    _register(database, change.path, blob, commit)
                elif located and located[0] not in _UNRECORDED:
                    _record(database, *located, blob, bytes.fromhex(commit))
                    is_removal = located[0] is Place.RESPONSE and blob is None
                    if is_removal and Record(self._clone.snapshot(commit), located[1]).archive:
                        database.execute("INSERT OR IGNORE INTO unanswered VALUES (?)", located[1:])
        write_cursor(database, head)

    def _note_base(self, database: sqlite3.Connection, commit: Commit) -> str:
        bases = {_base(database, parent) for parent in commit.parents} - {""}
        base = commit.id if len(bases) > 1 else next(iter(bases), "")
        if not base and self._clone.trees.blob(commit.tree, ENVIRONMENT):
            _register(database, FOUNDING, None, base := commit.id)
        elif base and commit.message.startswith(_RECOVERY_SUBJECT):
            _register(database, RECOVERY, None, base := commit.id)
        row = bytes.fromhex(commit.id), bytes.fromhex(base)
        database.execute("INSERT OR REPLACE INTO bases VALUES (?, ?)", row)
        return base

    def _note_signer(self, database: sqlite3.Connection, commit: Commit, base: str) -> None:
        signature = signature_in(self._clone.repository.read(commit.id))
        if not (signature and signature.key):
            return
        place = f"{base} {SignedFor.in_message(commit.message)}"
        signer = commit.committer, signature.key.wire, place
        query = "SELECT 1 FROM signers WHERE name = ? AND key = ? AND place = ?"
        if not database.execute(query, signer).fetchone() and signature.is_valid():
            database.execute("INSERT INTO signers VALUES (?, ?, ?)", signer)
            _register(database, SIGNER, None, commit.id)


def _base(database: sqlite3.Connection, commit: str) -> str:
    query = "SELECT base FROM bases WHERE revision = ?"
    row = database.execute(query, (bytes.fromhex(commit),)).fetchone()
    return row[0].hex() if row else commit


def _register(database: sqlite3.Connection, path: str, blob: bytes | None, commit: str) -> None:
    row = encodable(path), blob, bytes.fromhex(commit)
    database.execute("INSERT INTO registry VALUES (?, ?, ?)", row)


def _record(
    database: sqlite3.Connection, place: Place, task_id: str, blob: bytes | None, commit: bytes
) -> None:
    if place is Place.RESPONSE and blob:
        database.execute(
            "INSERT OR IGNORE INTO answered_twice "
            "SELECT task FROM events WHERE task = ? AND place = ? AND blob != ?",
            (task_id, place, blob),
        )
    database.execute("INSERT INTO events VALUES (?, ?, ?, ?)", (task_id, place, blob, commit))
