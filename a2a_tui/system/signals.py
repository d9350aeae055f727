"""Being told to stop: by Ctrl+C, by a service manager, or by a terminal that closes."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)
"""The exit statuses of a process that was told to stop."""


def on_any_stop(stop: Callable[[], None]) -> None:
    """Call `stop` at the first signal to stop.

    A second signal ends the process at once. One that is ignored, as under nohup, stays so.
    """

    def handle(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # From another thread: this handler may have interrupted the holder of a lock.
        threading.Thread(target=stop).start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handle)


def on_terminate(loop: "AbstractEventLoop", stop: Callable[[], object]) -> None:
    loop.add_signal_handler(signal.SIGTERM, stop)


def signal_pipe(numbers: Iterable[int]) -> int:
    """Catch these signals, and return a pipe that gets the number of every signal caught.

    It is written at once, even while the main thread is too stuck to run a handler.
    """
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda number, frame: None)
    return reading


def exit_as_terminated() -> NoReturn:
    """Exit as if killed by SIGTERM. By this status a worker tells a shutdown from a failure."""
    os._exit(128 + signal.SIGTERM)


@contextmanager
def leaving_interrupts_to_children() -> Iterator[None]:
    # A handler, unlike SIG_IGN, is not inherited.
    before = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
