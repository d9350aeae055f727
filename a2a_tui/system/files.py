"""Whole-file writes, and reads that stay inside a directory."""

import ctypes
import errno
import fcntl
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from a2a_tui.system.locks import is_locked

_AT_FDCWD = -100
_LINUX_NOREPLACE = 1
_MACOS_EXCL = 4
_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def replacing(
    path: Path, *, durable: bool = False, private: bool = False, partial: Path | None = None
) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. If `durable`, it survives a power cut on return.

    `partial` is where it lies until it is whole.
    """
    make_directory(path.parent, durable=durable)
    partial = partial or path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(partial, "xb", opener=_for_the_owner if private else None) as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # Tells it from one that a kill left.
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
            partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if durable:
        sync_directory(path.parent)


def make_directory(path: Path, *, durable: bool = True, mode: int = 0o777) -> None:
    """Make it with its parents. A file is only as durable as the new directories above it."""
    if not path.is_dir():
        make_directory(path.parent, durable=durable)
        path.mkdir(mode=mode, exist_ok=True)
        if durable:
            with suppress(PermissionError):  # One may write to a directory and not read it.
                sync_directory(path.parent)


def sync_directory(path: Path) -> None:
    directory = os.open(path, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def write_whole(path: Path, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(data)


def remove_abandoned_writes(directory: Path, *, empty_for: float) -> None:
    """Remove the temporary files of writers that died.

    An empty one may be about to be locked, so it must also be `empty_for` seconds old.
    """
    for partial in directory.glob(".*.tmp"):
        with suppress(FileNotFoundError):
            status = partial.stat()
            was_locked = status.st_size or time.time() - status.st_mtime >= empty_for
            if was_locked and not is_locked(partial):
                partial.unlink()


def open_unless_link(path: str) -> BinaryIO:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb")


def private_directory() -> Path | None:
    """Return a private directory with a short path, for sockets.

    None if another user could get into it.
    """
    path = Path(os.environ.get("XDG_RUNTIME_DIR") or "/tmp", f"a2a-tui-{os.getuid()}")
    try:
        path.mkdir(mode=0o700, exist_ok=True)
        status = path.lstat()
    except OSError:
        return None
    return path if (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700) else None


def crosses_link(root: Path, relative: str) -> bool:
    """Return whether a directory on the way from `root` to `relative` is a symlink."""
    current = str(root)
    for part in relative.split("/")[:-1]:
        current = f"{current}/{part}"
        if os.path.islink(current):
            return True
    return False


def regular_files(directory: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield every regular file below `directory`, by relative path. Symlinks are not followed."""
    if directory.is_symlink():
        return
    for folder, subfolders, names in os.walk(directory):
        subfolders.sort()
        for name in sorted(names):
            path = Path(folder, name)
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                yield path.relative_to(directory).as_posix(), status


def remove_tree(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    if directory.is_dir() and not directory.is_symlink():
        # Some tools, such as Go's, leave directories that are read-only.
        with suppress(OSError):
            directory.chmod(0o700)
        for folder, subfolders, _ in os.walk(directory):
            for path in (Path(folder, name) for name in subfolders):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(directory, ignore_errors=True)


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def rename_no_replace(source: Path, target: Path) -> None:
    old, new = os.fsencode(source), os.fsencode(target)
    if sys.platform == "darwin":
        code = ctypes.get_errno() if _libc.renamex_np(old, new, _MACOS_EXCL) else 0
    elif hasattr(_libc, "renameat2"):
        failed = _libc.renameat2(_AT_FDCWD, old, _AT_FDCWD, new, _LINUX_NOREPLACE)
        code = ctypes.get_errno() if failed else 0
    else:
        code = errno.ENOSYS
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        # NFS and musl lack the flag. A hard link refuses an existing target just as well.
        os.link(source, target, follow_symlinks=False)
        os.unlink(source)
    elif code:
        raise OSError(code, os.strerror(code), str(source), None, str(target))
