"""The working tree, read like a snapshot. Symlinks are never followed."""

import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from pathlib import Path

from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import PIECE_BYTES, SYMLINK, Blob, blob_id, pieces_of, streamed_blob_id
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import Place
from a2a_tui.system.files import crosses_link, open_unless_link, regular_files

_Version = tuple[int, int, int]
_COARSE_NANOSECONDS = 100_000_000
"""File times are coarse, so a file just written may change again unnoticed."""
_last_looks: dict[tuple[Path, str], tuple[str | None, dict[str, _Version], set[str]]] = {}
"""By directory: its tree, the files' versions, and the names that must be looked at again."""


class Disk:
    def __init__(self, root: Path, head: Snapshot) -> None:
        self._root = root
        self._head = head
        self.layout = head.layout
        self.sealing = head.sealing

    def blob(self, path: str) -> Blob | None:
        return None if crosses_link(self._root, path) else self._blob(path)

    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]:
        names = (name for name in self.names(directory) if name.startswith(prefix))
        return {name: blob for name in names if (blob := self._blob(f"{directory}/{name}"))}

    def folders(self, directory: str) -> list[str]:
        paths = (self._root / directory / name for name in self.names(directory))
        return [path.name for path in paths if path.is_dir() and not path.is_symlink()]

    def walk(self, directory: str) -> dict[str, Blob]:
        if crosses_link(self._root, directory):
            return {}
        names = (name for name, _ in regular_files(self._root / directory))
        return {name: blob for name in names if (blob := self._blob(f"{directory}/{name}"))}

    def has_unread(self, directory: str) -> bool:
        return False

    def removed_author(self, task_id: str, place: Place, blob: Blob, named: str | None) -> None:
        """Return None, as a file is judged once it is staged."""

    def names(self, directory: str) -> list[str]:
        try:
            is_reachable = not crosses_link(self._root, f"{directory}/")
            return os.listdir(self._root / directory) if is_reachable else []
        except (FileNotFoundError, NotADirectoryError):
            return []

    def differing(self, directory: str) -> list[str]:
        """Return the names in a directory whose files differ from the committed ones.

        A file that matched before is read again only if it or its committed version has changed.
        """
        trees, key = self._head.trees, (self._root, directory)
        settled_before = time.time_ns() - _COARSE_NANOSECONDS
        tree, versions = trees.subtree(self._head.tree, directory), self._versions(directory)
        old_tree, before, others = _last_looks.get(key, (None, {}, set()))
        committed: Mapping[str, Blob | None]
        if old_tree and trees.exists(old_tree):
            committed = {change.path: change.new for change in trees.compare(old_tree, tree)}
        else:
            committed, before = self._head.files(directory), {}
        suspects = {name for name in (*committed, *others) if "/" not in name}
        if versions != before:
            suspects |= {name for name, _ in versions.items() ^ before.items()}
        found = []
        for name in suspects:
            path = f"{directory}/{name}"
            on_disk = self._blob(path) if name in versions else None
            if on_disk != (committed[name] if name in committed else self._head.blob(path)):
                found.append(name)
        unsure = {n for n in suspects if n in versions and versions[n][2] > settled_before}
        _last_looks[key] = tree, versions, {*found, *unsure}
        return found

    def changed_at(self, path: str) -> float:
        """Return when the file was last written or renamed."""
        try:
            return os.lstat(f"{self._root}/{path}").st_ctime
        except OSError:
            return 0.0

    def _versions(self, directory: str) -> dict[str, _Version]:
        found = {}
        if not crosses_link(self._root, f"{directory}/"):
            with suppress(FileNotFoundError, NotADirectoryError), ExitStack() as stack:
                stack.callback(
                    os.close,
                    folder := os.open(self._root / directory, os.O_RDONLY | os.O_DIRECTORY),
                )
                for name in os.listdir(folder):
                    try:
                        status = os.lstat(name, dir_fd=folder)
                    except FileNotFoundError:
                        continue
                    found[name] = status.st_ino, status.st_size, status.st_ctime_ns
        return found

    def _blob(self, path: str) -> Blob | None:
        location = f"{self._root}/{path}"
        try:
            status = os.lstat(location)
            if stat.S_ISLNK(status.st_mode):
                return Blob.of(os.fsencode(os.readlink(location)), SYMLINK)
            if not stat.S_ISREG(status.st_mode):
                return None
            version = (status.st_ino, status.st_size, status.st_ctime_ns)
            is_settled = time.time_ns() - status.st_ctime_ns > _COARSE_NANOSECONDS
            exact, with_lf = (_hashes if is_settled else _hashes.__wrapped__)(location, version)
        except (FileNotFoundError, NotADirectoryError):
            return None
        # Git may have checked the file out with CRLF; it is then unchanged.
        if with_lf and (committed := self._head.blob(path)) and committed.id == with_lf:
            return committed
        return Blob.streamed(exact, status.st_size, partial(_pieces, location))


def _pieces(location: str) -> Iterator[bytes]:
    # If it is gone or unreadable, it is listed as invalid, or fails the check of its id.
    with suppress(OSError), open_unless_link(location) as file:
        yield from pieces_of(file, limits.FILE_BYTES + 1)


def _pieces_with_lf(location: str) -> Iterator[bytes]:
    carried = b""
    for piece in _pieces(location):
        # A CRLF may straddle two pieces.
        piece, carried = carried + piece.removesuffix(b"\r"), b"\r" * piece.endswith(b"\r")
        yield piece.replace(b"\r\n", b"\n")
    yield carried


@lru_cache(maxsize=1024)  # Each task leaves an entry or two that nobody asks for again.
def _hashes(location: str, version: _Version) -> tuple[str, str | None]:
    """Return a file's blob id and, if it has any CRLF, the id that it would have with LF."""
    if version[1] <= PIECE_BYTES:
        data = b"".join(_pieces(location))
        return blob_id(data), blob_id(data.replace(b"\r\n", b"\n")) if b"\r\n" in data else None
    size, lf_size = (sum(map(len, read(location))) for read in (_pieces, _pieces_with_lf))
    with_lf = streamed_blob_id(lf_size, _pieces_with_lf(location)) if lf_size < size else None
    return streamed_blob_id(size, _pieces(location)), with_lf
