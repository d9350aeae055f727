"""Approve a task that an agent here holds back."""

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import StateChanged
from a2a_tui.operations.escalations import resolve
from a2a_tui.operations.escalations.approvals import approval
from a2a_tui.operations.lookup import UnknownTask, find
from a2a_tui.operations.sync import sync
from a2a_tui.operations.trust.trust import APPROVE
from a2a_tui.text import one_line


def approve(bus: Bus, task_id: str, reason: str = "") -> str:
    """It covers the bytes that this clone had when asked. If they change, nothing is done."""
    try:
        record = find(bus, draft := bus.pending().draft, task_id)
    except UnknownTask:
        sync(bus)
        record = find(bus, draft := bus.pending().draft, task_id)
    if (case := approval(bus, draft, record)) is None:
        state = record.summary().state
        raise StateChanged(one_line(f"no agent here holds {record.id} for approval; it is {state}"))
    resolve(bus, case.id, APPROVE, reason or "approved")
    return record.id
