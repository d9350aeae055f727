"""One task in full: its request, its response and its files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.messages import load_if_valid
from a2a_tui.bus.record import Record
from a2a_tui.bus.snapshot import File, message_bytes
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.operations.agents import agents_in
from a2a_tui.operations.lookup import UnknownTask, find, find_held
from a2a_tui.operations.reading.tasks import held_task, unsendable_task, why_waiting
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.layout import METADATA, attachment_directory
from a2a_tui.protocol.response import Metadata, media_type
from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line, size_in_words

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


def task_detail(bus: Bus, prefix: str) -> Detail:
    record, task = _meant(bus, prefix)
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


def shown_text(blob: Blob) -> str:
    try:
        return jsonfile.text_of(message_bytes(blob)[:SHOWN_BYTES])
    except jsonfile.Invalid as error:
        return f"({error})"


def _meant(bus: Bus, prefix: str) -> tuple[Record, Task]:
    """It may be on the bus, held here, or a dropped file that cannot be sent."""
    pending = bus.pending()
    draft = pending.draft
    if (hold := find_held(bus, draft, prefix)) and hold.record:
        return hold.record, held_task(hold.record)
    try:
        record = find(bus, draft, prefix)
    except UnknownTask:
        drops = [drop for drop in pending.invalid if drop.theirs.id.startswith(prefix)]
        drops = [drop for drop in drops if drop.theirs.id == prefix] or drops
        if len(drops) != 1 or not prefix:
            raise
        return drops[0].theirs, unsendable_task(drops[0].theirs.id, drops[0].problem)
    task = record.summary(delivered=record.id not in draft.touched_tasks())
    if task.state is State.SUBMITTED:
        task = replace(task, problem=why_waiting(bus, draft, record, agents_in(bus, draft)))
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
        )
        for name, blob in files.items()
        if blob.is_regular
    )
