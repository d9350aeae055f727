"""Decision records: who decided what and why, with whatever lost kept verbatim."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import sealing_of
from a2a_tui.bus.snapshot import File, Files
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.errors import BusError
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.protocol import age, jsonfile
from a2a_tui.protocol.decision import NO_TASK, Decision, Lost
from a2a_tui.protocol.layout import DECISIONS, Place
from a2a_tui.protocol.safe_names import is_safe_path, path_key
from a2a_tui.protocol.sealed import TITLE, Seal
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


def record_decision(
    draft: Draft,
    decision: Decision,
    losers: Iterable[File] = (),
    *,
    readers: Collection[str] | None = None,
    beside: Mapping[str, Blob] | None = None,
) -> Decision:
    """Stage a decision with the files `beside` it, and return it as the bus has it.

    Its reason is sealed to `readers`, or else to those of its task if that is sealed.
    """
    if readers is None and decision.task_id:
        readers = common_readers([Record(draft, decision.task_id)])
    if readers is not None and decision.reason:
        decision = _with_sealed_reason(draft, decision, readers)
    directory = _directory(decision.task_id)
    folder = f"{directory}/{len(draft.folders(directory)) + 1:04d}-{decision.action}"
    draft.put_all(folder, beside or {})
    lost = []
    for number, file in enumerate(losers, start=1):
        kept_as = f"lost/{number}-{file.name[-100:] if is_safe_path(file.name) else 'file'}"
        # As a plain file, so that a link which lost stays inert.
        draft.put(f"{folder}/{kept_as}", replace(file.blob, mode=FILE))
        lost.append(Lost(path=encodable(file.path), kept_as=kept_as, blob=file.blob.id))
    complete = decision.model_copy(update={"lost": lost})
    draft.put(f"{folder}/{_RECORD}", jsonfile.dump(complete.model_dump(exclude_none=True)))
    return complete


def common_readers(records: Iterable[Record], seals: Iterable[Seal] = ()) -> set[str] | None:
    """Return who reads all that is sealed of these, or None if nothing is.

    The names on a broken seal may be anyone's, so they count for nothing.
    """
    circles = [set(seal.readers) for seal in seals]
    for record in (record for record in records if record.is_sealed):
        circles.append(set() if record.body.request is None else set(record.readers))
    return set.intersection(*circles) if circles else None


def reason_of(files: Files, decision: Decision) -> str:
    """Return a decision's reason as this clone can read it."""
    if decision.sealed_reason and files.sealing:
        with suppress(BusError):
            clear = files.sealing.decrypt(decision.sealed_reason.encode(errors="replace"))
            line, _, reason = clear.partition(b"\n")
            if line == _binding(decision):
                return reason.decode(errors="replace")
    return decision.reason


def _with_sealed_reason(files: Files, decision: Decision, readers: Collection[str]) -> Decision:
    clear = _binding(decision) + b"\n" + decision.reason.encode(errors="replace")
    try:
        sealing = sealing_of(files)
        keys = sealing.keys_of({sealing.me, *readers}).values()
        ciphertext = age.encrypt(clear, sorted({k for each in keys for k in each}), armored=True)
    except BusError:  # The queue must go on where nothing can be sealed.
        return decision.model_copy(update={"reason": "(left out, as it could not be sealed)"})
    return decision.model_copy(update={"reason": TITLE, "sealed_reason": ciphertext.decode()})


def _binding(decision: Decision) -> bytes:
    """Return the line that ties a sealed reason to its decision."""
    about = decision.task_id, decision.action, decision.decided_by, decision.timestamp
    return json.dumps(["reason", *about]).encode()


def with_reason(subject: str, reason: str) -> str:
    """Return the message of a decision's commit."""
    return f"{subject}\n\nReason: {one_line(reason, 2000)}" if reason.strip() else subject


def _directory(task_id: str | None) -> str:
    return f"{DECISIONS}/{path_key(task_id or NO_TASK)}"
