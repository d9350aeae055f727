"""Cancel the remote A2A tasks whose tasks on the bus were canceled, or timed out.

The handler cannot: it does not run while a question is open, or while no worker does.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from a2a_tui.agents.forwarder.journal import DIRECTORY_VARIABLE, Journal
from a2a_tui.agents.forwarder.kind import ForwarderKind
from a2a_tui.agents.forwarder.lent_journal import loans, take_back
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.task import State
from a2a_tui.system.processes import run_apart
from a2a_tui.tasks.conversation import successive_steps
from a2a_tui.text import one_line
from a2a_tui.worker.events import Event, Notice

_TRY_SECONDS = 60
_GIVEN_UP = (State.CANCELED, State.FAILED, State.REJECTED)


class _Try(NamedTuple):
    thread: threading.Thread
    began: float
    pause: float


class Abandoned:
    def __init__(self, bus: Bus, emit: Callable[[Event], None]) -> None:
        self._bus, self._emit = bus, emit
        self._tries: dict[str, _Try] = {}

    def look(self, draft: Draft, agents: Mapping[str, AgentConfig]) -> None:
        for name, agent in agents.items():
            if not isinstance(agent.kind, ForwarderKind):
                continue
            journal = Journal.of(self._bus.clone.state, name, agent.kind.a2a)
            for loan in loans(journal):
                if not Record(draft.tip, loan.task_id).processing:  # Its worker was killed.
                    take_back(journal, loan)
            for entry in journal.open_entries():
                record = locate(self._bus, draft, entry.task_id)
                steps = successive_steps(self._bus, draft, record) if record else []
                # A steer is a new task for the remote, so the one that it stopped is given up.
                state = next((step.state for step in steps if step.state.is_final), None)
                if state is State.COMPLETED:
                    journal.close(entry)
                elif state in _GIVEN_UP:
                    self._try(agent, journal, entry.task_id)

    def finish(self) -> None:
        for each in self._tries.values():
            each.thread.join()

    def _try(self, agent: AgentConfig, journal: Journal, task_id: str) -> None:
        last, now = self._tries.get(task_id), time.monotonic()
        if last is None or now > last.began + last.pause:
            thread = threading.Thread(target=self._cancel, args=(agent, journal, task_id))
            thread.daemon = True
            self._tries[task_id] = _Try(thread, now, 2 * last.pause if last else _TRY_SECONDS)
            thread.start()

    def _cancel(self, agent: AgentConfig, journal: Journal, task_id: str) -> None:
        env = {
            **os.environ,
            **agent.kind.handler_variables(agent),
            DIRECTORY_VARIABLE: str(journal.directory),
        }
        command = [*agent.kind.handler_command(), task_id]
        try:
            done = run_apart(command, journal.directory, env, b"", _TRY_SECONDS)
            problem = done.stderr.decode(errors="replace")[-300:] if done.returncode else None
        except OSError as error:
            problem = str(error)
        if problem is not None:
            self._emit(Notice(one_line(f"the remote task of {task_id} may run on: {problem}", 500)))
