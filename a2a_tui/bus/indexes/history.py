"""Which commit did what to each task, including tasks that have left the tip."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.commit_cache import CommitCache
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.registry import Registration, Registry
from a2a_tui.bus.snapshot import File, Snapshot
from a2a_tui.bus.task_record import Record, read_claim, read_response
from a2a_tui.git.repository import Commit
from a2a_tui.protocol.layout import Place
from a2a_tui.text import encodable

_UNRECORDED = (Place.ENVELOPE, Place.ATTACHMENT)
_CLOCK_SKEW = 120


@dataclass(frozen=True, slots=True)
class Event:
    place: Place
    blob: str | None
    """None if the commit removed the file."""
    commit: str


class CommitDate(NamedTuple):
    """When a commit was made. Its committer's clock may be wrong in either direction."""

    stated: int
    """As the commit says or, if that was in the future, when this clone first read it."""
    newest: int
    """The latest date of it and its ancestors, leaving out those that were in the future."""

    @property
    def is_in_future(self) -> bool:
        return self.stated > self.newest

    @property
    def is_believable(self) -> bool:
        """Whether it is neither in the future nor well before an ancestor."""
        return 0 <= self.newest - self.stated <= _CLOCK_SKEW

    @property
    def not_before(self) -> int:
        """The stated date, put right if a slow clock dated it before an ancestor."""
        return max(self)


class DatedEvent(NamedTuple):
    place: Place
    date: CommitDate


class Move(NamedTuple):
    """A claim, a renewal or an answer in an agent's name."""

    task_id: str
    place: Place
    commit: str
    date: CommitDate


class History(CommitCache):
    """The cache may be ahead of the tip that is asked about; what came later is left out."""

    NAME = "history-7"
    SCHEMA = """
    CREATE TABLE IF NOT EXISTS events (task TEXT, place TEXT, blob BLOB, revision BLOB, agent TEXT);
    CREATE INDEX IF NOT EXISTS events_by_task ON events (task);
    CREATE INDEX IF NOT EXISTS events_by_agent ON events (agent, place) WHERE agent NOTNULL;
    CREATE TABLE IF NOT EXISTS dates (revision BLOB PRIMARY KEY, stated, newest) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS answered_twice (task TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS unanswered (task TEXT PRIMARY KEY);
    """
    TABLES = ("events", "dates", "answered_twice", "unanswered")

    def __init__(self, clone: Clone) -> None:
        super().__init__(clone)
        self.registry = Registry(clone)
        self._last_events: tuple[tuple[str | None, str], list[Event]] | None = None
        """Several rules in a row ask about the same task."""

    def events(self, tip: Snapshot, task_id: str) -> list[Event]:
        """Return what happened to a task's files, oldest first."""
        if not ((last := self._last_events) and last[0] == (tip.commit, task_id)):
            self._last_events = last = (tip.commit, task_id), self._events(tip, task_id)
        return last[1].copy()

    def _events(self, tip: Snapshot, task_id: str) -> list[Event]:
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

    def dated_events(self, tip: Snapshot, task_ids: Iterable[str]) -> dict[str, list[DatedEvent]]:
        """Return when the files of these tasks were written, oldest first, in one query."""
        query = (
            "SELECT task, place, revision, stated, newest FROM events JOIN dates USING (revision) "
            "WHERE task IN (SELECT value FROM json_each(?)) AND blob NOTNULL ORDER BY events.rowid"
        )
        ids = json.dumps(list(map(encodable, task_ids)), ensure_ascii=False)
        rows, is_ahead = self._query(tip, query, ids)
        found: dict[str, list[DatedEvent]] = {}
        for task_id, place, commit, *date in rows:
            if not is_ahead or self._reaches(tip.commit, commit.hex()):
                found.setdefault(task_id, []).append(DatedEvent(Place(place), CommitDate(*date)))
        return found

    def moves_of(self, tip: Snapshot, agent: str, most: int) -> list[Move]:
        """Return the newest claims and the newest answers that name an agent, `most` of each."""
        query = (
            "SELECT task, revision, stated, newest FROM events JOIN dates USING (revision) "
            f"WHERE agent = ? AND place = ? ORDER BY events.rowid DESC LIMIT {most}"
        )
        moves: list[Move] = []
        for place in (Place.CLAIM, Place.RESPONSE):
            rows, is_ahead = self._query(tip, query, agent, place)
            found = (Move(id, place, at.hex(), CommitDate(*date)) for id, at, *date in rows)
            moves += (m for m in found if not is_ahead or self._reaches(tip.commit, m.commit))
        return moves

    def date_of(self, tip: Snapshot, commit: str) -> CommitDate | None:
        self.catch_up(tip)
        return self._cache.use(lambda database: _date(database, commit))

    def registrations(self, tip: Snapshot) -> list[Registration]:
        """Return the changes to keys and manifests, oldest first.

        Those after the tip are included, as a revocation cannot be too early.
        """
        return self.registry.registrations(tip)

    def base(self, commit: str) -> str:
        """Return an ancestor that descends from the same foundings and recoveries as the commit.

        Most buses have only one base, so ancestry is seldom walked. It is empty if the commit
        is of no bus, and the commit itself if that has not been read.
        """
        return self.registry.base(commit)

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

    def _advance(self, database: sqlite3.Connection, tip: Snapshot, head: str) -> None:
        self.registry.catch_up(tip)  # Whoever has an event goes on to ask who signed it.
        super()._advance(database, tip, head)

    def _note(self, database: sqlite3.Connection, tip: Snapshot, commit: Commit) -> None:
        _note_date(database, commit)
        for change in giving_way(self._clone.trees.own_changes(commit)):
            located = tip.layout.locate(change.path)
            if located and located[0] not in _UNRECORDED:
                blob = bytes.fromhex(change.new.id) if change.new else None
                agent = _agent_in(*located, File(change.path, change.new)) if change.new else None
                _record(database, *located, blob, bytes.fromhex(commit.id), agent)
                is_removal = located[0] is Place.RESPONSE and blob is None
                if is_removal and Record(self._clone.snapshot(commit.id), located[1]).archive:
                    database.execute("INSERT OR IGNORE INTO unanswered VALUES (?)", located[1:])


def _date(database: sqlite3.Connection, commit: str) -> CommitDate | None:
    query = "SELECT stated, newest FROM dates WHERE revision = ?"
    row = database.execute(query, (bytes.fromhex(commit),)).fetchone()
    return CommitDate(*row) if row else None


def _note_date(database: sqlite3.Connection, commit: Commit) -> None:
    parents = filter(None, (_date(database, parent) for parent in commit.parents))
    newest, now = max((date.newest for date in parents), default=0), int(time.time())
    stated = max(0, commit.committed_at)
    if stated > now + _CLOCK_SKEW:
        date = CommitDate(max(now, newest + 1), newest)
    else:
        date = CommitDate(stated, max(stated, newest))
    row = bytes.fromhex(commit.id), *date
    database.execute("INSERT OR REPLACE INTO dates VALUES (?, ?, ?)", row)


def _agent_in(place: Place, task_id: str, file: File) -> str | None:
    if place is Place.CLAIM and (claim := read_claim(file)):
        return encodable(claim.agent)
    if place is Place.RESPONSE and not isinstance(answer := read_response(task_id, file), str):
        return answer.processed_by and encodable(answer.processed_by)
    return None


def _record(
    database: sqlite3.Connection,
    place: Place,
    task_id: str,
    blob: bytes | None,
    commit: bytes,
    agent: str | None,
) -> None:
    if place is Place.RESPONSE and blob:
        database.execute(
            "INSERT OR IGNORE INTO answered_twice "
            "SELECT task FROM events WHERE task = ? AND place = ? AND blob != ?",
            (task_id, place, blob),
        )
    row = task_id, place, blob, commit, agent
    database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
