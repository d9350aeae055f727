"""The words of every task's files, kept up to date from tree differences.

A scan of folded text finds any substring in any script. A token index would miss one or two
CJK characters, and parts of words.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.compaction_boundaries import stretches
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import folded
from a2a_tui.bus.indexes.sqlite_cache import (
    Cache,
    note_keys,
    noted_keys,
    read_cursor,
    start_anew,
    write_cursor,
)
from a2a_tui.bus.snapshot import Files, Snapshot
from a2a_tui.bus.task_record import Body, Record
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import ENVIRONMENT, Place
from a2a_tui.protocol.sealed import BrokenSeal

SEARCHED_BYTES = 2**20
"""A larger artifact or attachment is not searched."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS texts (path BLOB PRIMARY KEY, task TEXT, words BLOB);
"""
_MESSAGES = (Place.WAITING, Place.INBOX, Place.PROCESSING, Place.ARCHIVE, Place.RESPONSE)
_ARMOR, _CIPHERTEXT = "BEGIN AGE ENCRYPTED FILE", b"age-encryption.org/v1\n"
_FILES = (Place.ENVELOPE, Place.ATTACHMENT)


def tasks_saying(clone: Clone, draft: Draft, text: str) -> set[str]:
    if not (phrase := _searchable(text)):
        return set()

    def scan(database: sqlite3.Connection) -> list[tuple[bytes, str]]:
        database.execute("BEGIN IMMEDIATE")
        _advance(database, clone, draft.tip)
        query = "SELECT path, task FROM texts WHERE instr(words, ?)"
        return database.execute(query, (phrase,)).fetchall()

    cache = Cache(clone.state / "texts-4.sqlite", _SCHEMA)
    try:
        found = dict(cache.use(scan))
    finally:
        cache.close()
    for path, blob in draft.changes.items():
        found.pop(_bytes(path), None)
        if (read := _read(draft, path, blob, set())) and phrase in read[1]:
            found[_bytes(path)] = read[0]
    return set(found.values())


def _advance(database: sqlite3.Connection, clone: Clone, tip: Snapshot) -> None:
    if (noted := noted_keys(database)) and tip.sealing and noted != {tip.sealing.version}:
        start_anew(database, "texts")
    if (base := read_cursor(database)) == tip.commit:
        return
    repository = clone.repository
    is_behind = (
        base and tip.commit and repository.has(base) and repository.reaches(tip.commit, base)
    )
    if not is_behind or clone.snapshot(base).blob(ENVIRONMENT) != tip.blob(ENVIRONMENT):
        start_anew(database, "texts")
        base = None
    opened_with: set[str] = set()
    for stretch in stretches(clone, base, tip):
        for change in giving_way(stretch.changes):
            path = _bytes(change.path)
            if read := _read(stretch.end, change.path, change.new, opened_with):
                database.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (path, *read))
            elif change.new or not stretch.is_compaction:
                database.execute("DELETE FROM texts WHERE path = ?", (path,))
    note_keys(database, opened_with)
    write_cursor(database, tip.commit)


def _read(
    view: Files, path: str, blob: Blob | None, opened_with: set[str]
) -> tuple[str, bytes] | None:
    """Return the task that a file belongs to, and its words.

    Those of a sealed message are also its files'. The keys' version is added to `opened_with`.
    """
    place, task_id = view.layout.locate(path) or (None, "")
    if not (blob and place in (*_MESSAGES, *_FILES)):
        return None
    if (text := _text(path, blob, is_message=place in _MESSAGES)) is None:
        return None
    if _ARMOR in text and place in _MESSAGES and (record := Record(view, task_id)).is_sealed:
        opened_with.update([view.sealing.version] if view.sealing else [])
        text = _opened_text(record.body, is_answer=place is Place.RESPONSE)
    return task_id, _searchable(text)


def _opened_text(body: Body, *, is_answer: bool) -> str:
    file = body.response_file if is_answer else body.request_file
    if file is None or not (body.response if is_answer else body.request):
        return ""
    texts = [_text(file.path, file.blob, is_message=True)]
    for name, blob in (body.artifacts if is_answer else body.attachments).items():
        with suppress(BrokenSeal):
            texts.append(_text(name, blob, is_message=False))
    return " ".join(filter(None, texts))


def _text(path: str, blob: Blob, *, is_message: bool) -> str | None:
    if not blob.is_regular or blob.size() > SEARCHED_BYTES * (16 if is_message else 1):
        return None
    if (data := blob.read()).startswith(_CIPHERTEXT) or "\0" in (text := jsonfile.text_of(data)):
        return None
    return _unescaped(text, with_keys=not is_message) if path.lower().endswith(".json") else text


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
