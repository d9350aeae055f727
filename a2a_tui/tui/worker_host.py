"""Run the worker in a thread beside the console."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

from a2a_tui.bus.bus import Bus
from a2a_tui.worker.events import Event, Notice
from a2a_tui.worker.worker import Worker


@dataclass
class WorkerNews(Message):
    event: Event


class WorkerHost:
    def __init__(self, bus: Bus, post: Callable[[Message], object]) -> None:
        self._post = post
        self._worker = Worker(bus, on_event=self._pass_on)
        self._thread = threading.Thread(target=self._run, name="worker")
        self.failure: str | None = None

    @property
    def running(self) -> tuple[str, ...]:
        return self._worker.running

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Blocks until the worker has wound up."""
        self._worker.stop()
        if self._thread.is_alive():
            self._thread.join()

    def _pass_on(self, event: Event) -> None:
        self._post(WorkerNews(event))

    def _run(self) -> None:
        try:
            self._worker.run()
        except Exception as error:  # A dead worker must show, not pass for an idle one.
            self.failure = f"The worker stopped: {error or type(error).__name__}"
            self._pass_on(Notice(self.failure))
