"""Take finished tasks off the tip, whose size is what each push pays for."""

from collections.abc import Callable
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import finished_files
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.follow_up_requests import awaited
from a2a_tui.bus.indexes.packed_rows import id_of, queue_of
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_lookup import ancestors
from a2a_tui.bus.task_record import Record, open_records, queued
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.escalations.kinds.waiting_for_person import seemingly_asking
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.decision import NO_TASK
from a2a_tui.protocol.layout import RIVALS
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.protocol.task import Queue
from a2a_tui.tasks.conversation import next_step, subtasks
from a2a_tui.tasks.dependencies import dependencies_of
from a2a_tui.tasks.readiness import displaced_answers

_WORTH_IT = 2000
"""Finished tasks at the tip. Below this they add little to the cost of a new one."""
_PER_PUSH = 10_000
"""A push that takes long to prepare is outrun on a busy bus."""


def compaction_advice(tip: Snapshot) -> list[str]:
    """Return the advice to compact the bus, or nothing if that would not help."""
    count = tip.trees.count(tip.tree, tip.layout.archive) - 1
    words = f"{count:,} finished tasks slow each push. Try: a2a-tui compact --keep 200"
    return [words] if count >= _WORTH_IT else []


def compact(
    bus: Bus, keep: int, progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Take finished tasks off the tip and return how many went.

    Spare the newest `keep`, and whatever an open task needs.
    """
    transact(bus, carry_only)
    tip = bus.tip()
    present = queued(tip, tip.layout.archive).keys()
    finished = (line for line in bus.catalog.tasks(tip).lines if queue_of(line) is Queue.OUTBOX)
    oldest_first = [task_id for task_id in map(id_of, sorted(finished)) if task_id in present]
    going, gone = oldest_first[: max(len(oldest_first) - keep, 0)], 0
    for start in range(0, len(going), _PER_PUSH):
        progress(start, len(going))
        gone += transact(bus, partial(_stage, bus, going[start : start + _PER_PUSH]))
    return gone


def _stage(bus: Bus, task_ids: list[str], draft: Draft) -> int:
    spared, count = _still_needed(bus, draft), 0
    for task_id in task_ids:
        record = Record(draft.tip, task_id)
        if task_id not in spared and is_safe_id(task_id) and record.archive and record.responses:
            for path in finished_files(record):
                draft.put(path, None)
            count += 1
    draft.commit(f"Compact {count} finished task(s)\n\n{COMPACTED}")
    return count


def _still_needed(bus: Bus, draft: Draft) -> set[str]:
    """Return the tasks that are open or in dispute, and those that they build on."""
    asking = (Record(draft, task_id) for task_id in seemingly_asking(bus, draft))
    twice = (Record(draft, task_id) for task_id in bus.history.answered_twice(draft.tip))
    unsettled = [
        *open_records(draft),
        *(Record(draft, task_id) for task_id in (*awaited(draft), *draft.folders(RIVALS))),
        *(record for record in asking if record.exists and not next_step(bus, draft, record)),
        *(record for record in twice if displaced_answers(bus, draft, record)),
    ]
    needed = {NO_TASK, *draft.touched_tasks()}
    for record in unsettled:
        for relative in (record, *ancestors(bus, draft, record)):
            needed |= {relative.id, *(child.id for child in subtasks(bus, draft, relative))}
            for outcome in dependencies_of(bus, draft, relative):
                needed.update(outcome.read)
            listed = relative.stored_request.attachments if relative.stored_request else ()
            needed |= {found[1] for file in listed if (found := draft.layout.locate(file.path))}
    return needed
