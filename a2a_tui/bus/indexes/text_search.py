"""The words of every task's files, kept up to date from tree differences.

A scan of folded text finds any substring in any script. A token index would miss one or two
CJK characters, and parts of words.
"""

import json
import sqlite3
from collections.abc import Iterator

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.compaction_boundaries import stretches
from a2a_tui.bus.indexes.packed_rows import folded
from a2a_tui.bus.indexes.sqlite_cache import Cache, giving_way, read_cursor, write_cursor
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import ENVIRONMENT, Layout, Place

SEARCHED_BYTES = 2**20
"""A larger artifact or attachment is not searched."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS texts (path BLOB PRIMARY KEY, task TEXT, words BLOB);
"""
_MESSAGES = (Place.WAITING, Place.INBOX, Place.PROCESSING, Place.ARCHIVE, Place.RESPONSE)
_FILES = (Place.ENVELOPE, Place.ATTACHMENT)


def tasks_saying(clone: Clone, draft: Draft, text: str) -> set[str]:
    if not (phrase := _searchable(text)):
        return set()

    def scan(database: sqlite3.Connection) -> list[tuple[bytes, str]]:
        database.execute("BEGIN IMMEDIATE")
        _advance(database, clone, draft.tip)
        query = "SELECT path, task FROM texts WHERE instr(words, ?)"
        return database.execute(query, (phrase,)).fetchall()

    cache = Cache(clone.state / "texts-3.sqlite", _SCHEMA)
    try:
        found = dict(cache.use(scan))
    finally:
        cache.close()
    for path, blob in draft.changes.items():
        found.pop(_bytes(path), None)
        if (read := _read(draft.layout, path, blob)) and phrase in read[1]:
            found[_bytes(path)] = read[0]
    return set(found.values())


def _advance(database: sqlite3.Connection, clone: Clone, tip: Snapshot) -> None:
    if (base := read_cursor(database)) == tip.commit:
        return
    repository = clone.repository
    is_behind = (
        base and tip.commit and repository.has(base) and repository.reaches(tip.commit, base)
    )
    if not is_behind or clone.snapshot(base).blob(ENVIRONMENT) != tip.blob(ENVIRONMENT):
        database.execute("DELETE FROM texts")
        base = None
    for stretch in stretches(clone, base, tip):
        for change in giving_way(stretch.changes):
            path = _bytes(change.path)
            if read := _read(tip.layout, change.path, change.new):
                database.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (path, *read))
            elif change.new or not stretch.is_compaction:
                database.execute("DELETE FROM texts WHERE path = ?", (path,))
    write_cursor(database, tip.commit)


def _read(layout: Layout, path: str, blob: Blob | None) -> tuple[str, bytes] | None:
    """Return the task that a file belongs to, and its words."""
    place, task_id = layout.locate(path) or (None, "")
    if not (blob and blob.is_regular and place in (*_MESSAGES, *_FILES)):
        return None
    if blob.size() > SEARCHED_BYTES * (1 if place in _FILES else 16):
        return None
    if "\0" in (text := jsonfile.text_of(blob.read())):
        return None
    if path.lower().endswith(".json"):
        text = _unescaped(text, with_keys=place in _FILES)
    return task_id, _searchable(text)


def _unescaped(text: str, *, with_keys: bool) -> str:
    """Return the words of a JSON text.

    JSON may spell any letter as an escape. A message's keys would match every task.
    """
    try:
        return " ".join(_values(json.loads(text), with_keys))
    except (ValueError, RecursionError):
        return text


def _values(value: object, with_keys: bool) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value.items()] if with_keys else [v for k, v in value.items() if k != "jsonrpc"]
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _values(inner, with_keys)
    elif value is not None:
        yield str(value)


def _searchable(text: str) -> bytes:
    return _bytes(" ".join(folded(text).split()))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
