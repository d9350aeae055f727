"""List the escalations over and over, as the console does, however many tasks await approval."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.kinds.approval import approval
from a2a_tui.escalations.registry import open_cases
from a2a_tui.protocol.escalation import Escalation
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import NeedsApproval
from a2a_tui.trust.signature_status import with_signatures


@dataclass
class _Listed:
    approvals: dict[str, tuple[NeedsApproval, Escalation]] = field(default_factory=dict)


def list_briefly(bus: Bus, *, asking: Iterable[str] | None = None) -> list[Escalation]:
    """Return the open escalations. Approvals come last, and without sides: see `in_full`."""
    pending, listed = bus.pending(), bus.cache(_Listed)
    draft, known, kept = pending.draft, listed.approvals, {}
    cases = open_cases(bus, draft, pending.invalid, but_approvals=True, asking=asking)
    found = [with_signatures(bus, draft, case.escalation()) for case in cases]
    for task_id, reason in Inbox(bus, draft).blocked():
        if not isinstance(reason, NeedsApproval):
            continue
        # The inbox hands out the same object until the task or one of its relatives changes.
        if task_id in known and known[task_id][0] is reason:
            kept[task_id] = known[task_id]
            found.append(known[task_id][1])
        else:
            record = Record(draft, task_id)
            found.append(replace(approval(bus, draft, record, reason), sides=tuple).escalation())
            if _has_only_own_files(record):
                kept[task_id] = reason, found[-1]
    listed.approvals = kept
    return found


def in_full(bus: Bus, escalation: Escalation) -> Escalation:
    """Return a listed escalation with its sides. Raises StateChanged if they are others by now."""
    if not (escalation.approval and escalation.task_id):
        return escalation
    draft = bus.pending().draft
    if isinstance(reason := Inbox(bus, draft).of(escalation.task_id), NeedsApproval):
        case = approval(bus, draft, Record(draft, escalation.task_id), reason)
        if case.id == escalation.id:
            return with_signatures(bus, draft, case.escalation())
    raise StateChanged("the task was decided, or has changed")


def _has_only_own_files(record: Record) -> bool:
    """Whether a change to any file that it lists counts as a change to this task."""
    listed = record.body.request.attachments if record.body.request else []
    return all(each.path.startswith(f"{attachment_directory(record.id)}/") for each in listed)
