"""One loop asks the remote, however many clients wait, and none does while nobody waits."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress

from a2a_tui.bus.back_off import Asker, asking_as
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.file_watcher import watching
from a2a_tui.bus.push_pacing import Polling
from a2a_tui.bus.transaction import poll
from a2a_tui.errors import BusError

_PATIENCE_SECONDS = 2.0
_THREADS = 64
_log = logging.getLogger(__name__)


class Poller:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._pacing = bus, Polling(bus, longest=5)
        self._wake, self._next_round = asyncio.Event(), asyncio.Event()
        self.next_change = asyncio.Event()
        """Set once the bus has changed, and then replaced. Take it before you read."""
        self._waiting = 0
        self._problem: str | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        # Sends that wait on a slow remote must leave threads for those who only read.
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))

        def hint() -> None:
            if self._waiting:
                loop.call_soon_threadsafe(self._wake.set)

        with watching(self._bus, hint, hint):
            task = asyncio.create_task(self._run())
            try:
                yield
            finally:
                task.cancel()

    @contextmanager
    def wanted(self) -> Iterator[None]:
        self._waiting += 1
        if self._waiting == 1:
            self._wake.set()
        try:
            yield
        finally:
            self._waiting -= 1

    async def refresh(self, patience: float = _PATIENCE_SECONDS) -> None:
        """Wait for a round that starts after now. With a slow remote, what is known must do."""
        self._wake.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_round.wait(), patience)

    async def _run(self) -> None:
        seen = None
        while True:
            self._wake.clear()
            this_round, self._next_round = self._next_round, asyncio.Event()
            try:
                version, pause, has_unsent = await asyncio.to_thread(self._exchange)
            except Exception:
                # Every waiting client depends on this loop.
                _log.exception("the bus could not be read")
                version, pause, has_unsent = seen, 5.0, False
            this_round.set()
            if version != seen:
                self.next_change.set()
                seen, self.next_change = version, asyncio.Event()
            is_needed = self._waiting or has_unsent
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), pause if is_needed else None)

    def _exchange(self) -> tuple[object, float, bool]:
        bus = self._bus
        try:
            with asking_as(Asker.LOOP):
                poll(bus, patience=5)
            self._problem = None
        except BusError as error:
            if str(error) != self._problem:
                _log.warning("%s", error)
            self._problem = str(error)
        unsent = bus.spool.names()
        return (bus.branch.tip(), unsent), self._pacing.next_pause(), bool(unsent)
