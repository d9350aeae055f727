"""Wait for a task's answer."""

import threading
import time
from collections.abc import Callable

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.pacing import Polling
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.watcher import watching
from a2a_tui.errors import BusError
from a2a_tui.operations.reading.following import Followed, follow
from a2a_tui.protocol.task import State


def wait(
    bus: Bus,
    task_id: str,
    timeout: float | None = None,
    tell: Callable[[str], None] = lambda notice: None,
) -> Followed:
    """Until it is finished, or asks a question.

    Raises TimeoutError when the time is up. `tell` hears once of each reason for a delay.
    """
    started, polling, hint = time.monotonic(), Polling(bus, longest=5), threading.Event()
    told: set[str] = set()
    with watching(bus, hint.set, hint.set):
        while True:
            hint.clear()
            try:
                transact(bus, carry_only, patience=5)
                delay = None
            except BusError as error:
                delay = f"still waiting: {error}"
            followed = follow(bus, task_id)
            task, waited = followed.detail.task, time.monotonic() - started
            if task.state.is_final or task.state is State.INPUT_REQUIRED:
                return followed
            for question in followed.questions:
                delay = delay or f"the subtask {question.task_id} asks: {question.text[:500]}"
            if waited > 2 and not bus.remote_url and not bus.runs.has_live_worker():
                delay = delay or "no worker is running: open the console, or run `a2a-tui work`"
            if (reason := delay or task.problem) and reason not in told:
                told.add(reason)
                tell(reason)
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{task.id} is still {task.state} after {timeout:g} s")
            pause = polling.next_pause()
            hint.wait(pause if timeout is None else min(pause, timeout - waited))
