"""One tree's entries, left in the bytes that git stores."""

import re
import threading
from array import array
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate, pairwise

_ROW = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
_SCANS = 16
"""A few look-ups for absent names, as of open tasks in the archive, cost less than parsing."""
_TREE_MODES = (b"40000 ", b"040000 ")


class TreeRows:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._scans_left = _SCANS

    @cached_property
    def _lengths(self) -> "array[int]":
        return array("I", map(len, _ROW.findall(self.data)))

    @cached_property
    def _bounds(self) -> "array[int]":
        self._scans_left = 0
        return array("I", accumulate(self._lengths, initial=0))

    def edited(self, rows: Mapping[bytes, bytes | None]) -> "TreeRows":
        """Return the rows with that of each key set or, for None, removed.

        The rest is copied in runs.
        """
        pieces, lengths, start, count = [], array("I"), 0, len(self)
        for key, row in sorted(rows.items()):
            at = bisect_left(range(count), key, start, key=self._key)
            pieces += [self._span(start, at - start), row or b""]
            lengths += self._lengths[start:at]
            lengths.extend([len(row)] if row else [])
            start = at + (at < count and self._key(at) == key)
        tree = TreeRows(b"".join([*pieces, self._span(start, count - start)]))
        tree._lengths, tree._scans_left = lengths + self._lengths[start:], 0
        return tree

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
        for at in range(bisect_left(range(len(self)), prefix, key=self._key), len(self)):
            if not self._key(at).startswith(prefix):
                return
            yield self._span(at, 1)

    def differences(self, other: "TreeRows") -> Iterator[tuple[bytes | None, bytes | None]]:
        """Yield each entry that differs, as it is here and there. Equal runs are leapt over."""
        here = there = 0
        leap, mine, theirs = 1, len(self), len(other)
        while here < mine and there < theirs:
            leap = min(leap, mine - here, theirs - there, 1024)
            was, now = self._span(here, leap), other._span(there, leap)
            if was == now:
                here, there, leap = here + leap, there + leap, leap * 2
            elif leap > 1:
                leap //= 2
            else:
                is_here, is_there = key_of(was) <= key_of(now), key_of(now) <= key_of(was)
                yield was if is_here else None, now if is_there else None
                here, there = here + is_here, there + is_there
        yield from ((self._span(at, 1), None) for at in range(here, mine))
        yield from ((None, other._span(at, 1)) for at in range(there, theirs))

    def _span(self, first: int, count: int) -> bytes:
        return self.data[self._bounds[first] : self._bounds[first + count]]

    def _key(self, at: int) -> bytes:
        return key_of(self.data[self._bounds[at] : self._bounds[at + 1]])


class RecentTrees:
    """Bounded by bytes as well as by count, since one tree may be megabytes."""

    _MOST, _BYTES, _AT_LEAST = 64, 32 * 2**20, 8

    def __init__(self) -> None:
        self._trees: OrderedDict[str, TreeRows] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, tree: str) -> TreeRows | None:
        with self._lock:
            if tree in self._trees:
                self._trees.move_to_end(tree)
            return self._trees.get(tree)

    def keep(self, tree: str, rows: TreeRows) -> TreeRows:
        with self._lock:
            trees = self._trees
            trees[tree] = rows
            while len(trees) > self._MOST or (
                len(trees) > self._AT_LEAST
                and sum(len(kept.data) for kept in trees.values()) > self._BYTES
            ):
                trees.popitem(last=False)
        return rows


def is_tree(row: bytes) -> bool:
    return row.startswith(_TREE_MODES)


def key_of(row: bytes) -> bytes:
    """Return a row's sort key. Git sorts a directory as if its name ended in a slash."""
    name = row[row.index(32) + 1 : -21]
    return name + b"/" if row.startswith(_TREE_MODES) else name
