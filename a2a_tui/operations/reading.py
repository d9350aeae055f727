"""What this clone knows about its tasks. Nothing here talks to the remote."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.holds import held_request
from a2a_tui.bus.listing import Line, Listing, pack, queue_of, unpack
from a2a_tui.bus.pending import Pending
from a2a_tui.bus.record import Record, open_records
from a2a_tui.bus.snapshot import File, Snapshot, load_if_valid, message_bytes
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.operations.admission import awaiting_approval, why_no_agent
from a2a_tui.operations.agents import AgentInfo, agents_in
from a2a_tui.operations.lookup import UnknownTask, find
from a2a_tui.operations.overlap import overlap
from a2a_tui.operations.timeline import Step, timeline
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.layout import METADATA, attachment_directory
from a2a_tui.protocol.names import path_key
from a2a_tui.protocol.response import Metadata, media_type
from a2a_tui.protocol.task import REQUEST_HELD, Queue, State, Task
from a2a_tui.text import one_line, size_in_words

__all__ = [
    "AGENT_PAUSED",
    "AWAITING_APPROVAL",
    "SHOWN_BYTES",
    "Artifact",
    "Detail",
    "Step",
    "all_tasks",
    "is_held",
    "listing",
    "log_path",
    "open_tasks",
    "seemingly_open_tasks",
    "task_detail",
    "timeline",
]

AGENT_PAUSED = "The agent that would take it is paused."
AWAITING_APPROVAL = "Awaiting approval."
SHOWN_BYTES = 200_000


@dataclass(frozen=True)
class Artifact:
    name: str
    type: str
    description: str
    path: str
    """Relative to the bus."""
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class Detail:
    task: Task
    request: dict[str, Any] | None
    request_text: str
    """The request's file, so that an invalid one can be shown too."""
    response: dict[str, Any] | None
    artifacts: tuple[Artifact, ...]
    attachments: tuple[Artifact, ...]


def open_tasks(bus: Bus) -> list[Task]:
    """Those in the inbox and in processing. The cost does not grow with history."""
    tasks = _open(bus, bus.pending()).values()
    return sorted((task for task in tasks if task.queue is not Queue.OUTBOX), key=_age)


def seemingly_open_tasks(bus: Bus) -> list[Task]:
    """For a first look, which reads neither archive nor outbox, as they may be megabytes.

    So a request that was sent again after its answer is listed too.
    """
    pending = bus.pending()
    draft = pending.draft.fork()
    draft.tip = _WithoutFinished(
        draft.tip.trees, draft.tip.commit, draft.tip.tree, draft.tip.layout
    )
    tasks = _open(bus, replace(pending, draft=draft)).values()
    return sorted((task for task in tasks if task.queue is not Queue.OUTBOX), key=_age)


def all_tasks(bus: Bus) -> list[Task]:
    """Oldest first."""
    return [unpack(line) for line in sorted(listing(bus).lines)]


def listing(bus: Bus) -> Listing:
    """Every task by its id, in a small part of the memory that `all_tasks` takes."""
    pending = bus.pending()
    draft = pending.draft
    tasks = bus.catalog.tasks(draft.tip)
    changes: dict[str, Line | None] = {}
    for task_id in draft.touched_tasks():
        record = Record(draft, task_id)
        changes[task_id] = pack(record.summary(delivered=False)) if record.exists else None
    for task_id, task in _open(bus, pending).items():
        known = changes[task_id] if task_id in changes else tasks.line(task_id)
        if not known or queue_of(known) is not Queue.OUTBOX:
            changes[task_id] = pack(task)
    return tasks.changed(changes)


def task_detail(bus: Bus, prefix: str) -> Detail:
    pending = bus.pending()
    draft = pending.draft
    try:
        record = find(bus, draft, prefix)
        task = record.summary(delivered=record.id not in draft.touched_tasks())
        if task.state is State.SUBMITTED:
            task = replace(task, problem=_why_waiting(bus, draft, record, agents_in(bus, draft)))
    except UnknownTask:
        drops = [drop for drop in pending.invalid if drop.theirs.id.startswith(prefix)]
        drops = [drop for drop in drops if drop.theirs.id == prefix] or drops
        if (hold := held_request(draft, prefix)) and hold.record:
            record, task = hold.record, _held(hold.record)
        elif len(drops) != 1 or not prefix:
            raise
        else:
            record, task = drops[0].theirs, _unsendable(drops[0].theirs.id, drops[0].problem)
    response = _object(record.response_file)
    if response is None and record.response:
        response = record.response.model_dump()
    return Detail(
        task=task,
        request=record.translation or _object(record.request_file),
        request_text=shown_text(record.request_file.blob) if record.request_file else "",
        response=response,
        artifacts=artifacts_of(record),
        attachments=_described(attachment_directory(record.id), record.attached, Metadata()),
    )


def artifacts_of(record: Record) -> tuple[Artifact, ...]:
    files = dict(record.envelope)
    metadata = load_if_valid(Metadata, files.pop(METADATA, None)) or Metadata()
    return _described(record.layout.envelope(record.id), files, metadata)


def is_held(task: Task) -> bool:
    return task.state is State.SUBMITTED and (task.problem or "").startswith(AWAITING_APPROVAL)


def log_path(bus: Bus, task_id: str) -> Path:
    """Logs stay on the machine that ran the task."""
    return bus.clone.state / "logs" / f"{path_key(task_id)}.log"


def shown_text(blob: Blob) -> str:
    try:
        return jsonfile.text_of(message_bytes(blob)[:SHOWN_BYTES])
    except jsonfile.Invalid as error:
        return f"({error})"


class _WithoutFinished(Snapshot):
    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]:
        is_finished = directory in (self.layout.archive, self.layout.outbox)
        return {} if is_finished else super().files(directory, prefix)


def _open(bus: Bus, pending: Pending) -> dict[str, Task]:
    draft = pending.draft
    undelivered, agents = draft.touched_tasks(), agents_in(bus, draft)
    tasks = {}
    for record in open_records(draft):
        task = record.summary(delivered=record.id not in undelivered)
        if task.state is State.SUBMITTED and (problem := _why_waiting(bus, draft, record, agents)):
            task = replace(task, problem=problem)
        tasks[record.id] = task
    for drop in pending.invalid:
        if not Record(draft, drop.theirs.id).exists:
            tasks[drop.theirs.id] = _unsendable(drop.theirs.id, drop.problem)
    for hold in draft.held:
        if hold.record and not Record(draft, hold.record.id).exists:
            tasks[hold.record.id] = _held(hold.record)
    return tasks


def _held(record: Record) -> Task:
    return replace(record.summary(delivered=False), problem=REQUEST_HELD)


def _why_waiting(bus: Bus, draft: Draft, record: Record, agents: list[AgentInfo]) -> str | None:
    if not why_no_agent(draft, record, [agent for agent in agents if not agent.paused]):
        held = awaiting_approval(bus, draft, record)
        return f"{AWAITING_APPROVAL} {held[1]}" if held else overlap(bus, draft, record)
    return why_no_agent(draft, record, agents) or AGENT_PAUSED


def _unsendable(task_id: str, problem: str | None) -> Task:
    title = one_line(task_id)
    return Task(task_id, State.INVALID, Queue.INBOX, title, delivered=False, problem=problem)


def _age(task: Task) -> tuple[float, str]:
    return task.sent_at, task.id


def _object(file: File | None) -> dict[str, Any] | None:
    try:
        return jsonfile.load_object(message_bytes(file.blob)) if file else None
    except jsonfile.Invalid:
        return None


def _within_limit(name: str, blob: Blob) -> bytes:
    if blob.size() > limits.FILE_BYTES:
        limit = size_in_words(limits.FILE_BYTES)
        raise InputError(f"{one_line(name)} is over the limit of {limit}; read it with git")
    return blob.read()


def _described(directory: str, files: dict[str, Blob], metadata: Metadata) -> tuple[Artifact, ...]:
    listed = {file.name: file for file in metadata.files}
    return tuple(
        Artifact(
            name=name,
            type=(name in listed and listed[name].type) or media_type(name),
            description=(name in listed and listed[name].description) or "",
            path=f"{directory}/{name}",
            size=blob.size(),
            read=partial(_within_limit, name, blob),
        )
        for name, blob in files.items()
        if blob.is_regular
    )
