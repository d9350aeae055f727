"""What each commit did, kept so that it is read only once. It holds no verdict on anyone."""

import sqlite3
from typing import NamedTuple

from a2a_tui.text import encodable

SCHEMA = """
CREATE TABLE IF NOT EXISTS suspicions
    (revision, parent, task, slot, kind, path, detail, old, new, excuse, is_compaction, is_open);
CREATE INDEX IF NOT EXISTS suspicions_by_task ON suspicions (task);
CREATE INDEX IF NOT EXISTS suspicions_by_excuse ON suspicions (excuse);
CREATE TABLE IF NOT EXISTS entries
    (revision, hand, task, action, who, path, detail, time, author, blob, repeats, resent_for);
CREATE INDEX IF NOT EXISTS entries_by_hand ON entries (hand);
CREATE TABLE IF NOT EXISTS rulings (revision, subject, who, reason);
CREATE INDEX IF NOT EXISTS rulings_by_subject ON rulings (subject);
CREATE TABLE IF NOT EXISTS revisions (revision);
"""


class Suspicion(NamedTuple):
    revision: str
    parent: str
    """The one that it differs from."""
    task: str
    slot: str
    kind: str
    path: str
    detail: str
    old: str = ""
    new: str = ""
    excuse: str = ""
    """The commit that makes it legitimate, if a pinned key vouches for that commit."""
    is_compaction: bool = False
    is_open: bool = True


class Entry(NamedTuple):
    """An act, or with no action, a commit's signature."""

    revision: str
    hand: str
    """All that its signature is judged by, apart from its place in history. Empty if unsigned."""
    task: str
    action: str
    who: str
    path: str
    detail: str
    time: int
    author: str
    blob: str = ""
    """Of a request or an answer."""
    repeats: str = ""
    """What `losing` gives for the earlier request or answer whose words this puts in place."""
    resent_for: str = ""


class Ruling(NamedTuple):
    revision: str
    subject: str
    """A finding's or an escalation's id, or what `losing` or `choosing` gives."""
    who: str
    reason: str


def losing(task_id: str, blob: str) -> str:
    return f"{blob} of {task_id}"


def choosing(task_id: str, blob: str) -> str:
    return f"{blob} answers {task_id}"


class CommitIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def clear(self) -> None:
        for table in ("suspicions", "entries", "rulings", "revisions"):
            self._database.execute(f"DELETE FROM {table}")

    def add(self, row: Suspicion | Entry | Ruling) -> None:
        table = {Suspicion: "suspicions", Entry: "entries", Ruling: "rulings"}[type(row)]
        self._run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)

    def add_commit(self, commit: str) -> None:
        self._run("INSERT INTO revisions VALUES (?)", commit)

    def commit_count(self) -> int:
        return int(self._run("SELECT count(*) FROM revisions").fetchone()[0])

    def suspicions_on(self, task_id: str) -> list[Suspicion]:
        """Return the suspicions about a task, newest first."""
        rows = self._run("SELECT * FROM suspicions WHERE task = ? ORDER BY rowid DESC", task_id)
        return list(map(Suspicion._make, rows))

    def close(self, suspicion: Suspicion) -> None:
        query = "UPDATE suspicions SET is_open = 0 WHERE task = ? AND revision = ? AND slot = ?"
        self._run(query, suspicion.task, suspicion.revision, suspicion.slot)

    def excuses(self) -> list[str]:
        return [excuse for (excuse,) in self._run("SELECT DISTINCT excuse FROM suspicions")]

    def suspicions_with(self, excuse: str) -> list[Suspicion]:
        query = "SELECT * FROM suspicions WHERE excuse = ? AND is_open ORDER BY rowid"
        return list(map(Suspicion._make, self._run(query, excuse)))

    def rulings(self, subject: str) -> list[Ruling]:
        query = "SELECT * FROM rulings WHERE subject = ? ORDER BY rowid"
        return list(map(Ruling._make, self._run(query, subject)))

    def samples(self) -> list[Entry]:
        """Return one entry for each distinct signer."""
        firsts = "SELECT min(rowid) FROM entries WHERE hand > '' GROUP BY hand"
        return list(map(Entry._make, self._run(f"SELECT * FROM entries WHERE rowid IN ({firsts})")))

    def entries_by(self, hand: str) -> list[Entry]:
        return list(map(Entry._make, self._run("SELECT * FROM entries WHERE hand = ?", hand)))

    def acts(self) -> list[Entry]:
        rows = self._run("SELECT * FROM entries WHERE action != '' ORDER BY rowid")
        return list(map(Entry._make, rows))

    def positions(self) -> dict[str, int]:
        return dict(self._run("SELECT revision, rowid FROM revisions"))

    def _run(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._database.execute(query, list(map(_storable, values)))


def _storable(value: object) -> object:
    return encodable(value) if isinstance(value, str) else value
