"""Let a long loop share the interpreter, and end early once nobody waits for its result."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """Not an error, so that no handler takes it for a fact about the bus and caches that."""


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Make long loops raise `Stopped` once `stop` is set. `asyncio.to_thread` passes this on."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def raise_if_stopped() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Stopped


def giving_way(items: Iterable[T]) -> Iterator[T]:
    """Yield the items, and let other threads run every millisecond.

    Python would keep a waiting thread out for 5 ms at each of its turns.
    """
    due = time.monotonic() + 0.001
    for item in items:
        yield item
        if time.monotonic() > due:
            raise_if_stopped()
            if threading.active_count() > 1:  # Alone, it would only lose its turn on the core.
                time.sleep(0)
            due = time.monotonic() + 0.001
