"""Read, compare and rewrite trees as lists of raw entries.

A queue directory may hold 100,000 entries. Bisecting and splicing its raw rows costs a small
part of what building an object for each entry does.
"""

import re
import threading
from array import array
from bisect import bisect_left
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import field
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from a2a_tui.errors import BusError
from a2a_tui.git.blob import DIRECTORY, SUBMODULE, Blob
from a2a_tui.git.object_batch import Edit, ObjectBatch
from a2a_tui.git.repository import Commit, Repository
from a2a_tui.lazy_dataclasses import dataclass

_ROW = re.compile(rb"[^\0]*\0.{20}", re.DOTALL)
_SCANS = 16
"""A few look-ups for absent names, as of open tasks in the archive, cost less than parsing."""
_MOST_KEYS = 10_000
_TREE_MODES = (b"40000 ", b"040000 ")


class TreeRows:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._scans_left = _SCANS
        self._searches = 0

    @cached_property
    def _lengths(self) -> "array[int]":
        return array("I", map(len, _ROW.findall(self.data)))

    @cached_property
    def _bounds(self) -> "array[int]":
        self._scans_left = 0
        return array("I", accumulate(self._lengths, initial=0))

    @cached_property
    def _keys(self) -> list[bytes]:
        """Worth its memory only in a tree that is searched more often than it has rows."""
        return list(map(key_of, self))

    def edited(self, rows: Mapping[bytes, bytes | None]) -> tuple["TreeRows", list[slice | bytes]]:
        """Return the rows with that of each key set or, for None, removed.

        With them come their pieces: the runs that are copied, and the new rows between those.
        """
        pieces: list[slice | bytes] = []
        lengths, start, count, bounds = array("I"), 0, len(self), self._bounds
        for key, row in sorted(rows.items()):
            at = bisect_left(range(count), key, start, key=self._key)
            pieces += [slice(bounds[start], bounds[at]), row or b""]
            lengths += self._lengths[start:at]
            lengths.extend([len(row)] if row else [])
            start = at + (at < count and self._key(at) == key)
        pieces.append(slice(bounds[start], bounds[count]))
        tree = TreeRows(b"".join(p if isinstance(p, bytes) else self.data[p] for p in pieces))
        tree._lengths, tree._scans_left = lengths + self._lengths[start:], 0
        return tree, pieces

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[bytes]:
        return (self.data[start:end] for start, end in pairwise(self._bounds))

    def find(self, key: bytes) -> bytes | None:
        row = next(self.starting(key), None)
        return row if row and key_of(row) == key else None

    def starting(self, prefix: bytes) -> Iterator[bytes]:
        if self._scans_left > 0:
            self._scans_left -= 1
            if prefix.removesuffix(b"/") not in self.data:
                return
        self._searches += 1
        if (count := len(self)) < min(self._searches, _MOST_KEYS):
            first = bisect_left(self._keys, prefix)
        else:
            first = bisect_left(range(count), prefix, key=self._key)
        for at in range(first, count):
            if not self._key(at).startswith(prefix):
                return
            yield self._span(at, 1)

    def differences(self, other: "TreeRows") -> Iterator[tuple[bytes | None, bytes | None]]:
        """Yield each entry that differs, as it is here and there. Equal runs are leapt over.

        `other` takes the lengths of those runs from us, so a walk along history parses only
        the rows that change.
        """
        data, lengths, count = other.data, array("I"), len(self)
        here, offset, leap = 0, 0, 1
        while here < count:
            leap = min(leap, count - here, 1024)
            was = self._span(here, leap)
            if data.startswith(was, offset):
                lengths += self._lengths[here : here + leap]
                here, offset, leap = here + leap, offset + len(was), leap * 2
            elif leap > 1:
                leap //= 2
            elif not (found := _ROW.match(data, offset)):
                break
            else:
                ours, theirs = key_of(was), key_of(now := found[0])
                yield was if ours <= theirs else None, now if theirs <= ours else None
                here += ours <= theirs
                if theirs <= ours:
                    lengths.append(len(now))
                    offset += len(now)
        yield from ((self._span(at, 1), None) for at in range(here, count))
        for found in _ROW.finditer(data, offset):
            lengths.append(len(found[0]))
            yield None, found[0]
        other._lengths, other._scans_left = lengths, 0

    def _span(self, first: int, count: int) -> bytes:
        return self.data[self._bounds[first] : self._bounds[first + count]]

    def _key(self, at: int) -> bytes:
        return key_of(self.data[self._bounds[at] : self._bounds[at + 1]])


class RecentTrees:
    """Bounded by bytes as well as by count, since one tree may be megabytes."""

    _MOST, _BYTES, _AT_LEAST = 64, 32 * 2**20, 8

    def __init__(self) -> None:
        self._trees: OrderedDict[str, TreeRows] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, tree: str) -> TreeRows | None:
        with self._lock:
            if tree in self._trees:
                self._trees.move_to_end(tree)
            return self._trees.get(tree)

    def keep(self, tree: str, rows: TreeRows) -> TreeRows:
        with self._lock:
            trees = self._trees
            self._bytes += 0 if tree in trees else len(rows.data)
            trees[tree] = rows
            while len(trees) > self._MOST or (
                len(trees) > self._AT_LEAST and self._bytes > self._BYTES
            ):
                self._bytes -= len(trees.popitem(last=False)[1].data)
        return rows


def is_tree(row: bytes) -> bool:
    return row.startswith(_TREE_MODES)


def key_of(row: bytes) -> bytes:
    """Return a row's sort key. Git sorts a directory as if its name ended in a slash."""
    name = row[row.index(32) + 1 : -21]
    return name + b"/" if row.startswith(_TREE_MODES) else name


_EMPTY = TreeRows(b"")
MAX_DEPTH = 64
MAX_REPEATS = 50_000
"""Entries read in directories that are copies of others, on top of ten for each that is not."""
_MAX_REPEATS_IN_FOLDER = 5_000


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    old: Blob | None
    new: Blob | None

    @property
    def is_unread(self) -> bool:
        """It stands for all that lies in a directory past the limits."""
        return self.old is None and self.new is None


@dataclass
class _Allowance:
    """A few trees that name each other over and over can spell billions of paths."""

    entries: int
    within: tuple[str, ...] = ()
    """The only directories to read, each with its slash. Empty for all."""
    seen: set[int] = field(default_factory=set)

    def covers(self, path: str) -> bool:
        """Return whether a file or a directory lies within, or on the way there."""
        is_above = path.endswith("/") and any(each.startswith(path) for each in self.within)
        return is_above or path.startswith(self.within)


class Trees:
    """A tree is named by its id; None is the empty tree."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.always_read: set[str] = set()
        """Directories, with their slash, that a copy made elsewhere must not hide."""
        self._recent = RecentTrees()
        self._last = "", ""
        """The commit that `own_changes` was last given, and its tree: mostly the next's parent."""
        self.subtree = lru_cache(maxsize=256)(self._find_subtree)
        self._file = lru_cache(maxsize=2048)(lambda row: (_name(row), self._blob(row)))

    def exists(self, tree: str) -> bool:
        return self._repository.has(tree)

    def blob(self, tree: str | None, path: str) -> Blob | None:
        directory, _, name = path.rpartition("/")
        row = self._rows(self.subtree(tree, directory)).find(_encode(name))
        return self._blob(row) if row else None

    def files(self, tree: str | None, directory: str, prefix: str = "") -> dict[str, Blob]:
        rows = self._starting(tree, directory, prefix)
        return dict(self._file(row) for row in rows if not is_tree(row))

    def folders(self, tree: str | None, directory: str) -> list[str]:
        return [_name(row) for row in self._starting(tree, directory, "") if is_tree(row)]

    def count(self, tree: str | None, directory: str) -> int:
        return len(self._rows(self.subtree(tree, directory)))

    def walk(self, tree: str | None, directory: str) -> dict[str, Blob]:
        return {change.path: change.new for change in self._below(tree, directory) if change.new}

    def has_unread(self, tree: str | None, directory: str) -> bool:
        """Return whether `walk` leaves out something that lies past the limits."""
        return any(change.is_unread for change in self._below(tree, directory))

    def compare(self, old: str | None, new: str | None) -> Iterator[Change]:
        return self._compare(old, new, "", _Allowance(MAX_REPEATS))

    def own_changes(self, commit: Commit, within: tuple[str, ...] = ()) -> Iterator[Change]:
        """Yield what a commit changed. For a merge, only what differs from every parent.

        With `within`, no directories but these are read. Each ends in a slash.
        """
        (last, its_tree), self._last = self._last, (commit.id, commit.tree)
        read = self._repository.commit
        before = [its_tree if parent == last else read(parent).tree for parent in commit.parents]
        first, others = before[0] if before else None, before[1:]
        for change in self._compare(first, commit.tree, "", _Allowance(MAX_REPEATS, within)):
            if all(self.blob(tree, change.path) != change.new for tree in others):
                yield change

    def _below(self, tree: str | None, directory: str) -> Iterator[Change]:
        allowance = _Allowance(_MAX_REPEATS_IN_FOLDER)
        return self._compare(None, self.subtree(tree, directory), "", allowance)

    def _compare(
        self, old: str | None, new: str | None, at: str, allowance: _Allowance
    ) -> Iterator[Change]:
        if old == new:
            return
        is_repeat = hash((old, new)) in allowance.seen and at not in self.always_read
        if at.count("/") > MAX_DEPTH or (is_repeat and allowance.entries <= 0):
            yield Change(f"{at}.unread", None, None)
            return
        allowance.seen.add(hash((old, new)))
        for was, now in self._rows(old).differences(self._rows(new)):
            allowance.entries += -1 if is_repeat else 10
            path = at + key_of(was or now or b"").decode(errors="surrogateescape")
            if allowance.within and not allowance.covers(path):
                continue
            if is_tree(was or now or b""):
                below = _id(was) if was else None, _id(now) if now else None
                yield from self._compare(*below, path, allowance)
            else:
                yield Change(
                    path, self._blob(was) if was else None, self._blob(now) if now else None
                )

    def rewrite(self, tree: str | None, changes: Mapping[str, Blob | None]) -> str | None:
        """Write the tree that results from setting or, for None, removing these paths."""
        written = self.rewrite_in(batch := ObjectBatch(self._repository), tree, changes)
        batch.flush()
        return written

    def rewrite_in(
        self, batch: ObjectBatch, tree: str | None, changes: Mapping[str, Blob | None]
    ) -> str | None:
        """Like `rewrite`, but the caller flushes the batch. `tree` may be in it too."""
        if (before := self._recent.get(tree) if tree else _EMPTY) is None:
            if tree and batch.holds(tree):
                batch.flush()
            before = self._rows(tree)
        rows: dict[bytes, bytes | None] = {}
        below: dict[str, dict[str, Blob | None]] = defaultdict(dict)
        for path, blob in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = blob
            elif blob is None:
                rows[_encode(name)] = None
            else:
                self._store(blob, batch)
                rows |= _in_place(blob.mode, name, blob.id)
        for name, inner in below.items():
            was = before.find(_encode(name) + b"/")
            subtree = self.rewrite_in(batch, _id(was) if was else None, inner)
            rows |= _in_place(DIRECTORY, name, subtree) if subtree else {_encode(name) + b"/": None}
        edited, pieces = before.edited(rows)
        if not edited.data:
            return None
        edit = Edit(tree, len(before.data), pieces) if tree else None
        written = batch.write("tree", edited.data, edit)
        self._recent.keep(written, edited)
        return written

    def _store(self, blob: Blob, batch: ObjectBatch) -> None:
        if blob.is_opened:
            raise BusError("the clear text of a sealed task is never written to the bus")
        if not (blob.mode == SUBMODULE or self._repository.is_stored(blob.id)):
            batch.write_blob(blob)

    def _rows(self, tree: str | None) -> TreeRows:
        if tree is None:
            return _EMPTY
        if (rows := self._recent.get(tree)) is None:
            rows = self._recent.keep(tree, TreeRows(self._repository.read_tree(tree)))
        return rows

    def _find_subtree(self, tree: str | None, directory: str) -> str | None:
        for name in filter(None, directory.split("/")):
            if (row := self._rows(tree).find(_encode(name) + b"/")) is None:
                return None
            tree = _id(row)
        return tree

    def _starting(self, tree: str | None, directory: str, prefix: str) -> Iterator[bytes]:
        rows = self._rows(self.subtree(tree, directory))
        return rows.starting(_encode(prefix)) if prefix else iter(rows)

    def _blob(self, row: bytes) -> Blob:
        return self._repository.blob(_id(row), int(row[: row.index(b" ")], 8))


def _encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _name(row: bytes) -> str:
    return row[row.index(b" ") + 1 : -21].decode(errors="surrogateescape")


def _id(row: bytes) -> str:
    return row[-20:].hex()


def _in_place(mode: int, name: str, object_id: str) -> dict[bytes, bytes | None]:
    """Return a row, in place of both the file and the directory of its name."""
    encoded = _encode(name)
    row = b"%o %s\0%s" % (mode, encoded, bytes.fromhex(object_id))
    return {encoded: None, encoded + b"/": None, key_of(row): row}
