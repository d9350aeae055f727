"""Read and write a large git blob in pieces. pygit2 holds it whole, and the GIL meanwhile."""

import os
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob, blob_digest, pieces_of
from a2a_tui.git.command import bus_environment
from a2a_tui.git.damaged_objects import Unrepaired
from a2a_tui.system.files import replacing

LARGE_BYTES = 2**20
CHANGED = "a file changed while it was being sent; it will be read again"


def read_large(git_dir: Path, id: str, size: int, repair: Callable[[], bool]) -> Iterator[bytes]:
    """Yield a stored blob. If it breaks off, the repository is repaired and the rest is read."""
    digest, given = blob_digest(size), 0
    for is_last_try in (False, True):
        at = 0
        for piece in _from_git(git_dir, id, size):
            if (at := at + len(piece)) > given:
                new, given = piece[given - at :], at
                digest.update(new)
                yield new
        if digest.hexdigest() == id:
            return
        if not is_last_try:
            repair()
    raise Unrepaired(f"git object {id} cannot be read from {git_dir}. Run `git fsck` there.")


def _from_git(git_dir: Path, id: str, size: int) -> Iterator[bytes]:
    git = ["git", "--no-replace-objects", f"--git-dir={git_dir}", "-c", "core.bigFileThreshold=1m"]
    with subprocess.Popen(
        [*git, "cat-file", "blob", id],
        env=bus_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # A worker carries on after the first Ctrl-C.
    ) as process:
        assert process.stdout
        yield from pieces_of(process.stdout, size)


def write_large(objects: Path, blob: Blob, *, durable: bool) -> None:
    """Store a blob as a loose object, or nothing if its content does not have its id."""
    size, packer = blob.size(), zlib.compressobj(zlib.Z_BEST_SPEED)
    digest = blob_digest(size)
    # Under this name `git gc` clears away what a kill leaves.
    partial = objects / f"tmp_obj_{os.urandom(6).hex()}"
    with replacing(objects / blob.id[:2] / blob.id[2:], durable=durable, partial=partial) as file:
        file.write(packer.compress(b"blob %d\0" % size))
        for piece in blob.pieces():
            digest.update(piece)
            file.write(packer.compress(piece))
        file.write(packer.flush())
        if digest.hexdigest() != blob.id:
            raise BusError(CHANGED)
        partial.chmod(partial.stat().st_mode & 0o444)
