"""Take finished tasks off the tip, whose size is what each push pays for."""

from collections.abc import Callable, Sequence
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import finished_files
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.follow_up_requests import awaited
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_lookup import ancestors
from a2a_tui.bus.task_record import Record, open_records, queued
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import InputError
from a2a_tui.escalations.kinds.waiting_for_person import seemingly_asking
from a2a_tui.git.command import git_output
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.decision import NO_TASK
from a2a_tui.protocol.layout import ATTACHMENTS, DECISIONS, RIVALS
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.tasks.conversation import next_step, subtasks
from a2a_tui.tasks.dependencies import dependencies_of
from a2a_tui.tasks.readiness import displaced_answers

_WORTH_IT = 2000
"""Entries in a directory of finished tasks. Fewer add little to the cost of a new task."""
_TOO_WIDE = 3000
"""The most entries in a directory that GitHub recommends."""
_AUTO_KEEP = "a2a.autoCompactKeep"
"""In the clone's git settings, since release 0.1.0 refuses a new key in ours."""
_MOST_KEPT = 500
"""A task may have two entries in the outbox, and compaction must leave room to grow."""
_PER_PUSH = 10_000
"""A push that takes long to prepare is outrun on a busy bus."""


def widest_directory(tip: Snapshot) -> int:
    """Return the most entries that a directory of finished tasks has, without its .gitkeep."""
    directories = tip.layout.archive, tip.layout.outbox, ATTACHMENTS, DECISIONS
    return max(tip.trees.count(tip.tree, directory) for directory in directories) - 1


def is_worth_it(width: int) -> bool:
    return width >= _WORTH_IT


def compaction_advice(bus: Bus) -> list[str]:
    """Return the advice to compact the bus, or nothing if that would not help or is seen to."""
    width = widest_directory(bus.tip())
    if not is_worth_it(width) or (auto_keep(bus) is not None and width < _TOO_WIDE):
        return []
    return [f"{width:,} entries in one folder slow each push. Try: a2a-tui compact --keep 200"]


def auto_keep(bus: Bus) -> int | None:
    """Return how many finished tasks this clone's workers spare. None if they do not compact."""
    value = bus.repository.setting(_AUTO_KEEP) or ""
    return int(value) if value.isdecimal() else None


def set_auto_keep(bus: Bus, keep: int | None) -> None:
    if keep is not None and keep > _MOST_KEPT:
        raise InputError(
            f"with --auto, keep at most {_MOST_KEPT} tasks, so that no folder nears the "
            f"{_TOO_WIDE:,} entries that hosts recommend"
        )
    value = "off" if keep is None else str(keep)
    git_output(bus.root, "config", "--local", "--replace-all", _AUTO_KEEP, value)


def all_but_newest(tip: Snapshot, keep: int) -> list[str]:
    """Return the ids of the archived tasks, oldest first, without the newest `keep`."""

    def age(task_id: str) -> tuple[float, str]:
        request = Record(tip, task_id).request
        return jsonfile.seconds(request.timestamp) if request else 0.0, task_id

    ages = sorted(map(age, giving_way(queued(tip, tip.layout.archive))))
    return [task_id for _, task_id in ages[: max(len(ages) - keep, 0)]]


def compact(
    bus: Bus, keep: int, progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Take finished tasks off the tip and return how many went.

    Spare the newest `keep`, and whatever an open task needs.
    """
    transact(bus, carry_only)
    going, gone = all_but_newest(bus.tip(), keep), 0
    for start in range(0, len(going), _PER_PUSH):
        progress(start, len(going))
        gone += transact(bus, partial(stage_compaction, bus, going[start : start + _PER_PUSH]))
    return gone


def stage_compaction(bus: Bus, task_ids: Sequence[str], draft: Draft) -> int:
    """Remove those of these tasks that are finished and not needed, and return how many."""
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
