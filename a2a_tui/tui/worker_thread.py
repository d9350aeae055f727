"""Run the worker in a thread beside the console."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from textual.message import Message

from a2a_tui.admin.detached_worker import find_detached
from a2a_tui.bus.bus import Bus
from a2a_tui.worker.events import BusChanged, Event, Notice
from a2a_tui.worker.read_only_worker import Follower
from a2a_tui.worker.worker import Worker

_LOOK_SECONDS = 1


@dataclass
class WorkerNews(Message):
    event: Event


class WorkerHost:
    def __init__(
        self, bus: Bus, post: Callable[[Message], object], read_only: bool = False
    ) -> None:
        self._bus, self._post = bus, post
        self.read_only = read_only
        self.is_detached = False
        self.failure: str | None = None
        self._worker = (
            Follower(bus, self._pass_on)
            if read_only
            else Worker(bus, None, self._pass_on, stands_by=lambda: bool(find_detached(bus)))
        )
        self._stopping = threading.Event()
        self._threads = (
            threading.Thread(target=self._run, name="worker"),
            threading.Thread(target=self._watch_detached, name="detached", daemon=True),
        )

    @property
    def running(self) -> tuple[str, ...]:
        return self._worker.running

    def start(self) -> None:
        for thread in self._threads:
            if thread.ident is None and not self._stopping.is_set():
                thread.start()

    @property
    def is_alive(self) -> bool:
        return self._threads[0].is_alive()

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, without waiting. Safe from any thread."""
        self._stopping.set()
        self._worker.stop()

    def stop(self) -> None:
        """Stop the worker, and wait until it has ended."""
        self.ask_to_stop()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _pass_on(self, event: Event) -> None:
        self._post(WorkerNews(event))

    def _run(self) -> None:
        try:
            self._worker.run()
        except Exception as error:  # A dead worker must show, not pass for an idle one.
            self.failure = f"The worker stopped: {str(error) or type(error).__name__}"
            self._pass_on(Notice(self.failure))

    def _watch_detached(self) -> None:
        """Poll whether a detached worker runs.

        The death of a process makes no file event, and a stalled fetch must not hide it.
        """
        while not self._stopping.is_set():
            with suppress(OSError):
                if (is_detached := bool(find_detached(self._bus))) != self.is_detached:
                    self.is_detached = is_detached
                    self._pass_on(BusChanged())
                    self._worker.wake()
            self._stopping.wait(_LOOK_SECONDS)
