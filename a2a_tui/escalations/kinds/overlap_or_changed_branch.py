"""OVERLAP and BRANCH_CHANGED."""

from collections.abc import Iterator
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    cancellation,
    fingerprint,
    request_side,
    resend,
    why_not_resent,
)
from a2a_tui.local.branch_changes import BranchChange, branch_changes, forget_branch_change
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.escalation import Kind
from a2a_tui.tasks.overlap import WAIT, overlap_decision


def overlapping(draft: Draft, record: Record, detail: str) -> Case | None:
    if not (file := record.inbox) or overlap_decision(draft, record.id):
        return None

    options = [
        Option(WAIT, "Start it once that work is merged or discarded", lambda _: None),
        Option(RUN_ANYWAY, "Run it now, on a branch of its own", lambda _: None),
        cancellation(record),
    ]
    sides = partial(map, partial(request_side, draft, "the request"), [file])
    return Case(Kind.OVERLAP, record.id, fingerprint(file), detail, options, sides)


def changed_branches(bus: Bus, draft: Draft) -> Iterator[Case]:
    return (
        _changed_branch(bus, Record(draft, s.task_id), s) for s in branch_changes(bus.clone.state)
    )


def _changed_branch(bus: Bus, record: Record, change: BranchChange) -> Case:
    forget = partial(forget_branch_change, bus.clone.state, change)
    effect = f"leave the files in {change.directory} as they are"
    options = [Option("keep", "Leave its edits where they are", lambda _: None, forget, effect)]
    if record.request and (file := record.archive):

        def again(ruling: Ruling) -> None:
            resend(ruling, file, record.attachments)

        label = "Leave them, and send the task anew"
        refusal = why_not_resent(bus.tip(), file, record.attachments)
        options.append(Option("retry", label, again, forget, effect, refusal=refusal))
    detail = f"{change.detail.partition(': ')[2]}. Its edits are still in {change.directory}."
    # The id goes into the decision, and would be a digest of a branch that the agent named.
    sealed = record.request_file if record.is_sealed else None
    about = [sealed.blob.id if sealed else change.detail]
    return Case(Kind.BRANCH_CHANGED, record.id, about, f"The task failed: {detail}", options)
