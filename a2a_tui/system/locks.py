"""Locks that the kernel frees when their holder dies, so none can go stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def try_lock(path: Path) -> int | None:
    """Return a descriptor that holds the lock until it is closed, or None if it is taken."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def create_locked(path: Path) -> int:
    """Create a lock file that is never seen without its lock, and return its descriptor."""
    partial = path.with_name(f".{path.name}.tmp")
    descriptor = os.open(partial, os.O_RDWR | os.O_CREAT, 0o666)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    partial.replace(path)
    return descriptor


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """Hold the lock, or raise TimeoutError.

    Waiters pass through a turnstile, so a holder that comes straight back cannot starve them.
    """
    deadline = time.monotonic() + timeout
    turnstile = _wait_for(path.with_suffix(".turnstile"), deadline)
    try:
        descriptor = _wait_for(path, deadline)
    finally:
        os.close(turnstile)
    try:
        yield
    finally:
        os.close(descriptor)


def _wait_for(path: Path, deadline: float) -> int:
    while (descriptor := try_lock(path)) is None:
        if time.monotonic() >= deadline:
            raise TimeoutError(f"another a2a-tui process holds {path}")
        time.sleep(0.004)
    return descriptor
