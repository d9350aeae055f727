"""Folders on a tmpfs, where git's many small files cost less and an fsync costs nothing."""

import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

_TMPFS = "/dev/shm"
_ROOM = 2 << 30


@contextmanager
def folder_in_memory():
    """Yield None if there is no such place. A container's is often small, and runs no scripts."""
    status = os.statvfs(_TMPFS) if os.access(_TMPFS, os.W_OK) else None
    if not status or status.f_flag & os.ST_NOEXEC or status.f_bavail * status.f_frsize < _ROOM:
        yield None
        return
    folder = Path(tempfile.mkdtemp(prefix="pytest-", dir=_TMPFS)).resolve()
    yield folder
    with suppress(OSError):  # What a failed test left stays, to be looked at.
        folder.rmdir()
