"""Read a folder that an agent could write to, without being led out of it or made to wait."""

import errno
import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO


class NotPlainFile(OSError):
    """It is a link, a pipe, a folder or the like."""

    def __init__(self, path: str, *, is_hard_link: bool = False) -> None:
        super().__init__(errno.EINVAL, "it is not a plain file", path)
        self.is_hard_link = is_hard_link


def open_inside(root: Path, path: str, *, may_be_linked: bool = False) -> BinaryIO:
    """Open a regular file below `root`. No link below that is followed, even one made meanwhile.

    A file that has another name too is refused, unless it `may_be_linked`.
    """
    *folders, name = path.split("/")
    flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
    with ExitStack() as stack:
        stack.callback(os.close, at := os.open(root, flags | os.O_DIRECTORY))
        try:
            for folder in folders:
                at = os.open(folder, flags | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at)
                stack.callback(os.close, at)
            descriptor = os.open(name, flags | os.O_NOFOLLOW, dir_fd=at)
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENXIO):  # A link; a socket.
                raise NotPlainFile(path) from None
            raise
    status = os.fstat(descriptor)
    is_regular = stat.S_ISREG(status.st_mode)
    if not is_regular or (status.st_nlink > 1 and not may_be_linked):
        os.close(descriptor)
        raise NotPlainFile(path, is_hard_link=is_regular)
    return open(descriptor, "rb")


def read_inside(root: Path, path: str, most: int = -1, *, may_be_linked: bool = False) -> bytes:
    """Return up to `most` bytes of a file that `open_inside` accepts."""
    with open_inside(root, path, may_be_linked=may_be_linked) as file:
        return file.read(most)


def entries_below(root: Path) -> Iterator[os.DirEntry[str]]:
    """Yield all but the folders, at any depth. No link is followed, nor `root` if it is one."""
    folders = [] if root.is_symlink() else [str(root)]
    while folders:
        entries = []
        with suppress(OSError):
            entries = list(os.scandir(folders.pop()))
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                yield entry


def linked_from_outside(root: Path) -> set[str]:
    """Return the files below `root`, by relative path, that have another name outside it."""
    shared = {}
    for entry in entries_below(root):
        with suppress(OSError):
            if (status := entry.stat(follow_symlinks=False)).st_nlink > 1:
                shared[os.path.relpath(entry.path, root)] = status
    inside = Counter((status.st_dev, status.st_ino) for status in shared.values())
    return {path for path, at in shared.items() if inside[at.st_dev, at.st_ino] < at.st_nlink}


def remove_pipes(root: Path) -> None:
    """Remove the pipes below `root`, and links to pipes. Without their users they hold nothing."""
    for entry in entries_below(root):
        with suppress(OSError):
            if not entry.is_file() and stat.S_ISFIFO(entry.stat().st_mode):
                folder = os.path.dirname(entry.path)
                os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
                os.unlink(entry.path)
