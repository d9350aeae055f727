"""The answers that one answer can be compared with."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.listing import has_parent, unpack
from a2a_tui.operations.lookup import locate
from a2a_tui.protocol.task import Queue, Task


def answered_relatives(bus: Bus, task: Task) -> list[Task]:
    """The parent first, then the siblings, oldest first."""
    if task.parent_id is None:
        return []
    tip = bus.tip()
    known = bus.catalog.tasks(tip)
    parent = known.get(task.parent_id)
    if parent is None and (record := locate(bus, tip, task.parent_id)):
        parent = record.summary()
    children = map(unpack, filter(has_parent, known.lines))
    siblings = [other for other in children if other.parent_id == task.parent_id]
    siblings.sort(key=lambda other: (other.sent_at, other.id))
    family = {other.id: other for other in (parent, *siblings) if other}
    return [
        other for other in family.values() if other.id != task.id and other.queue is Queue.OUTBOX
    ]
