"""Write the objects of one push together: as one pack, if that is quicker.

As loose files, each would be opened, inflated and compressed again by the push, and fsynced
where there is no remote. Each version of a wide directory would also be compressed whole, only
for the push to search out the few rows that differ.
"""

import hashlib
import random
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob, id_of
from a2a_tui.git.blob_streaming import CHANGED
from a2a_tui.git.command import run_git
from a2a_tui.git.damaged_objects import COMPLAINT
from a2a_tui.git.repository import Repository
from a2a_tui.system.files import sync_directory

_MANY_OBJECTS, _MANY_COMMITS, _MANY_BYTES = 200, 3, 2**17
"""Less does not repay the start of git."""
_SMALL_BYTES, _MOST_BYTES = 2**14, 8 * 2**20
_TYPES = {"commit": 1, "tree": 2, "blob": 3, "delta": 7}
_LONGEST_INSERT, _LONGEST_COPY = 0x7F, 0xFFFF
_LONGEST_CHAIN = 50
"""Of deltas, as in git's own packs. A read may have to go through all of them."""


class Edit(NamedTuple):
    """How an object is made from another."""

    base: str
    base_size: int
    pieces: Sequence[slice | bytes]
    """Parts of the base, and new bytes."""


class ObjectBatch:
    """Takes objects as a repository does. They can be read only after `flush`."""

    def __init__(self, repository: Repository, commits: int = 1) -> None:
        """`commits` is how many are to be written."""
        self._repository, self._commits = repository, commits
        self._whole: dict[str, tuple[str, bytes]] = {}
        self._deltas: dict[str, bytes] = {}
        self._depths: dict[str, int] = {}
        self._bytes = 0

    def holds(self, id: str) -> bool:
        return id in self._whole or id in self._deltas

    def write(self, kind: str, data: bytes, edit: Edit | None = None) -> str:
        is_delta = self._commits >= _MANY_COMMITS and self._commits * len(data) >= _MANY_BYTES
        depth = self._depths.get(edit.base, 0) + 1 if edit else 0
        edit = edit if is_delta and depth <= _LONGEST_CHAIN else None
        if len(data) > _SMALL_BYTES and not edit and kind != "commit":
            return self._repository.write(kind, data)
        id = id_of(kind, data)
        # A tree is there already if an earlier try lost its race. Blobs are looked for by `Trees`.
        if self.holds(id) or (kind == "tree" and self._repository.is_stored(id)):
            return id
        if edit:
            self._deltas[id] = _entry("delta", b"".join(_delta(edit, len(data))), edit.base)
            self._depths[id] = depth
            self._bytes += len(self._deltas[id])
        else:
            self._whole[id] = kind, data
            self._bytes += len(data)
        if self._bytes > _MOST_BYTES:
            self.flush()
        return id

    def write_blob(self, blob: Blob) -> None:
        if self.holds(blob.id):
            return
        if blob.size() > _SMALL_BYTES:
            self._repository.write_blob(blob)
        elif self.write("blob", blob.read()) != blob.id:
            raise BusError(CHANGED)

    def flush(self) -> None:
        whole, deltas = list(self._whole.values()), list(self._deltas.values())
        self._whole, self._deltas, self._depths, self._bytes = {}, {}, {}, 0
        if len(whole) < _MANY_OBJECTS and not deltas:
            for kind, data in whole:
                self._repository.write(kind, data)
            return
        # A pack is named by its bytes, and libgit2 would remember a damaged one by that name.
        random.shuffle(whole)
        pack = struct.pack(">4sII", b"PACK", 2, len(whole) + len(deltas))
        # Deltas stay in order, or git might fill in a base that a later one makes, and refuse both.
        pack += b"".join([*(_entry(kind, data) for kind, data in whole), *deltas])
        self._store(pack + hashlib.sha1(pack, usedforsecurity=False).digest())

    def _store(self, pack: bytes) -> None:
        repository = self._repository
        indexing = "-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin", "--fix-thin"
        finished = run_git(repository.root, *indexing, stdin=pack)
        if not finished.ok and COMPLAINT.search(finished.err) and repository.repair():
            finished = run_git(repository.root, *indexing, stdin=pack)  # A base was damaged.
        if not finished.ok:
            raise OSError(f"git cannot store its objects: {finished.words}")
        sync_directory(repository.common_dir / "objects" / "pack")


def _entry(kind: str, data: bytes, base: str = "") -> bytes:
    """Return an object as `git help format-pack` lays it out."""
    first, rest = _TYPES[kind] << 4 | len(data) & 0x0F, len(data) >> 4
    header = bytes([first | 0x80]) + _number(rest) if rest else bytes([first])
    # Setting up zlib's usual tables takes longer than compressing so little.
    packer = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=12, memLevel=4)
    return header + bytes.fromhex(base) + packer.compress(data) + packer.flush()


def _delta(edit: Edit, size: int) -> Iterator[bytes]:
    yield _number(edit.base_size) + _number(size)
    for piece in edit.pieces:
        if isinstance(piece, bytes):
            for at in range(0, len(piece), _LONGEST_INSERT):
                part = piece[at : at + _LONGEST_INSERT]
                yield bytes([len(part)]) + part
        else:
            for at in range(piece.start, piece.stop, _LONGEST_COPY):
                # The first byte says: copy, with four bytes of offset and two of length.
                yield struct.pack("<BIH", 0xBF, at, min(piece.stop - at, _LONGEST_COPY))


def _number(value: int) -> bytes:
    """Return seven bits to a byte, lowest first. A set top bit says that more follow."""
    *first, last = (value >> at & 0x7F for at in range(0, max(value.bit_length(), 1), 7))
    return bytes([*(bits | 0x80 for bits in first), last])
