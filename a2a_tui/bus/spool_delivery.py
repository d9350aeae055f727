"""Put a spooled request or result on a draft. Doing so twice changes nothing."""

from collections.abc import Callable, Mapping, Sequence

from a2a_tui.bus import follow_up_requests, task_moves
from a2a_tui.bus.conflicting_versions import add_rival
from a2a_tui.bus.decisions import lost_blobs, record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, Files, Snapshot, files_in
from a2a_tui.bus.task_record import Content, Record, content_of, read_request
from a2a_tui.git.blob import Blob
from a2a_tui.local.spool import Parcel
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.safe_names import digest

LastSeen = Callable[[Snapshot, str], Snapshot | None]
"""Finds the bus as it was before a task was compacted away."""


def deliver(draft: Draft, together: Sequence[Parcel], last_seen: LastSeen) -> None:
    """Stage the parcels of one spool file. Requests that go together make one commit."""
    first = together[0]
    if first.kind == "result":
        _deliver_result(draft, Record(draft, first.task_id), first)
        return
    records = [Record(draft, parcel.task_id) for parcel in together]
    # They went together if at all, so one look into the history tells whether to look for each.
    if first.once and (records[0].exists or last_seen(draft.tip, first.task_id)):
        records = [
            r if r.exists else Record(last_seen(draft.tip, r.id) or draft, r.id) for r in records
        ]
    owed = [pair for pair in zip(records, together, strict=True) if not _has_request(*pair)]
    new = [parcel for record, parcel in owed if not record.exists]
    for record, parcel in owed:
        if record.exists:
            content = File(f"{draft.layout.inbox}/{record.id}.json", parcel.message)
            key = digest(parcel.name)
            add_rival(draft, record.id, key, "request", content, parcel.files, parcel.author)
            draft.commit(f"Keep a second request for {record.id}")
    if len(new) == 1:
        follow_up_requests.stop_for_steer(draft, new[0].task_id, new[0].message)
    for parcel in new:
        task_moves.enqueue(draft, parcel.task_id, parcel.message, parcel.files)
    if new:
        draft.commit(f"Send {new[0].task_id}" + f" and {len(new) - 1:,} more" * (len(new) > 1))


def is_same_work(record: Record, request: Blob, files: Mapping[str, Blob]) -> bool:
    """Whether a task asks what `request` does, whoever sent it and whatever its files hold."""
    if (first := record.body.request) is None:
        return False
    second = sent_content(record.files, record.id, request, files)
    asked = None if second.failure else second.message
    return isinstance(asked, Request) and _work(first) == _work(asked)


def sent_content(view: Files, task_id: str, request: Blob, files: Mapping[str, Blob]) -> Content:
    """Return what a request of ours says, before it is on the bus."""
    file = File(f"{task_id}.json", request)
    return content_of(view, file, read_request(file), files)


def _work(request: Request) -> object:
    fields = request.model_dump(exclude={"sender_id", "timestamp", "origin"})
    fields["params"]["attachments"] = sorted(file.name for file in request.attachments)
    return fields


def has_answer(record: Record, answer: Blob, envelope: Mapping[str, Blob]) -> bool:
    """Whether the bus has these very bytes for the task, as its answer or as one that lost."""
    kept = {file.blob.id for file in record.responses} | lost_blobs(record.files, record.id)
    kept |= {blob.id for blob in record.envelope.values()}
    return {answer.id, *(b.id for name, b in envelope.items() if name != METADATA)} <= kept


def _has_request(record: Record, parcel: Parcel) -> bool:
    places = record.waiting, record.inbox, record.processing, record.archive
    copies = {file.blob.id for file in places if file}
    return parcel.message.id in copies | lost_blobs(record.files, record.id) or (
        parcel.once and is_same_work(record, parcel.message, parcel.files)
    )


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
