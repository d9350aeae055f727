"""Keep slow work away from the UI thread."""

from collections.abc import Awaitable, Callable

from textual.dom import DOMNode

from a2a_tui.errors import BusError

FAILURES = (BusError, OSError)
"""What an operation may raise that a person can act on. Anything else is a bug."""


class BackgroundJob:
    """Runs a job one at a time. However many requests arrive during a run, one more follows."""

    def __init__(self, owner: DOMNode, job: Callable[[], Awaitable[None]]) -> None:
        self._owner = owner
        self._job = job
        self._wanted = False
        self._running = False

    def request(self) -> None:
        self._wanted = True
        if not self._running:
            self._running = True
            self._owner.run_worker(self._drain)  # type: ignore[arg-type]

    async def _drain(self) -> None:
        try:
            while self._wanted:
                self._wanted = False
                await self._job()
        finally:
            self._running = False
