"""Every file of a task, and safe ways to take a copy of one."""

import codecs
import os
import re
from collections.abc import Callable, Generator
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path

from a2a_tui.agents.handler_workspace import own_steps
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.git.blob import PIECE_BYTES, Blob, head_of
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.layout import METADATA, attachment_directory
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.task_detail import message_files
from a2a_tui.tasks.conversation import lead_up
from a2a_tui.tasks.dependencies import inputs_of
from a2a_tui.text import inert, one_line


class Part(StrEnum):
    ARTIFACT = "artifact"
    ATTACHMENT = "attachment"
    RESPONSE = "response"
    REQUEST = "request"
    LOG = "log"
    PICTURE = "picture"


@dataclass(frozen=True)
class TaskFile:
    part: Part
    name: str
    """As its sender wrote it. Only `plain_name` is fit for a path."""
    path: str
    size: int
    version: str
    pieces: Callable[[], Generator[bytes, None, None]]
    sealed_on: Path | None = None
    """If its task is sealed, the bus's checkout, where no copy of it may lie."""

    @property
    def plain_name(self) -> str:
        return plain_name(self.name)

    def head(self, limit: int) -> bytes:
        return head_of(self.pieces(), limit)


def plain_name(name: str) -> str:
    """Return a file name that is not hidden, not an option, and nothing to a shell."""
    return re.sub(r"[^\w.-]", "_", name.rpartition("/")[2])[-60:].lstrip(".-") or "file"


def files_of(bus: Bus, task_id: str) -> list[TaskFile]:
    record = locate(bus, bus.pending().draft, task_id)
    files = files_on_the_bus(bus, record) if record else []
    if (log := log_path(bus, task_id)).is_file():
        size = log.stat().st_size
        files.append(TaskFile(Part.LOG, log.name, str(log), size, "", partial(_read, log)))
    return files


def files_given_to(bus: Bus, task_id: str) -> list[TaskFile]:
    """Return what a task's agent gets: its attachments, and the results that it came after."""
    record = find(bus, draft := bus.pending().draft, task_id)
    steps = own_steps(record, lead_up(bus, draft, record)[1:])
    files = [f for step in steps for f in files_on_the_bus(bus, step) if f.part is Part.ATTACHMENT]
    for given in inputs_of(bus, draft, record):
        if given.attempt and given.last:
            task = given.attempt.summary()
            source = one_line(task.name or task.title, 32)
            files += [
                replace(file, name=f"{source}/{file.name}")
                for file in files_on_the_bus(bus, given.last)
                if file.part in (Part.ARTIFACT, Part.RESPONSE)
            ]
    return files


def save(file: TaskFile, target: Path, *, overwrite: bool = False) -> None:
    """Write an artifact to a file.

    Raises FileExistsError unless told to overwrite. A failure leaves the old file as it was.
    """
    check_target(file, target.parent)
    if file.part is Part.PICTURE and target.suffix.lower() != (suffix := Path(file.name).suffix):
        raise InputError(f"the name of this picture must end in {suffix}")
    written = target.with_name(f".a2a-tui-{os.urandom(6).hex()}") if overwrite else target
    copy = open(written, "xb", opener=partial(os.open, mode=0o600 if file.sealed_on else 0o666))  # noqa: SIM115
    try:
        with copy:
            copy.writelines(file.pieces())
        if overwrite:
            written.replace(target)
    except BaseException:
        written.unlink()
        raise


def check_target(file: TaskFile, folder: Path) -> None:
    if file.sealed_on and Path(os.path.realpath(folder)).is_relative_to(file.sealed_on.resolve()):
        raise InputError(
            "what is sealed is not saved in the bus's own folder, where a commit could publish "
            f"it. Choose a folder outside {file.sealed_on}"
        )


def save_inert(file: TaskFile, target: Path) -> None:
    """Write a copy that any program may print: what a terminal would act on is spelled out."""
    carried = ""
    with target.open("x", encoding="utf-8") as copy:
        for text in codecs.iterdecode(file.pieces(), "utf-8-sig", "replace"):
            # A CRLF may straddle two pieces.
            text, carried = carried + text.removesuffix("\r"), "\r" * text.endswith("\r")
            copy.write(inert(text))
        copy.write(inert(carried))


def files_on_the_bus(bus: Bus, record: Record) -> list[TaskFile]:
    found: list[tuple[Part, str, str, Blob]] = []
    for part, directory, blobs in (
        (Part.ARTIFACT, record.layout.envelope(record.id), record.body.artifacts),
        (Part.ATTACHMENT, attachment_directory(record.id), record.body.attachments),
    ):
        names = (name for name in blobs if (part, name) != (Part.ARTIFACT, METADATA))
        found += [(part, name, f"{directory}/{name}", blobs[name]) for name in names]
    request, response = message_files(record)
    for part, file in ((Part.RESPONSE, response), (Part.REQUEST, request)):
        if file:
            found.append((part, file.name, file.path, file.blob))
    root = bus.root if record.is_sealed else None
    return [
        TaskFile(part, name, path, blob.size(), blob.id, blob.pieces, root)
        for part, name, path, blob in found
        if blob.is_regular
    ]


def _read(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            yield piece
