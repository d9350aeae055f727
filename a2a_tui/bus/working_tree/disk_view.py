"""The working tree, read like a snapshot. Symlinks are never followed."""

import os
import stat
import time
from functools import lru_cache, partial
from pathlib import Path

from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import SYMLINK, Blob, blob_id
from a2a_tui.protocol import limits
from a2a_tui.system.files import crosses_link, open_unless_link, regular_files


class Disk:
    def __init__(self, root: Path, head: Snapshot) -> None:
        self._root = root
        self._head = head
        self.layout = head.layout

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

    def names(self, directory: str) -> list[str]:
        try:
            is_reachable = not crosses_link(self._root, f"{directory}/")
            return os.listdir(self._root / directory) if is_reachable else []
        except (FileNotFoundError, NotADirectoryError):
            return []

    def changed_at(self, path: str) -> float:
        """When the file was last written or renamed."""
        try:
            return os.lstat(f"{self._root}/{path}").st_ctime
        except OSError:
            return 0.0

    def _blob(self, path: str) -> Blob | None:
        location = f"{self._root}/{path}"
        try:
            status = os.lstat(location)
            if stat.S_ISLNK(status.st_mode):
                return Blob.of(os.fsencode(os.readlink(location)), SYMLINK)
            if not stat.S_ISREG(status.st_mode):
                return None
            version = (status.st_ino, status.st_size, status.st_ctime_ns)
            # File times are coarse, so a file just written may change again unnoticed.
            is_settled = time.time() - status.st_ctime > 0.1
            exact, with_lf = (_hashes if is_settled else _hashes.__wrapped__)(location, version)
        except (FileNotFoundError, NotADirectoryError):
            return None
        # Git may have checked the file out with CRLF; it is then unchanged.
        if with_lf and (committed := self._head.blob(path)) and committed.id == with_lf:
            return committed
        return Blob(exact, partial(_read, location), partial(int, status.st_size))


def _read(location: str) -> bytes:
    try:
        with open_unless_link(location) as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError:
        # Gone or unreadable. It is then listed as invalid, or fails the check of its id.
        return b""


@lru_cache(maxsize=16_384)
def _hashes(location: str, _version: tuple[int, int, int]) -> tuple[str, str | None]:
    data = _read(location)
    return blob_id(data), blob_id(data.replace(b"\r\n", b"\n")) if b"\r\n" in data else None
