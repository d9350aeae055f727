"""Move tasks into the inbox once those that they come after have completed.

Until then they lie outside `inbox/`, so that neither plain git nor release 0.1.0 starts them early.
"""

from collections.abc import Set

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import add_rival
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_moves import CARRIER, stop_waiting
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.layout import WAITING
from a2a_tui.protocol.safe_names import digest
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.pass_on import stage_copies
from a2a_tui.tasks.readiness import InConflict, WaitsForCopies


def stage_unblocked(bus: Bus, draft: Draft, just_sent: Set[str] = frozenset()) -> None:
    """Stage the move of each waiting task that may go on.

    Any transaction may do this, so the move rides on the push that publishes the last answer.
    `just_sent` are new tasks that come after none but each other, and so need not be judged.
    """
    if not (draft.tip.trees.subtree(draft.tip.tree, WAITING) or draft.has_changes_in(WAITING)):
        return
    only_sends = just_sent and draft.touched_tasks() <= just_sent
    if only_sends and not Inbox(bus, Draft(draft.tip)).done_waiting():
        return
    inbox = Inbox(bus, draft)
    done = sorted(inbox.done_waiting())
    for task_id in [id for id in done if _has_its_copies(bus, draft, inbox, id)]:
        record = Record(draft, task_id)
        if not (waiting := record.waiting):
            continue
        other = record.archive or record.processing or record.inbox
        if not (other or record.responses):
            # A conflict hides whether it may start, and a plain-git agent would not see either.
            if not isinstance(inbox.of(task_id), InConflict):
                stop_waiting(draft, record)
            continue
        # Someone who could not see it has used its id, or has copied it in by hand.
        draft.delete(waiting)
        if not (other and other.blob == waiting.blob):
            second = File(f"{draft.layout.inbox}/{waiting.name}", waiting.blob)
            add_rival(draft, task_id, digest(waiting.blob.id), "request", second, {}, CARRIER.name)
    draft.commit("Set aside waiting requests whose ids are in use", CARRIER)


def _has_its_copies(bus: Bus, draft: Draft, inbox: Inbox, task_id: str) -> bool:
    is_owed = isinstance(inbox.of(task_id), WaitsForCopies)
    return not is_owed or stage_copies(bus, draft, Record(draft, task_id))
