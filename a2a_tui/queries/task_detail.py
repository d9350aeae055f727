"""One task in full: its request, its response, its files and the answers beside it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_core import from_json

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import has_parent, unpack
from a2a_tui.bus.snapshot import File, message_bytes, shown_text
from a2a_tui.bus.task_lookup import UnknownTask, find, find_quarantined, locate
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile, limits, sealed
from a2a_tui.protocol.layout import METADATA, attachment_directory
from a2a_tui.protocol.response import Metadata
from a2a_tui.protocol.safe_names import media_type
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.queries.presence import stall_of, with_stall
from a2a_tui.queries.task_list import quarantined_task, unsendable_task
from a2a_tui.tasks.conversation import next_step, steer_of, with_reply
from a2a_tui.tasks.inbox import assess
from a2a_tui.tasks.readiness import Ready
from a2a_tui.tasks.wait_messages import with_readiness
from a2a_tui.text import one_line, size_in_words

_PARSED_BYTES = 2**19


@dataclass(frozen=True)
class Artifact:
    name: str
    type: str
    description: str
    path: str
    """Relative to the bus."""
    size: int
    read: Callable[[], bytes]
    is_sealed: bool = False
    """If so, no file lies at `path`, and only `read` gives its content."""


@dataclass(frozen=True)
class Detail:
    task: Task
    request: dict[str, Any] | None
    request_text: str
    """The request's file, so that an invalid one can be shown too."""
    response: dict[str, Any] | None
    artifacts: tuple[Artifact, ...]
    attachments: tuple[Artifact, ...]
    readers: tuple[str, ...] = ()
    """Empty unless it is sealed."""
    has_clear_answer: bool = False
    """Whether it is sealed and its answer is not."""

    @property
    def is_answer_locked(self) -> bool:
        """Whether `response` only stands in for an answer that cannot be opened here."""
        return bool(self.task.locked and self.response and sealed.KEY in self.response)

    @property
    def answer(self) -> dict[str, Any]:
        """The response, if there is one that can be read here."""
        return {} if self.is_answer_locked else self.response or {}


def task_detail(bus: Bus, prefix: str) -> Detail:
    return detail_of(*_meant(bus, prefix))


def detail_of(record: Record, task: Task) -> Detail:
    request_file, response_file = message_files(record)
    response = _object(response_file)
    if response is None and record.body.response:
        response = record.body.response.model_dump()
    return Detail(
        task=task,
        request=record.body.translation or _object(request_file),
        request_text=shown_text(request_file.blob) if request_file else "",
        response=response,
        artifacts=artifacts_of(record),
        attachments=_described(
            attachment_directory(record.id), record.body.attachments, Metadata()
        ),
        readers=record.readers,
        has_clear_answer=record.body.has_clear_answer,
    )


def message_files(record: Record) -> tuple[File | None, File | None]:
    """Return its request and its response to show. One with a broken seal is only ciphertext."""
    body = record.body
    return (
        None if record.is_sealed and not body.request else body.request_file,
        None if record.is_sealed and not body.response else body.response_file,
    )


def task_ids(bus: Bus, prefixes: Iterable[str]) -> list[str]:
    """Return the whole ids that these stand for, each once. Raises if one is unknown."""
    draft = bus.pending().draft
    meant = (find_quarantined(bus, draft, prefix) or prefix for prefix in prefixes)
    ids = (find(bus, draft, m).id if isinstance(m, str) else str(m.task_id) for m in meant)
    return list(dict.fromkeys(ids))


def artifacts_of(record: Record) -> tuple[Artifact, ...]:
    files = dict(record.body.artifacts)
    metadata = load_if_valid(Metadata, files.pop(METADATA, None)) or Metadata()
    return _described(record.layout.envelope(record.id), files, metadata)


def _meant(bus: Bus, prefix: str) -> tuple[Record, Task]:
    """Find a task on the bus, in quarantine, or among dropped files that cannot be sent."""
    pending = bus.pending()
    draft = pending.draft
    if (item := find_quarantined(bus, draft, prefix)) and item.record:
        return item.record, quarantined_task(item.record)
    try:
        record = find(bus, draft, prefix)
    except UnknownTask:
        drops = [drop for drop in pending.invalid if drop.theirs.id.startswith(prefix)]
        drops = [drop for drop in drops if drop.theirs.id == prefix] or drops
        if len(drops) != 1 or not prefix:
            raise
        return drops[0].theirs, unsendable_task(drops[0].theirs.id, drops[0].problem)
    task = record.summary(delivered=record.id not in draft.touched_tasks())
    if steer := steer_of(bus, draft, record):
        task = replace(task, steered_to=steer.id)
    elif task.state is State.SUBMITTED:
        task = with_readiness(task, found := assess(bus, draft, record))
        if isinstance(found, Ready):
            task = with_stall(task, stall_of(bus, record, found))
    elif task.state is State.INPUT_REQUIRED and (reply := next_step(bus, draft, record)):
        task = with_reply(task, reply.summary())
    return record, task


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
            is_sealed=blob.is_opened,
        )
        for name, blob in files.items()
        if blob.is_regular
    )


class Excerpt(Detail):
    """A detail with only the start of a long request or response, and no attachments."""


def glance(bus: Bus, task: Task) -> Detail:
    record = locate(bus, bus.pending().draft, task.id)
    files = filter(None, message_files(record) if record else ())
    if not (record and any(_PARSED_BYTES < f.blob.size() <= limits.MESSAGE_BYTES for f in files)):
        return task_detail(bus, task.id)
    request, response = map(_start, message_files(record))
    return Excerpt(task, request, "", response, artifacts_of(record), (), record.readers)


def _start(file: File | None) -> dict[str, Any] | None:
    if not (file and file.blob.is_regular and file.blob.size() <= limits.MESSAGE_BYTES):
        return None
    text = jsonfile.text_of(file.blob.read()[:_PARSED_BYTES], "ignore")
    try:
        # The digits at the end may be only part of a figure.
        value = from_json(text.rstrip("0123456789.eE+-\\"), allow_partial="trailing-strings")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def answered_relatives(bus: Bus, task: Task) -> list[Task]:
    """Return the task's answered parent, then its answered siblings, oldest first."""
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
