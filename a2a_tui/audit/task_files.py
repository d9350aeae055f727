"""One task's files at one commit, in the groups that the audit compares."""

import json
from functools import cached_property

from a2a_tui.bus.snapshot import File, Snapshot, message_bytes
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.layout import DECISIONS, RIVALS, attachment_directory

Group = dict[str, File]
"""By a name that stays the same if the bus's directories are configured anew."""


class TaskFiles(Record):
    def __init__(self, snapshot: Snapshot, task_id: str) -> None:
        super().__init__(snapshot, task_id)
        self.commit = snapshot.commit or ""

    @cached_property
    def copies(self) -> list[File]:
        """Of the request, the one that got furthest first."""
        return [file for file in (self.archive, self.processing, self.inbox) if file]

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
