"""Read a large blob in pieces. pygit2 inflates it whole, and holds the GIL meanwhile."""

import subprocess
from collections.abc import Generator

from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.git.repository import Repository

PIECE_BYTES = 2**16
_SMALL_BYTES = 2**20


def pieces(repository: Repository, blob: Blob) -> Generator[bytes, None, None]:
    if blob.is_opened or blob.size() <= _SMALL_BYTES or not repository.has(blob.id):
        yield from blob.pieces(PIECE_BYTES)
        return
    git = ["git", "--no-replace-objects", f"--git-dir={repository.git_dir}"]
    with subprocess.Popen(
        [*git, "-c", "core.bigFileThreshold=1m", "cat-file", "blob", blob.id],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert process.stdout
        while piece := process.stdout.read(PIECE_BYTES):
            yield piece
    if process.returncode:
        repository.repair()  # Pieces have been given out, so only the next read gains by it.
        raise BusError(f"git object {blob.id} cannot be read from {repository.root}")
