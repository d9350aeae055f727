"""The steps of a task's life, each staged on a draft."""

import socket
from collections.abc import Mapping

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import sealed_answer
from a2a_tui.bus.snapshot import File, files_in, message_bytes
from a2a_tui.bus.task_record import Record, load_if_valid, read_request
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import Author
from a2a_tui.protocol import jsonfile, response
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import PASSING, WAITING, attachment_directory, cancel_marker
from a2a_tui.protocol.sealed import passes_on

CARRIER = Author("a2a-tui", "a2a-tui@invalid")
"""The author of a commit that only moves others' words, to which our signature lends nothing."""


def enqueue(draft: Draft, task_id: str, request: Blob, attachments: Mapping[str, Blob]) -> None:
    """Put a request into the inbox or, if it needs other tasks first, among those that wait."""
    parsed = read_request(File(f"{task_id}.json", request))
    if isinstance(parsed, str) or not (parsed.after or passes_on(parsed)):
        draft.put(f"{draft.layout.inbox}/{task_id}.json", request)
        draft.put_all(attachment_directory(task_id), attachments)
        return
    # Release 0.1.0 credits a request to whoever first put its bytes into the inbox. Under this
    # name nobody takes it for a task, and it is gone again by the end of the push.
    passing = f"{draft.layout.inbox}/{task_id}{PASSING}"
    files = {file.path: file.blob for file in files_in(attachment_directory(task_id), attachments)}
    draft.put_first("Sign requests that must wait", {passing: request, **files})
    draft.move(File(passing, request), f"{WAITING}/{task_id}.json")


def stop_waiting(draft: Draft, record: Record) -> File:
    """Move a waiting request into the inbox, byte for byte, and return it there."""
    assert record.waiting
    moved = File(f"{draft.layout.inbox}/{record.waiting.name}", record.waiting.blob)
    changes = {record.waiting.path: None, moved.path: moved.blob}
    draft.put_first("Move waiting requests into the inbox", changes, CARRIER)
    return moved


def holder_here(agent: str) -> str:
    """Return the holder that this machine's claims for an agent name."""
    return new_claim(agent, "unused", None).holder


def new_claim(agent: str, nonce: str, lease: float | None) -> Claim:
    here, now = socket.gethostname(), jsonfile.now()
    return Claim(agent=agent, machine=here, nonce=nonce, lease_seconds=lease, claimed_at=now)


def claim(draft: Draft, task_id: str, request: File, claim: Claim | None) -> None:
    draft.move(request, f"{draft.layout.processing}/{request.name}")
    draft.put(draft.layout.claim(task_id), claim.dump() if claim else None)


def requeue(draft: Draft, record: Record) -> None:
    if record.processing:
        draft.move(record.processing, f"{draft.layout.inbox}/{record.processing.name}")
    draft.delete(record.claim_file)


def is_left_over(record: Record, nonce: str | None) -> bool:
    """Whether a plain participant answered or requeued the task around this claim's file."""
    written = load_if_valid(Claim, record.claim_file.blob) if record.claim_file else None
    return written is not None and written.nonce == nonce and not record.is_claimed_by(nonce)


def clear_left_over(draft: Draft, record: Record, nonce: str | None) -> None:
    """Delete a claim file that a plain participant left behind.

    Left there, the file would pass for the claim of whoever next takes the task by hand.
    """
    if is_left_over(record, nonce):
        draft.delete(record.claim_file)
        if record.responses:
            archive(draft, record)


def finish(
    draft: Draft,
    record: Record,
    answer: Blob,
    envelope: Mapping[str, Blob],
    answer_path: str | None = None,
) -> None:
    draft.put_all(draft.layout.envelope(record.id), envelope)
    draft.put(answer_path or draft.layout.response(record.id), answer)
    archive(draft, record)


def archive(draft: Draft, record: Record) -> None:
    request = record.processing or record.inbox
    if record.waiting and not (request or record.archive):
        request = stop_waiting(draft, record)
    if request and not record.archive:
        draft.move(request, f"{draft.layout.archive}/{request.name}")
    elif record.archive and record.processing and record.processing.blob == record.archive.blob:
        draft.delete(record.processing)
    draft.delete(record.claim_file, record.cancel_file)


def ask_to_stop(draft: Draft, record: Record, me: str) -> None:
    """Put the marker by which a running task's worker is asked to stop it."""
    marker = {"id": record.id, "requested_by": me, "timestamp": jsonfile.now()}
    draft.put(cancel_marker(record.id), jsonfile.dump(marker))


def who_asks_to_cancel(record: Record) -> str | None:
    """Return the name in the task's cancel marker, which is not verified."""
    try:
        marker = (
            jsonfile.load_object(message_bytes(file.blob)) if (file := record.cancel_file) else {}
        )
    except jsonfile.Invalid:
        return None
    return str(marker["requested_by"]) if marker.get("requested_by") else None


def finish_unrun(draft: Draft, record: Record, actor: str, code: int, message: str) -> None:
    """Answer with an error, as a cancel or a rejection does.

    Anyone may end a sealed task. If they cannot seal the message, it only says who did.
    """
    error = error_answer(record, actor, code, message, bare_message(code, actor))
    finish(draft, record, Blob.of(error), {})


def error_answer(record: Record, actor: str, code: int, message: str, bare: str) -> bytes:
    """Return an error response, sealed as its task is. If that cannot be done, it says `bare`."""
    try:
        return sealed_answer(record, response.failure(record.call_id, actor, code, message), {})[0]
    except BusError:
        return response.failure(record.call_id, actor, code, bare)


def bare_message(code: int, actor: str) -> str:
    return f"{'canceled' if code == ErrorCode.CANCELED else 'rejected'} by {actor}"


def end_unrun(draft: Draft, record: Record, actor: str, code: int, message: str) -> None:
    """Answer with an error, as a commit of its own."""
    finish_unrun(draft, record, actor, code, message)
    draft.commit(draft.layout.processed_subject(record.id))
