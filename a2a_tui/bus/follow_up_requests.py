"""The requests that carry a conversation on, each staged on a draft."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from a2a_tui.bus import task_moves
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import may_be_given, sealed_as_due
from a2a_tui.bus.new_request import Outgoing, compose
from a2a_tui.bus.snapshot import File, Files
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.conversation import (
    CONTINUATION,
    DELEGATION,
    NEW_READERS,
    NEXT_RELATION,
    is_steer,
    step_ids,
)
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import DELEGATED, DELEGATED_SEALED, Place
from a2a_tui.protocol.request import DEFAULT_METHOD, origin
from a2a_tui.protocol.task import State

_QUOTED_BYTES = 64 * 2**10


def follow_up(draft: Draft, task_id: str, was_asked_to_stop: bool) -> None:
    """Stage what must go out in the same push as a response that this clone made."""
    record = Record(draft, task_id)
    header, response = record.response, record.body.response
    if header is None or header.state not in NEXT_RELATION:
        return
    agent = header.processed_by or ""
    if was_asked_to_stop:
        end_as_canceled(draft, record, agent, "canceled")
    elif header.state is State.DELEGATED:
        try:
            if response is None or record.body.why_closed:
                raise BusError(record.body.why_closed)
            wanted = []
            for entry in response.result["tasks"]:
                # A result that names new readers was held here until a person gave permission.
                outgoing, named = subtask(record, agent, entry), entry.get(NEW_READERS, ())
                wanted += sealed_as_due(draft, [outgoing], readers=named)
        except BusError as error:  # Keys or agents have changed since the result was checked.
            end_as_canceled(draft, record, agent, f"its subtasks cannot be sent: {error}")
            return
        for outgoing in wanted:
            enqueue(draft, outgoing)
        draft.put(f"{DELEGATED_SEALED if record.is_sealed else DELEGATED}/{task_id}", b"")
        draft.commit(f"Delegate from {task_id}")


def subtask(parent: Record, agent: str, entry: Mapping[str, Any]) -> Outgoing:
    found = {name: _passed_file(parent, path) for name, path in entry["attach"].items()}
    fields = {
        "method": entry["method"] or DEFAULT_METHOD,
        "params": ({"raw_prompt": entry["text"]} if entry["text"] else {}) | entry["params"],
        "parent_id": parent.id,
        "relation": DELEGATION,
        "recipient_id": entry["to"],
        "origin": _inherited_origin(parent, agent, DELEGATION),
        "priority": _inherited_priority(parent),
    }
    return compose(agent, fields, {n: blob for n, blob in found.items() if blob}, entry["id"])


def continuation(parent: Record, agent: str, outcomes: Mapping[str, Record]) -> Outgoing:
    """Compose the request that continues a delegation, from each subtask's last step."""
    params = dict(parent.body.request.params) if parent.body.request else {}
    params.pop("attachments", None)
    params["results"] = [_outcome(task_id, last) for task_id, last in outcomes.items()]
    extra = {"origin": _inherited_origin(parent, agent, CONTINUATION)}
    quoted = [last.id for last in outcomes.values() if not last.body.why_closed]
    return replace(next_request(parent, agent, CONTINUATION, params, {}, extra), quoted=quoted)


def end_as_canceled(draft: Draft, record: Record, actor: str, message: str) -> None:
    """Cancel a task that has asked or delegated.

    A published response never changes, so the step that would follow it is what is canceled.
    """
    assert record.response
    relation = NEXT_RELATION[record.response.state]
    step = next_request(record, actor, relation, {"raw_prompt": message}, {}, {})
    try:
        (step,) = sealed_as_due(draft, [step])
    except BusError:  # Anyone may cancel. The step is then clear, and so must say nothing.
        message = task_moves.bare_message(ErrorCode.CANCELED, actor)
        params = {"raw_prompt": message}
        step = next_request(record, actor, relation, params, {}, {"method": DEFAULT_METHOD})
    stop_awaiting(draft, record.id)
    if _put(draft, step):
        task_moves.finish_unrun(draft, Record(draft, step.id), actor, ErrorCode.CANCELED, message)
    draft.commit(draft.layout.processed_subject(step.id))


def stop_for_steer(draft: Draft, task_id: str, request: Blob) -> None:
    """If this new request is a steer, end its parent or ask the worker to, in a commit."""
    steer = read_request(File(f"{task_id}.json", request))
    if isinstance(steer, str) or not is_steer(task_id, steer.parent_id):
        return
    step, me = Record(draft, steer.parent_id or ""), steer.sender_id
    if step.responses or step.archive or not step.exists:
        return
    if step.processing:
        task_moves.ask_to_stop(draft, step, me)
        draft.commit(f"Ask to stop {step.id}")
    else:
        task_moves.end_unrun(draft, step, me, ErrorCode.CANCELED, f"steered by {me}")


def awaited(draft: Draft) -> Sequence[str]:
    """Return the tasks that have delegated and not yet been continued."""
    return [*draft.files(DELEGATED), *draft.files(DELEGATED_SEALED)]


def is_awaited(files: Files, task_id: str) -> bool:
    return bool(_marks(files, task_id))


def stop_awaiting(draft: Draft, task_id: str) -> None:
    for path in _marks(draft, task_id):
        draft.put(path, None)


def _marks(files: Files, task_id: str) -> list[str]:
    paths = f"{DELEGATED}/{task_id}", f"{DELEGATED_SEALED}/{task_id}"
    return [path for path in paths if files.blob(path)]


def enqueue(draft: Draft, outgoing: Outgoing) -> bool:
    """Stage a request, sealed if that is due, if its id is free. Return whether it was."""
    return _put(draft, *sealed_as_due(draft, [outgoing]))


def _put(draft: Draft, outgoing: Outgoing) -> bool:
    if is_free := not Record(draft, outgoing.id).exists:
        task_moves.enqueue(draft, outgoing.id, Blob.of(outgoing.request), outgoing.attachments)
    return is_free


def next_request(
    parent: Record,
    sender: str,
    relation: str,
    params: Mapping[str, Any],
    files: Mapping[str, Blob],
    extra: Mapping[str, Any],
) -> Outgoing:
    """Compose the reply or continuation that follows `parent`, under its derived id."""
    fields = {
        "method": parent.body.request.method if parent.body.request else DEFAULT_METHOD,
        "params": params,
        "parent_id": parent.id,
        "relation": relation,
        "recipient_id": parent.response.processed_by if parent.response else None,
        "priority": _inherited_priority(parent),
    }
    usual, spare = step_ids(parent.id, relation)
    is_taken = parent.is_sealed and is_stray_step(parent, Record(parent.files, usual))
    return compose(sender, {**fields, **extra}, files, spare if is_taken else usual)


def is_stray_step(parent: Record, step: Record) -> bool:
    """Whether a step follows a sealed task without being sealed by a reader, or ending it."""
    is_foreign = parent.is_sealed and step.exists and not may_be_given(step, parent)
    return is_foreign and step.state is not State.CANCELED


def _passed_file(parent: Record, path: str) -> Blob | None:
    """Return a file of the task that delegates, or of one of its earlier steps."""
    place, task_id = parent.layout.locate(path) or (None, "")
    if not (parent.is_sealed and may_be_given(parent, owner := Record(parent.files, task_id))):
        return parent.files.blob(path)
    if place is Place.ENVELOPE:
        return owner.body.artifacts.get(path.removeprefix(f"{parent.layout.envelope(task_id)}/"))
    return owner.body.listed_file(path)


def _inherited_origin(parent: Record, agent: str, via: str) -> dict[str, str]:
    request, blob = parent.request, parent.request_file.blob.id if parent.request_file else None
    return origin(request.first_sender if request else agent, via, parent.id, blob)


def _inherited_priority(parent: Record) -> str | None:
    priority = parent.request.priority if parent.request else "normal"
    return None if priority == "normal" else priority


def _outcome(task_id: str, last: Record) -> dict[str, Any]:
    task, response, file = last.summary(), last.body.response, last.body.response_file
    outcome = {"id": task_id, "state": task.state, "processed_by": task.processed_by}
    if last.body.why_closed or not (response and file and file.blob.size() <= _QUOTED_BYTES):
        return outcome
    quoted = response.model_dump(include={"result", "error"})
    return outcome | (quoted if _is_shallow(quoted, 50) else {})


def _is_shallow(value: Any, levels: int) -> bool:
    """Whether a value is nested less than `levels` deep, and so can be quoted."""
    inner = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in inner)
