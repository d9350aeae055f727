"""One task's files at one commit, and what may not happen to them between two commits."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from a2a_tui.audit.findings import Kind
from a2a_tui.bus.snapshot import File, Snapshot, message_bytes
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.layout import DECISIONS, KEEP, METADATA, RIVALS, attachment_directory
from a2a_tui.protocol.response import Metadata

Group = dict[str, File]
"""By a name that stays the same if the bus's directories are configured anew."""
QUEUED = "A request that had been sent was deleted before it was answered."
MOVED_BACK = "An answered request was moved out of the archive, back into a queue."


class TaskFiles(Record):
    removed_answerer = None  # What the audit notes of a commit must not depend on later ones.

    def __init__(self, snapshot: Snapshot, task_id: str) -> None:
        super().__init__(snapshot, task_id)
        self.commit = snapshot.commit or ""

    @cached_property
    def copies(self) -> list[File]:
        """Of the request, the one that got furthest first."""
        return [file for file in (self.archive, self.processing, self.inbox, self.waiting) if file]

    @cached_property
    def answers(self) -> Group:
        return {file.name: file for file in self.responses}

    @cached_property
    def artifacts(self) -> Group:
        return _group(self.layout.envelope(self.id), self.envelope)

    @cached_property
    def inputs(self) -> Group:
        return _group(attachment_directory(self.id), self.attachments)

    @cached_property
    def records(self) -> Group:
        """Decisions, and versions that wait for one."""
        directories = f"{DECISIONS}/{self.id}", f"{RIVALS}/{self.id}"
        files = (file for d in directories for file in _group(d, self.files.walk(d)).values())
        return {file.path: file for file in files}

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """By path."""
        found = {
            path: load_if_valid(Decision, file.blob)
            for path, file in self.records.items()
            if path.startswith(DECISIONS) and path.split("/")[4:] == ["decision.json"]
        }
        return {path: decision for path, decision in found.items() if decision}

    @property
    def all_files(self) -> list[File]:
        groups = self.answers, self.artifacts, self.inputs, self.records
        return [*self.copies, *(file for group in groups for file in group.values())]

    @property
    def is_finished(self) -> bool:
        """A plain worker may publish its output over several commits, and archive last."""
        return bool(self.responses and (self.archive or not self.copies))

    def kept_by(self, path: str) -> set[str]:
        """Return the blobs that the decision at this path names as lost, and does keep."""
        folder, losers = path.rpartition("/")[0], self.decisions[path].lost
        copies = ((lost, self.records.get(f"{folder}/{lost.kept_as}")) for lost in losers)
        return {lost.blob for lost, copy in copies if copy and copy.blob.id == lost.blob}


def is_same(one: File, other: File | None) -> bool:
    return bool(other and one.blob == other.blob and one.blob.is_regular == other.blob.is_regular)


def says_the_same(one: File, other: File) -> bool:
    """Return whether two files have the same meaning.

    An editor may save a request with other line ends or indents as it moves it.
    """
    if is_same(one, other):
        return True
    try:
        values = [jsonfile.load_object(message_bytes(file.blob)) for file in (one, other)]
    except jsonfile.Invalid:
        return False
    return len({json.dumps(value, sort_keys=True) for value in values}) == 1


def _group(directory: str, blobs: dict[str, Blob]) -> Group:
    return {name: File(f"{directory}/{name}", blob) for name, blob in blobs.items()}


@dataclass(frozen=True)
class Breach:
    kind: Kind
    path: str
    slot: str
    """Which of the task's files, wherever it lies."""
    detail: str
    old: str = ""
    new: str = ""


def of_request(before: TaskFiles, after: TaskFiles) -> Iterator[Breach]:
    sent, now = before.request_file, after.request_file
    if sent is None or not (before.archive or before.request):
        return  # An invalid request may be mended or withdrawn.
    is_archived = bool(before.archive and before.responses)
    which = "An archived request" if before.archive else "A request that had been sent"
    if now is None or (is_archived and not after.archive):
        detail = MOVED_BACK if now else f"{which} was deleted." if before.archive else QUEUED
        yield Breach(Kind.REQUEST_DELETED, sent.path, "request", detail, sent.blob.id)
        if not before.archive:
            return
    is_kept = now is not None and (is_same if is_archived else says_the_same)(sent, now)
    if now and not is_kept:
        detail = f"{which} was changed."
        yield Breach(Kind.REQUEST_EDITED, now.path, "request", detail, sent.blob.id, now.blob.id)
    yield from _kept(before.inputs, after.inputs, "attachment", "An attachment")
    for name, file in after.inputs.items():
        if is_kept and name not in before.inputs and not _was_awaited(before, file):
            yield _added(file, "attachment", name, "to a request that had been sent")


def of_answer(before: TaskFiles, after: TaskFiles) -> Iterator[Breach]:
    yield from _kept(before.answers, after.answers, "response", "A published response")
    first = next(iter(before.responses or after.responses), None)
    for name, file in after.answers.items():
        if first and name not in before.answers and file.blob != first.blob:
            detail = f"This is a second answer; the first was {first.name}."
            yield Breach(Kind.TWO_ANSWERS, file.path, f"response/{name}", detail, "", file.blob.id)
    if not before.responses:
        return
    yield from _kept(before.artifacts, after.artifacts, "envelope", "A published envelope's file")
    if before.is_finished and first and is_same(first, after.answers.get(first.name)):
        for name, file in after.artifacts.items():
            if name not in before.artifacts:
                yield _added(file, "envelope", name, "to the envelope of a finished task")


def of_records(before: TaskFiles, after: TaskFiles) -> Iterator[Breach]:
    return _kept(before.records, after.records, "record", "A decision's or a rival's file")


def of_envelope(task: TaskFiles) -> Iterator[Breach]:
    """Yield each way in which a finished task's envelope and its metadata disagree."""
    if task.is_finished and task.envelope:
        for name, detail in _disagreements(task):
            path = f"{task.layout.envelope(task.id)}/{name}"
            yield Breach(Kind.ENVELOPE_MISMATCH, path, f"listing/{name}", detail)


def as_second_answer(breach: Breach, detail: str) -> Breach:
    is_other_answer = breach.kind is Kind.RESPONSE_EDITED
    return replace(breach, kind=Kind.TWO_ANSWERS, detail=detail) if is_other_answer else breach


def _disagreements(task: TaskFiles) -> Iterator[tuple[str, str]]:
    if METADATA not in task.envelope:
        if set(task.envelope) != {KEEP}:
            yield METADATA, "The envelope has no metadata."
        return
    try:
        metadata = jsonfile.load(Metadata, message_bytes(task.envelope[METADATA]))
    except jsonfile.Invalid as error:
        yield METADATA, f"The metadata cannot be read: {error}"
        return
    agent = task.response.processed_by if task.response else None
    for key, true in (("id", task.id), ("processed_by", agent)):
        if true and str(said := (metadata.model_extra or {}).get(key, true)) != true:
            yield METADATA, f"Its {key} is '{said}', but the response's is '{true}'."
    listed = {posixpath.normpath(file.name) for file in metadata.files}
    for name in sorted(listed - task.envelope.keys()):
        yield name, "The metadata lists this file, but the envelope lacks it."
    for name in sorted(task.envelope.keys() - listed - {METADATA, KEEP}):
        yield name, "The metadata does not list this file."


def _kept(before: Group, after: Group, group: str, what: str) -> Iterator[Breach]:
    for name, file in before.items():
        if not is_same(file, now := after.get(name)):
            verb = "edited" if now else "deleted"
            kind, new = Kind(f"{group}_{verb}".upper()), now.blob.id if now else ""
            path = (now or file).path
            yield Breach(kind, path, f"{group}/{name}", f"{what} was {verb}.", file.blob.id, new)


def _added(file: File, group: str, name: str, where: str) -> Breach:
    kind, detail = Kind(f"{group}_edited".upper()), f"A file was added {where}."
    return Breach(kind, file.path, f"{group}/{name}", detail, "", file.blob.id)


def _was_awaited(before: TaskFiles, file: File) -> bool:
    """Return whether the request already listed this file.

    A plain sender may commit a file that the request lists a moment after the request.
    """
    if before.responses or not before.stored_request or file.blob.size() > limits.FILE_BYTES:
        return False
    return any(
        listed.sha256 in (None, file.blob.sha256())
        for listed in before.stored_request.attachments
        if listed.path == file.path
    )
