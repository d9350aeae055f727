"""Read both outputs of a process as they come."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Protocol

Take = Callable[[bytes], None]
_TURN_SECONDS = 0.1
_DRAIN_SECONDS = 0.2


class Process(Protocol):
    @property
    def stdout(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...
    def poll(self) -> int | None: ...
    def wait(self, timeout: float, /) -> int: ...


def pump(process: Process, take_out: Take, take_err: Take, check: Callable[[], None]) -> int:
    """Read until it ends, and return its status. `check` is called often, and may raise."""
    with selectors.DefaultSelector() as selector:
        for pipe, take in (process.stdout, take_out), (process.stderr, take_err):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, take)
        # Not until the pipes close: a child left in the background keeps them open.
        while (status := process.poll()) is None:
            if selector.get_map():
                _read_ready(selector, _TURN_SECONDS)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TURN_SECONDS)
            if process.poll() is None:
                check()
        deadline = time.monotonic() + _DRAIN_SECONDS
        while selector.get_map() and _read_ready(selector, 0) and time.monotonic() < deadline:
            pass
    return status


def _read_ready(selector: selectors.BaseSelector, timeout: float) -> bool:
    ready = selector.select(timeout)
    for key, _ in ready:
        if chunk := os.read(key.fd, 1 << 20):
            key.data(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)
