"""Put a spooled request or result on a draft. Doing so twice changes nothing."""

from collections.abc import Mapping

from a2a_tui.bus import follow_up_requests, task_moves
from a2a_tui.bus.conflicting_versions import add_rival
from a2a_tui.bus.decisions import lost_blobs, record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, files_in
from a2a_tui.bus.task_record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.local.spool import Parcel
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.safe_names import digest


def deliver(draft: Draft, parcel: Parcel) -> None:
    record = Record(draft, parcel.task_id)
    (_deliver_request if parcel.kind == "request" else _deliver_result)(draft, record, parcel)


def has_answer(record: Record, answer: Blob, envelope: Mapping[str, Blob]) -> bool:
    """Whether the bus has these very bytes for the task, as its answer or as one that lost."""
    kept = {file.blob.id for file in record.responses} | lost_blobs(record.files, record.id)
    kept |= {blob.id for blob in record.envelope.values()}
    return {answer.id, *(b.id for name, b in envelope.items() if name != METADATA)} <= kept


def _deliver_request(draft: Draft, record: Record, parcel: Parcel) -> None:
    places = record.waiting, record.inbox, record.processing, record.archive
    copies = {file.blob.id for file in places if file}
    if parcel.message.id in copies | lost_blobs(draft, record.id):
        return
    if record.exists:
        content = File(f"{draft.layout.inbox}/{record.id}.json", parcel.message)
        key = digest(parcel.name)
        add_rival(draft, record.id, key, "request", content, parcel.files, parcel.author)
        draft.commit(f"Keep a second request for {record.id}")
    else:
        task_moves.enqueue(draft, record.id, parcel.message, parcel.files)
        draft.commit(f"Send {record.id}")


def _deliver_result(draft: Draft, record: Record, parcel: Parcel) -> None:
    if record.is_claimed_by(parcel.nonce):
        _set_aside_stray_envelope(draft, record, parcel.author)
        task_moves.finish(draft, record, parcel.message, parcel.files)
        draft.commit(draft.layout.processed_subject(record.id))
        follow_up_requests.follow_up(
            draft, record.id, was_asked_to_stop=record.cancel_file is not None
        )
        return
    if not has_answer(record, parcel.message, parcel.files):
        content = File(draft.layout.response(record.id), parcel.message)
        key = digest(parcel.name)
        add_rival(draft, record.id, key, "response", content, parcel.files, parcel.author)
    task_moves.clear_left_over(draft, record, parcel.nonce)
    draft.commit(f"Keep a late answer to {record.id}")


def _set_aside_stray_envelope(draft: Draft, record: Record, author: str) -> None:
    if not record.envelope:
        return
    strays = files_in(draft.layout.envelope(record.id), record.envelope)
    draft.delete(*strays)
    decision = Decision(
        task_id=record.id,
        kind=Kind.CONFLICT_EXISTS,
        action="set-aside",
        decided_by=author,
        reason="These files stood in the envelope with no response when the holder published.",
        timestamp=jsonfile.now(),
    )
    record_decision(draft, decision, strays)
