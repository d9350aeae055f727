"""Stands in for the worker of a read-only console: it fetches and reports, and never pushes."""

import threading
from collections.abc import Callable

from a2a_tui.bus.back_off import Asker, asking_as
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.file_watcher import watching
from a2a_tui.bus.push_pacing import Polling
from a2a_tui.errors import BusError
from a2a_tui.git.repository import GitError
from a2a_tui.tasks.leases import stale_claims
from a2a_tui.worker.change_reporter import Reporter
from a2a_tui.worker.events import Event

_LONGEST_POLL = 20.0
_SHORTEST_PAUSE = 0.2


class Follower:
    running: tuple[str, ...] = ()

    def __init__(self, bus: Bus, on_event: Callable[[Event], None]) -> None:
        self._bus = bus
        self._reporter = Reporter(bus, on_event)
        self._wake, self._stopping = threading.Event(), threading.Event()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()

    def run(self) -> None:
        polling = Polling(self._bus, _LONGEST_POLL)
        with watching(self._bus, self._wake.set, self._wake.set), asking_as(Asker.EARLY_ONCE):
            while not self._stopping.is_set():
                self._reporter.after_turn(self._fetch())
                self._stopping.wait(_SHORTEST_PAUSE)
                self._wake.wait(polling.next_pause())
                self._wake.clear()

    def _fetch(self) -> Exception | None:
        bus = self._bus
        try:
            bus.branch.catch_up(patience=10)
            self._reporter.saw_stale(stale_claims(bus, bus.pending().draft))
        except (BusError, GitError, OSError) as error:
            return error
        return None
