"""Read, compare and rewrite trees as lists of raw entries.

A queue directory may hold 100,000 entries. Bisecting and splicing its raw rows costs a small
part of what building an object for each entry does.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from a2a_tui.errors import BusError
from a2a_tui.git.blob import DIRECTORY, SUBMODULE, Blob
from a2a_tui.git.repository import Repository

_ROW = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
_MAX_DEPTH = 64


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    old: Blob | None
    new: Blob | None


class Trees:
    """A tree is named by its id; None is the empty tree."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._just_written: dict[str, list[bytes]] = {}
        self._rows = lru_cache(maxsize=24)(self._parse)
        self._subtree = lru_cache(maxsize=256)(self._find_subtree)

    def blob(self, tree: str | None, path: str) -> Blob | None:
        directory, _, name = path.rpartition("/")
        rows = self._rows(self._subtree(tree, directory))
        position = _position(rows, _encode(name))
        return None if position is None else self._blob(rows[position])

    def files(self, tree: str | None, directory: str, prefix: str = "") -> dict[str, Blob]:
        rows = self._starting(tree, directory, prefix)
        return {_name(row): self._blob(row) for row in rows if not _is_tree(row)}

    def folders(self, tree: str | None, directory: str) -> list[str]:
        return [_name(row) for row in self._starting(tree, directory, "") if _is_tree(row)]

    def walk(self, tree: str | None, directory: str) -> dict[str, Blob]:
        changes = self.compare(None, self._subtree(tree, directory))
        return {change.path: change.new for change in changes if change.new}

    def compare(self, old: str | None, new: str | None, at: str = "") -> Iterator[Change]:
        if old == new or at.count("/") > _MAX_DEPTH:
            return
        before, after = set(self._rows(old)), set(self._rows(new))
        gone = {_key(row): row for row in before - after}
        come = {_key(row): row for row in after - before}
        for key in sorted(gone.keys() | come.keys()):
            was, now = gone.get(key), come.get(key)
            path = at + key.decode(errors="surrogateescape")
            if _is_tree(was or now or b""):
                yield from self.compare(_id(was) if was else None, _id(now) if now else None, path)
            else:
                yield Change(
                    path, self._blob(was) if was else None, self._blob(now) if now else None
                )

    def rewrite(self, tree: str | None, changes: Mapping[str, Blob | None]) -> str | None:
        """Write the tree that results from setting or, for None, removing these paths."""
        rows = list(self._rows(tree))
        below: dict[str, dict[str, Blob | None]] = defaultdict(dict)
        for path, blob in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = blob
            elif blob is None:
                _remove(rows, _encode(name))
            else:
                self._store(blob)
                _insert(rows, blob.mode, name, blob.id)
        for name, inner in below.items():
            if subtree := self.rewrite(self._subtree(tree, name), inner):
                _insert(rows, DIRECTORY, name, subtree)
            else:
                _remove(rows, _encode(name) + b"/")
        if not rows:
            return None
        written = self._repository.write("tree", b"".join(rows))
        self._just_written = {written: rows}
        self._rows(written)
        return written

    def _store(self, blob: Blob) -> None:
        is_stored = blob.mode == SUBMODULE or self._repository.has(blob.id)
        if not is_stored and self._repository.write("blob", blob.read()) != blob.id:
            raise BusError("a file changed while it was being sent; it will be read again")

    def _parse(self, tree: str | None) -> list[bytes]:
        if tree is None:
            return []
        return self._just_written.get(tree) or _ROW.findall(self._repository.read(tree))

    def _find_subtree(self, tree: str | None, directory: str) -> str | None:
        for name in filter(None, directory.split("/")):
            rows = self._rows(tree)
            position = _position(rows, _encode(name) + b"/")
            if position is None:
                return None
            tree = _id(rows[position])
        return tree

    def _starting(self, tree: str | None, directory: str, prefix: str) -> list[bytes]:
        rows, start = self._rows(self._subtree(tree, directory)), _encode(prefix)
        if not prefix:
            return rows
        return rows[
            bisect_left(rows, start, key=_key) : bisect_left(rows, start + b"\xff", key=_key)
        ]

    def _blob(self, row: bytes) -> Blob:
        return self._repository.blob(_id(row), int(row[: row.index(b" ")], 8))


def _encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _is_tree(row: bytes) -> bool:
    return row.startswith((b"40000 ", b"040000 "))


def _key(row: bytes) -> bytes:
    """Git sorts a directory as if its name ended in a slash."""
    name = row[row.index(b" ") + 1 : -21]
    return name + b"/" if _is_tree(row) else name


def _name(row: bytes) -> str:
    return row[row.index(b" ") + 1 : -21].decode(errors="surrogateescape")


def _id(row: bytes) -> str:
    return row[-20:].hex()


def _position(rows: list[bytes], key: bytes) -> int | None:
    position = bisect_left(rows, key, key=_key)
    return position if position < len(rows) and _key(rows[position]) == key else None


def _remove(rows: list[bytes], key: bytes) -> None:
    if (position := _position(rows, key)) is not None:
        del rows[position]


def _insert(rows: list[bytes], mode: int, name: str, object_id: str) -> None:
    encoded = _encode(name)
    _remove(rows, encoded)
    _remove(rows, encoded + b"/")
    row = b"%o %s\0%s" % (mode, encoded, bytes.fromhex(object_id))
    rows.insert(bisect_left(rows, _key(row), key=_key), row)
