"""Versions that found their place taken. They wait on the bus until a person decides."""

from collections.abc import Mapping
from typing import Literal

from a2a_tui.bus.decisions import decisions_on, lost_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, Files, files_in
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import RivalNote
from a2a_tui.protocol.layout import RIVALS
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.text import encodable


@dataclass(frozen=True)
class Rival:
    key: str
    directory: str
    note: RivalNote
    content: File
    files: dict[str, Blob]
    """Its attachments or its envelope."""

    @property
    def all_files(self) -> list[File]:
        return [self.content, *files_in(f"{self.directory}/files", self.files)]


def rivals_of(files: Files, task_id: str) -> list[Rival]:
    found = []
    for key in files.folders(f"{RIVALS}/{path_key(task_id)}"):
        directory = _directory(task_id, key)
        note = load_if_valid(RivalNote, files.blob(f"{directory}/about.json"))
        if note and (blob := files.blob(f"{directory}/content")):
            content = File(f"{directory}/content", blob)
            found.append(Rival(key, directory, note, content, files.walk(f"{directory}/files")))
    return found


def known_blobs(record: Record) -> set[str]:
    """Return every blob that the bus keeps for a task: in place, as a rival, or as a loser."""
    rivals = (file for rival in rivals_of(record.files, record.id) for file in rival.all_files)
    kept = {file.blob.id for file in (*record.task_files, *rivals)}
    return kept | lost_blobs(record.files, record.id)


def is_decided(files: Files, task_id: str, key: str) -> bool:
    return any(decision.rival == key for decision in decisions_on(files, task_id))


def add_rival(
    draft: Draft,
    task_id: str,
    key: str,
    kind: Literal["request", "response", "file"],
    content: File,
    files: Mapping[str, Blob],
    author: str,
) -> None:
    """Stage a rival, unless the one with this key is already waiting or decided."""
    directory = _directory(task_id, key)
    if draft.blob(f"{directory}/about.json") or is_decided(draft, task_id, key):
        return
    path = encodable(content.path)
    note = RivalNote(kind=kind, path=path, author=author, timestamp=jsonfile.now())
    draft.put(f"{directory}/about.json", jsonfile.dump(note.model_dump()))
    draft.put(f"{directory}/content", content.blob)
    draft.put_all(f"{directory}/files", files)


def _directory(task_id: str, key: str) -> str:
    return f"{RIVALS}/{path_key(task_id)}/{key}"
