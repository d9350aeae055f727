"""What history says of the bus itself: its founding, signers, keys, manifests and decisions.

It opens no queue's directory, so `join` and `send` cost the same for each commit, however many
tasks the tip had.
"""

import sqlite3
from dataclasses import dataclass

from a2a_tui.bus.indexes.commit_cache import CommitCache
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.repository import Commit
from a2a_tui.git.signatures import signature_in
from a2a_tui.protocol.commit_trailers import SignedFor
from a2a_tui.protocol.decision import NO_TASK
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.layout import DECISIONS, ENVIRONMENT, KEYS, RIVALS
from a2a_tui.text import encodable

SIGNER = ""
"""The path of a registration that is the first valid signature of a name with a key, for one
bus, address and base."""
FOUNDING = "/founding"
"""That of a commit which has the environment's file, when none of its ancestors has."""
RECOVERY = "/recovery"
"""That of a decision on a force-push."""
_RECOVERY_SUBJECT = f"Decide {Kind.HISTORY_REWRITTEN} "
_OF_NO_TASK = f"{DECISIONS}/{NO_TASK}/", f"{RIVALS}/{NO_TASK}/"


@dataclass(frozen=True, slots=True)
class Registration:
    """A change to a file, such as a key's or a manifest."""

    path: str
    blob: str | None
    commit: str


class Registry(CommitCache):
    NAME = "registry-1"
    SCHEMA = """
    CREATE TABLE IF NOT EXISTS registry (path TEXT, blob BLOB, revision BLOB);
    CREATE TABLE IF NOT EXISTS of_no_task (path TEXT, blob BLOB, revision BLOB);
    CREATE TABLE IF NOT EXISTS signers (name, key, place, PRIMARY KEY (name, key, place));
    CREATE TABLE IF NOT EXISTS bases (revision BLOB PRIMARY KEY, base BLOB) WITHOUT ROWID;
    """
    TABLES = ("registry", "of_no_task", "signers", "bases")

    def registrations(self, tip: Snapshot) -> list[Registration]:
        rows, _ = self._query(tip, "SELECT path, blob, revision FROM registry ORDER BY rowid")
        return [Registration(path, blob and blob.hex(), at.hex()) for path, blob, at in rows]

    def of_no_task(self, tip: Snapshot) -> list[Registration]:
        """Return the changes up to the tip to the bus's own decisions and rivals, oldest first."""
        query = "SELECT path, blob, revision FROM of_no_task ORDER BY rowid"
        rows, is_ahead = self._query(tip, query)
        found = (Registration(path, blob and blob.hex(), at.hex()) for path, blob, at in rows)
        return [each for each in found if not is_ahead or self._reaches(tip.commit, each.commit)]

    def base(self, commit: str) -> str:
        return self._cache.use(lambda database: _base(database, commit))

    def _note(self, database: sqlite3.Connection, tip: Snapshot, commit: Commit) -> None:
        self._note_signer(database, commit, self._note_base(database, commit))
        within = f"{KEYS}/", f"{tip.layout.manifests}/", *_OF_NO_TASK
        for change in self._clone.trees.own_changes(commit, within):
            table = "of_no_task" if change.path.startswith(_OF_NO_TASK) else "registry"
            _register(database, change.path, change.new.id if change.new else None, commit, table)

    def _note_base(self, database: sqlite3.Connection, commit: Commit) -> str:
        bases = {_base(database, parent) for parent in commit.parents} - {""}
        base = commit.id if len(bases) > 1 else next(iter(bases), "")
        if not base and self._clone.trees.blob(commit.tree, ENVIRONMENT):
            _register(database, FOUNDING, None, commit)
            base = commit.id
        elif base and commit.message.startswith(_RECOVERY_SUBJECT):
            _register(database, RECOVERY, None, commit)
            base = commit.id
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
            _register(database, SIGNER, None, commit)


def _base(database: sqlite3.Connection, commit: str) -> str:
    query = "SELECT base FROM bases WHERE revision = ?"
    row = database.execute(query, (bytes.fromhex(commit),)).fetchone()
    return row[0].hex() if row else commit


def _register(
    database: sqlite3.Connection,
    path: str,
    blob: str | None,
    commit: Commit,
    table: str = "registry",
) -> None:
    row = encodable(path), blob and bytes.fromhex(blob), bytes.fromhex(commit.id)
    database.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", row)
