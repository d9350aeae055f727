"""Find what to notify a person of: new escalations, and their tasks that have finished."""

from contextlib import suppress
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import batch_of
from a2a_tui.bus.task_lookup import UnknownTask
from a2a_tui.queries.wait import follow
from a2a_tui.text import one_line
from a2a_tui.tui.board.batch_row import fraction, remarks
from a2a_tui.tui.board.load_overview import Overview

_NAMED_AT_ONCE = 3


@dataclass(frozen=True)
class Notification:
    text: str
    finished_id: str | None = None
    """The key of the row of the task or the batch that has finished."""


class Notifier:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._escalations: set[str] | None = None
        self._awaited: set[str] = set()
        self._awaited_batches: set[str] = set()

    def await_task(self, task_id: str) -> None:
        """Notify when this task finishes, even if it was never seen open."""
        self._awaited.add(task_id)

    def notifications(self, overview: Overview) -> list[Notification]:
        """Return the notifications due since the last call. Call it off the UI thread."""
        escalations = overview.escalations
        known, self._escalations = self._escalations, {escalation.id for escalation in escalations}
        new = [
            escalation
            for escalation in escalations
            if known is not None and escalation.id not in known
        ]
        notifications = [
            Notification(one_line(f"Needs you: {escalation.detail}", 120)) for escalation in new
        ]
        notifications += self._finished_batches(overview)
        me = self._bus.me
        mine = {t.id for t in overview.open_tasks if t.sender_id == me and not t.batch}
        finished: set[str] = set()  # A task and the replies in it all end with one step.
        for task_id in self._awaited.copy() - mine:
            if task_id not in overview.index.listing:
                continue  # It was sent after this overview was read.
            with suppress(UnknownTask):
                followed = follow(self._bus, task_id)
                if not (task := followed.detail.task).state.is_final:
                    continue
                if followed.last_id not in finished:
                    finished.add(followed.last_id)
                    notifications.append(
                        Notification(one_line(f"{task.shown_state}: {task.title}", 120), task_id)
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

    def _finished_batches(self, overview: Overview) -> list[Notification]:
        """Return one notification for a whole batch, in place of one for each of its tasks."""
        for task_id in self._awaited.copy():
            line = overview.index.listing.line(task_id)
            group = overview.batches.group_of(line) if line and batch_of(line) else None
            if group and line in group.attempts:  # A revision is awaited on its own.
                self._awaited.discard(task_id)
                self._awaited_batches.add(group.key)
        notifications = []
        for key, group in overview.batches.by_key.items():
            if not group.is_finished and group.sender == overview.me:
                self._awaited_batches.add(key)
            elif group.is_finished and key in self._awaited_batches:
                self._awaited_batches.discard(key)
                counts = filter(None, [f"{fraction(group)} completed", remarks(group).plain])
                text = f"{one_line(group.name, 60)}: {' · '.join(counts)}"
                notifications.append(Notification(text, key))
        return notifications
