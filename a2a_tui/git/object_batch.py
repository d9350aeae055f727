"""Write many small objects as one pack.

As loose files, each would be opened, inflated and compressed again by the push, and fsynced
where there is no remote.
"""

import hashlib
import random
import struct
import zlib

from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.git.blob_streaming import CHANGED
from a2a_tui.git.command import run_git
from a2a_tui.git.repository import Repository
from a2a_tui.system.files import sync_directory

MANY_OBJECTS = 200
"""Fewer do not repay the start of git."""
_SMALL_BYTES, _MOST_BYTES = 2**14, 8 * 2**20
_TYPES = {"tree": 2, "blob": 3}


class ObjectBatch:
    """Takes objects as a repository does. They can be read only after `flush`."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._objects: dict[str, tuple[str, bytes]] = {}
        self._bytes = 0

    def write(self, kind: str, data: bytes) -> str:
        if len(data) > _SMALL_BYTES:
            return self._repository.write(kind, data)
        whole = b"%s %d\0%s" % (kind.encode(), len(data), data)
        object_id = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        # A tree is there already if an earlier try lost its race. Blobs are looked for by `Trees`.
        if kind == "blob" or not self._repository.is_stored(object_id):
            self._objects[object_id] = kind, data
            self._bytes += len(data)
        if self._bytes > _MOST_BYTES:
            self.flush()
        return object_id

    def write_blob(self, blob: Blob) -> None:
        if blob.id in self._objects:
            return
        if blob.size() > _SMALL_BYTES:
            self._repository.write_blob(blob)
        elif self.write("blob", blob.read()) != blob.id:
            raise BusError(CHANGED)

    def flush(self) -> None:
        objects, self._objects, self._bytes = list(self._objects.values()), {}, 0
        if len(objects) < MANY_OBJECTS:
            for kind, data in objects:
                self._repository.write(kind, data)
            return
        # A pack is named by its bytes, and libgit2 would remember a damaged one by that name.
        random.shuffle(objects)
        pack = struct.pack(">4sII", b"PACK", 2, len(objects))
        pack += b"".join(_entry(kind, data) for kind, data in objects)
        pack += hashlib.sha1(pack, usedforsecurity=False).digest()
        indexing = "-c", "core.fsync=pack,pack-metadata", "index-pack", "--stdin"
        if not (finished := run_git(self._repository.root, *indexing, stdin=pack)).ok:
            raise OSError(f"git cannot store its objects: {finished.words}")
        sync_directory(self._repository.common_dir / "objects" / "pack")


def _entry(kind: str, data: bytes) -> bytes:
    """Return an object as `git help format-pack` lays it out."""
    header, rest = [_TYPES[kind] << 4 | len(data) & 0x0F], len(data) >> 4
    while rest:
        header[-1] |= 0x80
        header.append(rest & 0x7F)
        rest >>= 7
    # Setting up zlib's usual tables takes longer than compressing so little.
    packer = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=12, memLevel=4)
    return bytes(header) + packer.compress(data) + packer.flush()
