"""Keep slow work away from the UI thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable

from textual.dom import DOMNode

from a2a_tui.bus.indexes.long_loops import stopped_by
from a2a_tui.errors import BusError

FAILURES = (BusError, OSError)
"""What an operation may raise that a person can act on. Anything else is a bug."""


class BackgroundJob:
    """Runs a job one at a time. However many requests arrive during a run, one more follows.

    When its owner closes, its threads leave their long loops, so that quitting does not wait.
    """

    def __init__(self, owner: DOMNode, job: Callable[[], Awaitable[None]]) -> None:
        self._owner = owner
        self._job = job
        self._wanted = False
        self._running = False
        self._next_run_done = asyncio.Event()

    def request(self) -> None:
        self._wanted = True
        if not self._running:
            self._running = True
            self._owner.run_worker(self._drain)  # type: ignore[arg-type]

    async def run(self) -> None:
        """Request a run, and wait until one that began after this call has ended."""
        self.request()
        await self._next_run_done.wait()

    async def _drain(self) -> None:
        stop = threading.Event()
        try:
            with stopped_by(stop):
                while self._wanted:
                    self._wanted = False
                    done, self._next_run_done = self._next_run_done, asyncio.Event()
                    await self._job()
                    done.set()
        except asyncio.CancelledError:
            stop.set()
            raise
        finally:
            self._running = False
