"""Who says that they did what in a commit."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from a2a_tui.bus.messages import read_request, read_response
from a2a_tui.bus.rivals import rivals_of
from a2a_tui.bus.snapshot import File, message_bytes
from a2a_tui.operations.audit.holdings import Holdings
from a2a_tui.protocol import jsonfile

SENT, CLAIMED, ANSWERED, DECIDED = "sent", "claimed", "answered", "decided"
ASKED_TO_CANCEL = "asked-to-cancel"


@dataclass(frozen=True)
class Act:
    action: str
    path: str
    who: str | None
    """By the file's own word."""
    detail: str = ""


def acts_on(before: Sequence[Holdings], after: Holdings, known: Set[str]) -> Iterator[Act]:
    """`known` are the blobs that the task has had. Moving one, or bringing it back, is no act."""
    for file in {file.blob: file for file in after.copies if file.blob.id not in known}.values():
        yield _sent(file, file.name)
    claim = after.claim
    if claim and after.claim_file and not any(then.is_held_by(claim.nonce) for then in before):
        yield Act(CLAIMED, after.claim_file.path, claim.agent, claim.machine)
    elif after.processing and not any(then.processing for then in before):
        yield Act(CLAIMED, after.processing.path, None)
    if (marker := after.cancel_file) and all(then.cancel_file != marker for then in before):
        yield Act(ASKED_TO_CANCEL, marker.path, _text(marker, "requested_by"))
    for file in after.responses:
        if file.blob.id not in known:
            yield _answered(after.id, file, file.name)
    for rival in rivals_of(after.files, after.id):
        file, name = rival.content, rival.note.path.rpartition("/")[2]
        if file.blob.id not in known and rival.note.kind == "request":
            yield _sent(file, name, " (its id was taken)")
        elif file.blob.id not in known and rival.note.kind == "response":
            yield _answered(after.id, file, name, " (not published)")
    for path, decision in after.decisions.items():
        if after.records[path].blob.id not in known:
            detail = f"{decision.kind} {decision.action}: {decision.reason}"
            yield Act(DECIDED, path, decision.decided_by, detail)


def _sent(file: File, name: str, note: str = "") -> Act:
    request = read_request(File(name, file.blob))
    if isinstance(request, str):
        return Act(SENT, file.path, None, f"invalid{note}")
    return Act(SENT, file.path, request.sender_id, request.title + note)


def _answered(task_id: str, file: File, name: str, note: str = "") -> Act:
    response = read_response(task_id, File(name, file.blob))
    if isinstance(response, str):
        return Act(ANSWERED, file.path, None, f"invalid{note}")
    return Act(ANSWERED, file.path, response.processed_by, response.state + note)


def _text(file: File, key: str) -> str | None:
    try:
        value: Any = jsonfile.load_object(message_bytes(file.blob)).get(key)
    except jsonfile.Invalid:
        return None
    return value if isinstance(value, str) else None
