"""Tasks as rows: the open ones, or all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.packed_rows import Line, Listing, has_parent, pack, queue_of, unpack
from a2a_tui.bus.indexes.text_search import tasks_saying
from a2a_tui.bus.pending import Pending
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.conversation import ITERATION, REPLY, derived_id, is_steer
from a2a_tui.protocol.task import REQUEST_QUARANTINED, Queue, State, Task
from a2a_tui.queries.presence import stalled_tasks, with_stall
from a2a_tui.tasks.conversation import steer_of, with_reply
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.wait_messages import with_readiness
from a2a_tui.text import one_line

_REPLY, _ITERATION = f'"{REPLY}"'.encode(), f'"{ITERATION}"'.encode()
_entitled: set[tuple[Path, str, str | None]] = set()


def open_tasks(bus: Bus) -> list[Task]:
    """Return the tasks in the inbox and in processing. The cost does not grow with history."""
    pending = bus.pending()
    return _open(bus, pending, pending.draft)


def seemingly_open_tasks(bus: Bus, *, with_reasons: bool = True) -> list[Task]:
    """Return the open tasks without reading archive or outbox, which may be megabytes.

    So a request that was sent again after its answer is listed too. Without the reasons why
    tasks wait, and with sealed ones locked, it needs no index of the history either.
    """
    pending = bus.pending()
    draft = pending.draft.fork()
    draft.tip = _WithoutFinished(
        draft.tip.trees, draft.tip.commit, draft.tip.tree, draft.tip.layout
    )
    if not with_reasons:
        draft.sealing = None
    return _open(bus, pending, draft, with_reasons=with_reasons)


def all_tasks(bus: Bus) -> list[Task]:
    """Return every task, oldest first."""
    return [unpack(line) for line in sorted(listing(bus).lines)]


def listing(bus: Bus) -> Listing:
    """Return every task by its id, in a small part of the memory that `all_tasks` takes."""
    pending = bus.pending()
    draft = pending.draft
    tasks = bus.catalog.tasks(draft.tip)
    changes = _unsent(draft)
    inbox = Inbox(bus, draft)
    for task_id, reason in inbox.blocked():
        known = changes[task_id] if task_id in changes else tasks.line(task_id)
        if known and queue_of(known) is Queue.INBOX:
            changes[task_id] = pack(with_readiness(unpack(known), reason))
    for task_id in (stalls := stalled_tasks(bus, inbox)):
        if task_id not in changes and (known := tasks.line(task_id)):
            changes[task_id] = pack(with_stall(unpack(known), stalls))
    for task_id, task in _only_here(pending).items():
        if not (known := tasks.line(task_id)) or queue_of(known) is not Queue.OUTBOX:
            changes[task_id] = pack(task)
    return _with_next_steps(bus, draft, tasks.changed(changes))


def families(
    bus: Bus, *, batch: str | None = None, ids: Sequence[str] = (), since: float | None = None
) -> list[Task]:
    """Return a batch's tasks, these, or a period's, with all their steps, oldest first."""
    pending = bus.pending()
    draft, held = pending.draft, _only_here(pending)
    unsent = _unsent(draft) | {task_id: pack(task) for task_id, task in held.items()}
    tasks = bus.catalog.families(draft.tip, unsent, batch, ids, since)
    if any(task.queue is Queue.INBOX for task in tasks):
        tasks = _with_reasons(bus, draft, tasks)
    if any(task.relation in (REPLY, ITERATION) for task in tasks):
        rows = Listing().changed({task.id: pack(task) for task in tasks})
        tasks = list(_with_next_steps(bus, draft, rows).values())
    return sorted(tasks, key=_age)


def _with_reasons(bus: Bus, draft: Draft, tasks: Sequence[Task]) -> list[Task]:
    inbox = Inbox(bus, draft)
    stalls = stalled_tasks(bus, inbox)
    return [
        with_stall(with_readiness(t, inbox.of(t.id)), stalls) if t.queue is Queue.INBOX else t
        for t in tasks
    ]


def _unsent(draft: Draft) -> dict[str, Line | None]:
    records = (Record(draft, task_id) for task_id in draft.touched_tasks())
    return {r.id: pack(r.summary(delivered=False)) if r.exists else None for r in records}


def _with_next_steps(bus: Bus, draft: Draft, tasks: Listing) -> Listing:
    """Mark the questions that have a reply, and the tasks that were steered."""
    marked: dict[str, Line | None] = {}
    for line in filter(has_parent, tasks.lines):
        if _ITERATION in line and (steer := _as_steer(line)):
            if (stopped := tasks.get(steer.parent_id or "")) and _is_entitled(bus, draft, steer):
                marked[stopped.id] = pack(replace(stopped, steered_to=steer.id))
        elif _REPLY in line and (reply := unpack(line)).relation == REPLY:
            asked = tasks.get(reply.parent_id or "")
            if not (asked and asked.state is State.INPUT_REQUIRED):
                continue
            # Of several replies, the one with the derived id counts.
            if asked.id not in marked or reply.id == derived_id(asked.id, REPLY):
                marked[asked.id] = pack(with_reply(asked, reply))
    return tasks.changed(marked)


def _is_entitled(bus: Bus, draft: Draft, steer: Task) -> bool:
    """Whether a steer carries its task on, by its signature. Only a refusal is judged again."""
    if (key := (bus.clone.state, steer.id, steer.sender_id)) not in _entitled:
        stopped = locate(bus, draft, steer.parent_id or "")
        if stopped and (found := steer_of(bus, draft, stopped)) and found.id == steer.id:
            _entitled.add(key)
    return key in _entitled


@lru_cache(maxsize=2**14)
def _as_steer(line: Line) -> Task | None:
    task = unpack(line)
    return task if is_steer(task.id, task.parent_id) else None


def quarantined_task(record: Record) -> Task:
    return replace(
        record.summary(delivered=False), problem=REQUEST_QUARANTINED, is_quarantined=True
    )


def unsendable_task(task_id: str, problem: str | None) -> Task:
    title = one_line(task_id)
    return Task(task_id, State.INVALID, Queue.INBOX, title, delivered=False, problem=problem)


class _WithoutFinished(Snapshot):
    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]:
        is_finished = directory in (self.layout.archive, self.layout.outbox)
        return {} if is_finished else super().files(directory, prefix)


def _open(bus: Bus, pending: Pending, shown: Draft, *, with_reasons: bool = True) -> list[Task]:
    undelivered = shown.touched_tasks()
    tasks = [
        record.summary(delivered=record.id not in undelivered) for record in open_records(shown)
    ]
    if with_reasons:
        tasks = _with_reasons(bus, pending.draft, tasks)
    tasks += _only_here(pending).values()
    return sorted((task for task in tasks if task.queue is not Queue.OUTBOX), key=_age)


def _only_here(pending: Pending) -> dict[str, Task]:
    """Return the requests that cannot leave this clone: invalid, or quarantined."""
    draft, tasks = pending.draft, {}
    for drop in pending.invalid:
        if not Record(draft, drop.theirs.id).exists:
            tasks[drop.theirs.id] = unsendable_task(drop.theirs.id, drop.problem)
    for item in draft.quarantined:
        if item.record and not Record(draft, item.record.id).exists:
            tasks[item.record.id] = quarantined_task(item.record)
    return tasks


def _age(task: Task) -> tuple[float, str]:
    return task.sent_at, task.id


def search(bus: Bus, text: str) -> set[str]:
    """Return the ids of the tasks that contain this phrase, whatever its case and line breaks."""
    return tasks_saying(bus.clone, bus.pending().draft, text)
