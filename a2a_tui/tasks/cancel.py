"""End a task without its answer."""

from collections.abc import Sequence
from functools import partial

from a2a_tui.bus import follow_up_requests, task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import find, find_quarantined
from a2a_tui.bus.task_moves import end_unrun, who_asks_to_cancel
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.tasks.act_on_many import ActionResult, stage_each
from a2a_tui.tasks.conversation import all_steps, last_step, next_step
from a2a_tui.tasks.quarantine import has_quarantined_result, withhold
from a2a_tui.text import counted, one_line
from a2a_tui.trust.policy import Trust


def cancel(bus: Bus, task_id: str, by: str | None = None) -> str:
    """Cancel a task with its open subtasks, and return what happened in words."""
    me = by or bus.me
    if withheld := _withhold_unsent(bus, bus.pending().draft, task_id, set()):
        return withheld
    return transact(bus, lambda draft: _stage_cancel_of_task(bus, draft, me, task_id))


def cancel_many(bus: Bus, task_ids: Sequence[str], by: str | None = None) -> list[ActionResult]:
    """Cancel these tasks in one push, and report on each."""
    draft, results, dropped = bus.pending().draft, {}, set[str | None]()
    for task_id in (ids := list(dict.fromkeys(task_ids))):
        if withheld := _withhold_unsent(bus, draft, task_id, dropped):
            results[task_id] = ActionResult(task_id, True, withheld)
    if sent := [task_id for task_id in ids if task_id not in results]:

        def decide(draft: Draft) -> list[ActionResult]:
            stage = partial(_stage_cancel_of_task, bus, draft, by or bus.me)
            return stage_each(draft, sent, stage, "Cancel several tasks")

        results |= {result.id: result for result in transact(bus, decide)}
    return [results[task_id] for task_id in ids]


def _withhold_unsent(bus: Bus, draft: Draft, task_id: str, dropped: set[str | None]) -> str | None:
    """Drop the request if it is in quarantine, and then return what happened in words.

    All that were sent together go with it, and `dropped` notes each such group.
    """
    if not (item := find_quarantined(bus, draft, task_id)):
        return None
    if (lead := item.held_with or item).task_id not in dropped:
        withhold(bus, lead)
        dropped.add(lead.task_id)
    rest = f", nor will the {counted(lead.others, 'other')} held with it" if lead.others else ""
    return f"{item.task_id} was never sent, and now will not be{rest}"


def _stage_cancel_of_task(bus: BusReader, draft: Draft, me: str, task_id: str) -> str:
    last = last_step(bus, draft, find(bus, draft, task_id))
    if last.summary().state in NEXT_RELATION:
        stage_cancel_of_conversation(bus, draft, last, me)
        return f"{last.id} is canceled, with any subtasks that were still open"
    return _stage_cancel(draft, find_unfinished(bus, draft, last.id), me)


def stage_cancel_of_conversation(bus: BusReader, draft: Draft, first: Record, me: str) -> None:
    for step in all_steps(bus, draft, first):
        if not (step.responses or step.archive):
            _stage_cancel(draft, step, me)
        elif step.summary().state in NEXT_RELATION and next_step(bus, draft, step) is None:
            follow_up_requests.end_as_canceled(draft, step, me, f"canceled by {me}")


def _stage_cancel(draft: Draft, record: Record, me: str) -> str:
    if not record.processing or has_quarantined_result(draft, record):
        end_unrun(draft, record, me, ErrorCode.CANCELED, f"canceled by {me}")
        return f"{record.id} is canceled"
    if who_asks_to_cancel(record) != me:
        # Someone else's marker may be one that the holder does not heed.
        task_moves.ask_to_stop(draft, record, me)
        draft.commit(f"Ask to cancel {record.id}")
    if record.claim and (record.claim.lease_seconds or record.claim.result_held):
        return (
            f"{record.claim.holder} is asked to stop {record.id}. "
            "If it does not, that will show in `a2a-tui escalations`"
        )
    return f"{record.id} is held by hand, so a person must decide: see `a2a-tui escalations`"


def stage_release(bus: BusReader, draft: Draft, record: Record) -> None:
    """Give a claim of ours back, or end its task if a cancel that its agent heeds has come."""
    name = record.claim.agent if record.claim else ""
    agent = bus.config().agents.get(name) if record.cancel_file else None
    if agent and Trust(bus, draft, name, agent).heeds_cancel(record):
        end_unrun(draft, record, name, ErrorCode.CANCELED, "canceled")
    else:
        task_moves.requeue(draft, record)
        draft.commit(f"Release {record.id}")


def find_unfinished(bus: BusReader, draft: Draft, task_id: str) -> Record:
    """Return the task, or raise if it has finished or cannot be given an answer."""
    record = find(bus, draft, task_id)
    if record.responses or record.archive:
        raise StateChanged(one_line(f"{record.id} has already finished: {record.summary().state}"))
    if not is_safe_id(record.id):
        raise InputError("that file cannot be answered; set it aside: see `a2a-tui escalations`")
    return record
