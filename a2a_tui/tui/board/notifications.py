"""Notice what a person would want to be called back for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import UnknownTask
from a2a_tui.protocol.escalation import Escalation
from a2a_tui.protocol.task import Task
from a2a_tui.queries.wait import follow
from a2a_tui.text import one_line

_NAMED_AT_ONCE = 3


@dataclass(frozen=True)
class Call:
    text: str
    finished_id: str | None = None


class Attention:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._escalations: set[str] | None = None
        self._awaited: set[str] = set()

    def await_task(self, task_id: str) -> None:
        """For one that may finish before it was ever seen open."""
        self._awaited.add(task_id)

    def calls(self, open_tasks: Iterable[Task], escalations: Sequence[Escalation]) -> list[Call]:
        """What is new since the last time. It reads the bus, so call it off the UI thread."""
        known, self._escalations = self._escalations, {case.id for case in escalations}
        new = [case for case in escalations if known is not None and case.id not in known]
        calls = [Call(one_line(f"Needs you: {case.detail}", 120)) for case in new]
        me = self._bus.me
        mine = {task.id for task in open_tasks if task.sender_id == me}
        finished: set[str] = set()  # A task and the replies in it all end with one step.
        for task_id in self._awaited.copy() - mine:
            with suppress(UnknownTask):
                followed = follow(self._bus, task_id)
                if not (task := followed.detail.task).state.is_final:
                    continue
                if followed.last_id not in finished:
                    finished.add(followed.last_id)
                    calls.append(Call(one_line(f"{task.state}: {task.title}", 120), task_id))
            self._awaited.discard(task_id)
        self._awaited |= mine
        if len(calls) > _NAMED_AT_ONCE:
            return [Call(f"{len(calls) - len(new)} of your tasks finished; {len(new)} need you")]
        return calls
