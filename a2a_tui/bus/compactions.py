"""Read a history in which finished tasks were taken off the tip, and put such tasks back.

A plain-git agent reads only the tip. So the push that queues or claims a task also restores, byte
for byte, the compacted tasks that it follows or comes after.
"""

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.snapshot import File, files_in
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.layout import DECISIONS, Place
from a2a_tui.protocol.safe_names import is_safe_id

_OPEN = (Place.WAITING, Place.INBOX, Place.PROCESSING)


def finished_files(record: Record) -> dict[str, Blob]:
    """Return all that a compaction removes of a task, by path."""
    directory = f"{DECISIONS}/{record.id}"
    decisions = files_in(directory, record.files.walk(directory)) if is_safe_id(record.id) else []
    still_open = record.waiting, record.inbox, record.processing
    return {f.path: f.blob for f in (*record.task_files, *decisions) if f not in still_open}


def as_compacted(history: History, draft: Draft, task_id: str) -> Record | None:
    """Return the task as it left the tip, if a compaction was the last to remove its answer."""
    then = history.last_seen(draft.tip, task_id, COMPACTED)
    return Record(then, task_id) if then else None


def stage_lost_context(history: History, draft: Draft) -> None:
    """Put back the compacted tasks that a late answer disputes, or that a request builds on.

    A plain-git agent reads its context from the tip.
    """
    placed = [File(path, blob) for path, blob in draft.changes.items() if blob]
    seen: set[str] = set()
    for file in placed:
        place, task_id = draft.layout.locate(file.path) or (None, "")
        if place is Place.RIVAL:
            bring_back(history, draft, task_id)
        elif place in _OPEN and _names_others(file):
            record = Record(draft, task_id)
            for other in record.request.after[: limits.BATCH_TASKS] if record.request else ():
                bring_back(history, draft, other)
            for _ in range(limits.CHAIN_DEPTH):
                parent_id = record.request.parent_id if record.request else None
                if parent_id is None or parent_id in seen:
                    break
                seen.add(parent_id)
                record = bring_back(history, draft, parent_id)
    draft.commit("Bring compacted tasks back as context")


def _names_others(file: File) -> bool:
    request = read_request(file)
    return not isinstance(request, str) and bool(request.after or request.parent_id)


def bring_back(history: History, draft: Draft, task_id: str) -> Record:
    """Put a compacted task back on the draft. Return its record, compacted or not."""
    record = Record(draft, task_id)
    if not record.exists and (past := as_compacted(history, draft, task_id)):
        for path, blob in finished_files(past).items():
            draft.put(path, draft.blob(path) or blob)
        return past
    return record
