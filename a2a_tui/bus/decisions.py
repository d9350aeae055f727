"""Decision records: who decided what and why, with whatever lost kept verbatim."""

from collections.abc import Iterable
from dataclasses import replace

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, Files
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import NO_TASK, Decision, Lost
from a2a_tui.protocol.layout import DECISIONS, Place
from a2a_tui.protocol.safe_names import is_safe_path, path_key
from a2a_tui.text import encodable, one_line

_RECORD = "decision.json"


def decisions_on(files: Files, task_id: str | None) -> list[Decision]:
    """Return a task's decisions, oldest first, but for those that a removed partner made."""
    return [decision for decision, _ in counting_on(files, task_id)]


def counting_on(files: Files, task_id: str | None) -> list[tuple[Decision, Blob]]:
    return [
        (decision, blob)
        for decision, blob in recorded_on(files, task_id)
        if not files.removed_author(task_id or NO_TASK, Place.DECISION, blob, decision.decided_by)
    ]


def recorded_on(files: Files, task_id: str | None) -> list[tuple[Decision, Blob]]:
    directory = _directory(task_id)
    blobs = (files.blob(f"{directory}/{folder}/{_RECORD}") for folder in files.folders(directory))
    return [(found, blob) for blob in blobs if blob and (found := load_if_valid(Decision, blob))]


def lost_blobs(files: Files, task_id: str) -> set[str]:
    return {lost.blob for decision in decisions_on(files, task_id) for lost in decision.lost}


def assignee(files: Files, task_id: str) -> str | None:
    return next((d.assignee for d in reversed(decisions_on(files, task_id)) if d.assignee), None)


def record_decision(draft: Draft, decision: Decision, losers: Iterable[File] = ()) -> None:
    directory = _directory(decision.task_id)
    folder = f"{directory}/{len(draft.folders(directory)) + 1:04d}-{decision.action}"
    lost = []
    for number, file in enumerate(losers, start=1):
        kept_as = f"lost/{number}-{file.name[-100:] if is_safe_path(file.name) else 'file'}"
        # As a plain file, so that a link which lost stays inert.
        draft.put(f"{folder}/{kept_as}", replace(file.blob, mode=FILE))
        lost.append(Lost(path=encodable(file.path), kept_as=kept_as, blob=file.blob.id))
    complete = decision.model_copy(update={"lost": lost})
    draft.put(f"{folder}/{_RECORD}", jsonfile.dump(complete.model_dump(exclude_none=True)))


def with_reason(subject: str, reason: str) -> str:
    """Return the message of a decision's commit."""
    return f"{subject}\n\nReason: {one_line(reason, 2000)}" if reason.strip() else subject


def _directory(task_id: str | None) -> str:
    return f"{DECISIONS}/{path_key(task_id or NO_TASK)}"
