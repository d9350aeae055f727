"""Decide which parcels, dropped files and unpushed commits are quarantined."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from a2a_tui.bus import task_moves
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.conflicting_versions import known_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.quarantined_item import Quarantined
from a2a_tui.bus.secret_check import SecretCheck
from a2a_tui.bus.snapshot import File, Snapshot, files_in
from a2a_tui.bus.task_record import Record, content_of, read_response
from a2a_tui.bus.working_tree.dropped_files import Drop
from a2a_tui.git.blob import Blob
from a2a_tui.local.secret_scan import Finding
from a2a_tui.local.spool import Parcel
from a2a_tui.protocol.conversation import new_readers
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.task import State


def quarantine_parcels(draft: Draft, together: Sequence[Parcel]) -> None:
    """Put the parcels of one spool file in the draft's quarantine, under one decision."""
    if together[0].kind == "result":
        _quarantine_result(draft, together[0])
        return
    items = [_quarantined_request(draft, parcel) for parcel in together]
    suspects = [item for item in items if item.findings] or items[:1]
    lead = replace(
        suspects[0],
        findings=[finding for item in suspects for finding in item.findings],
        files=[file for item in suspects for file in item.files],
        others=len(items) - 1,
    )
    draft.quarantined += (lead if i is suspects[0] else replace(i, held_with=lead) for i in items)


def _quarantined_request(draft: Draft, parcel: Parcel) -> Quarantined:
    task_id = parcel.task_id
    task_moves.enqueue(alone := Draft(draft.tip), task_id, parcel.message, parcel.files)
    files = [File(path, blob) for path, blob in alone.changes.items() if blob]
    record = Record(alone, task_id)
    if record.is_sealed and not record.body.why_closed and (file := record.body.request_file):
        files = [file, *files_in(attachment_directory(task_id), record.body.attachments)]
    return Quarantined("request", task_id, parcel.findings, files, parcel, record)


def _quarantine_result(draft: Draft, parcel: Parcel) -> None:
    """Quarantine a result. Its claim loses its lease, so that it needs no worker to keep it."""
    task_id, layout = parcel.task_id, draft.layout
    if is_canceled(record := Record(draft, task_id)):
        return
    if (claim := record.claim) and claim.nonce == parcel.nonce and not claim.result_held:
        kept = claim.model_copy(update={"lease_seconds": None, "result_held": True})
        draft.put(layout.claim(task_id), kept.dump())
        draft.commit(f"Hold the result of {task_id}")
    file, envelope = File(layout.response(task_id), parcel.message), parcel.files
    names: list[str] = []
    if record.is_sealed:
        opened = content_of(draft, file, read_response(task_id, file), envelope)
        if opened.file and opened.files is not None and not opened.failure:
            file, envelope = opened.file, opened.files
            names = new_readers(getattr(opened.message, "result", None))
    files = [file, *files_in(layout.envelope(task_id), envelope)]
    draft.quarantined.append(
        Quarantined("result", task_id, parcel.findings, files, parcel, new_readers=names)
    )


def is_canceled(record: Record) -> bool:
    return record.response is not None and record.response.state is State.CANCELED


def quarantine_drop(secret_check: SecretCheck, tip: Snapshot, drop: Drop) -> Quarantined | None:
    theirs = drop.theirs
    if not (suspects := _new_suspects(secret_check, tip, theirs.task_files)):
        return None
    findings = [finding for found in suspects.values() for finding in found]
    files = [file for file in theirs.task_files if file.path in drop.paths or file in suspects]
    if any(file not in drop.before.responses for file in theirs.responses):
        return Quarantined("result", theirs.id, findings, files)
    return Quarantined("request", theirs.id, findings, files, record=theirs)


def quarantine_commits(
    secret_check: SecretCheck, clone: Clone, replayed: Draft, head: str
) -> Quarantined | None:
    """Return unpushed commits as one quarantined item, if they may contain a secret.

    `replayed` has these commits and no others. A secret that a later one removes counts too.
    """
    messages = [planned.message for planned in replayed.commits]
    written = [pair for planned in replayed.commits for pair in planned.changes.items()]
    if replayed.parent and replayed.parent != replayed.tip.commit:
        for commit in clone.repository.commits(replayed.parent, [replayed.tip.commit]):
            messages.append(clone.repository.commit(commit).message)
            changes = clone.trees.own_changes(clone.repository.commit(commit))
            written += ((change.path, change.new) for change in changes)
    files = [File(path, blob) for path, blob in written if blob and replayed.layout.holds(path)]
    if files or clone.remote:
        files += (File("a commit message", Blob.of(m.encode(errors="replace"))) for m in messages)
    if not (suspects := _new_suspects(secret_check, replayed.tip, files)):
        return None
    findings = [finding for found in suspects.values() for finding in found]
    return Quarantined("commits", None, findings, list(suspects), head=head)


def _new_suspects(
    secret_check: SecretCheck, tip: Snapshot, files: Iterable[File]
) -> dict[File, list[Finding]]:
    """Return the files that may contain a secret, less those that the bus already has."""

    def is_new(file: File) -> bool:
        located = tip.layout.locate(file.path)
        return not (located and file.blob.id in known_blobs(Record(tip, located[1])))

    return {file: found for file, found in secret_check.files(files).items() if is_new(file)}
