"""Copy sealed tasks for the readers of a later one, whose sender gave permission for that.

A reader's clone makes the copy once the task has its answer, and records it as a `pass-on`
decision. Someone who has only a copy cannot pass it further.
"""

from collections.abc import Iterator

from a2a_tui.bus.compactions import finished_files
from a2a_tui.bus.decisions import decisions_on, record_decision
from a2a_tui.bus.draft import Draft, View
from a2a_tui.bus.inherit_seal import sealing_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import COPIED_MESSAGE, Record
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import PASS_ON, Decision
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.sealed import passes_on
from a2a_tui.tasks.dependencies import outcome_of
from a2a_tui.text import listed, one_line


def owed_to(bus: BusReader, view: View, record: Record) -> list[Record]:
    """Return the inputs of which a task's readers are to have a copy, and have none yet."""
    readers, found = set(record.readers), {each.id: each for each in _inputs(bus, view, record)}

    def is_owed(each: Record) -> bool:
        copies = (decision.passed_to or () for decision in decisions_on(each.files, each.id))
        has_permission = record.seal is not None and record.seal.by in each.readers
        return has_permission and not any(map(readers.issubset, (each.readers, *copies)))

    return list(filter(is_owed, found.values()))


def stage_copies(bus: BusReader, draft: Draft, record: Record) -> bool:
    """Stage the owed copies that this clone can make. Return whether none is owed any more."""
    is_done = True
    for each in owed_to(bus, draft, record):
        try:
            # Opening the task proves who gave the permission, and for whom.
            files = _copy(each, readers := record.body.proven_readers())
        except BusError:
            files = None
        if files is None:
            is_done = False
            continue
        if not Record(draft, each.id).exists:
            for path, blob in finished_files(each).items():
                draft.put(path, blob)
        decision = Decision(
            task_id=each.id,
            kind=Kind.DISCLOSURE,
            action=PASS_ON,
            decided_by=bus.me,
            reason=f"{record.seal and record.seal.by} gave permission by sending {record.id}",
            timestamp=jsonfile.now(),
            passed_to=sorted(readers),
        )
        record_decision(draft, decision, beside=files)
        others = sorted(set(readers).difference(each.readers))
        draft.commit(one_line(f"Pass {each.id} on to {listed(others)}", 400))
    return is_done


def _inputs(bus: BusReader, view: View, record: Record) -> Iterator[Record]:
    after = record.request.after if record.request else []
    for task_id in passes_on(record.stored_request):
        if task_id in after:
            outcome = outcome_of(bus, view, task_id)
            yield from filter(None, (outcome.attempt, outcome.last))
        elif parent := locate(bus, view, task_id):
            yield parent


def _copy(record: Record, readers: tuple[str, ...]) -> dict[str, Blob] | None:
    """Return a finished task sealed anew, by path in the decision. None if that cannot be done."""
    sealing, body, files = sealing_of(record.files), record.body, {}
    if body.why_closed or not record.responses or sealing.me not in record.readers:
        return None
    parts = [(record.request_file, body.request, body.request_file, body.attachments)]
    answer = record.response_file, body.response, body.response_file, body.artifacts
    for stored, parsed, clear, own in (*parts, *([] if body.has_clear_answer else [answer])):
        if not (stored and parsed and clear):
            return None
        keys = sealing.keys_of(readers)
        message, sealed = sealing.sealer().seal(parsed, clear.blob.read(), own, keys)
        files[f"{stored.blob.id}/{COPIED_MESSAGE}"] = Blob.of(message)
        files |= {f"{stored.blob.id}/files/{name}": blob for name, blob in sealed.items()}
    return files
