"""Whole-file writes, and reads that stay inside a directory."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. If `durable`, it survives a power cut on return."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if durable:
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


def write_whole(path: Path, data: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(data)


def crosses_link(root: Path, relative: str) -> bool:
    """Whether a directory on the way from `root` to `relative` is a symlink."""
    current = str(root)
    for part in relative.split("/")[:-1]:
        current = f"{current}/{part}"
        if os.path.islink(current):
            return True
    return False


def regular_files(directory: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every regular file below `directory`, by relative path. Symlinks are not followed."""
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
