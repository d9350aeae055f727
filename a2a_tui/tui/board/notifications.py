"""Find what to notify a person of: new escalations, and their tasks that have finished."""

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
class Notification:
    text: str
    finished_id: str | None = None


class Notifier:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._escalations: set[str] | None = None
        self._awaited: set[str] = set()

    def await_task(self, task_id: str) -> None:
        """Notify when this task finishes, even if it was never seen open."""
        self._awaited.add(task_id)

    def notifications(
        self, open_tasks: Iterable[Task], escalations: Sequence[Escalation]
    ) -> list[Notification]:
        """Return the notifications due since the last call. Call it off the UI thread."""
        known, self._escalations = self._escalations, {escalation.id for escalation in escalations}
        new = [
            escalation
            for escalation in escalations
            if known is not None and escalation.id not in known
        ]
        notifications = [
            Notification(one_line(f"Needs you: {escalation.detail}", 120)) for escalation in new
        ]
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
                    notifications.append(
                        Notification(one_line(f"{task.state}: {task.title}", 120), task_id)
                    )
            self._awaited.discard(task_id)
        self._awaited |= mine
        if len(notifications) > _NAMED_AT_ONCE:
            return [
                Notification(
                    f"{len(notifications) - len(new)} of your tasks finished; {len(new)} need you"
                )
            ]
        return notifications
