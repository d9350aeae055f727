"""Check what an agent or a person made of a task, and save it as the response to publish."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from pydantic import TypeAdapter, ValidationError

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_workspace import Context, own_steps
from a2a_tui.agents.manifests import served_manifests
from a2a_tui.agents.task_files import files_problem
from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.inherit_seal import may_be_given, outsiders, sealed_answer
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import ancestors, find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.person_claims import PersonClaim, PersonClaims
from a2a_tui.local.tomlfile import explain
from a2a_tui.protocol import jsonfile, limits, response
from a2a_tui.protocol.conversation import (
    DELEGATION,
    ITERATION,
    NEW_READERS,
    Subtask,
    derived_id,
    new_readers,
)
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import METADATA, Place
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.task import State
from a2a_tui.protocol.usage import Usage, without_usage
from a2a_tui.tasks.claim import require_person_claim
from a2a_tui.tasks.conversation import all_steps, last_step, lead_up, subtasks
from a2a_tui.tasks.dependencies import inputs_of
from a2a_tui.tasks.sync import deliver_now
from a2a_tui.text import one_line

Answer = tuple[bytes, dict[str, Blob]]
"""A response and its envelope."""


def save_answer(
    bus: Bus, record: Record, agent: str, nonce: str, answer: Answer, *, review: bool
) -> str:
    """Write an answer to the spool, fsynced, and return its parcel's name.

    The next transaction publishes it, if the claim still has `nonce` and it is not quarantined.
    `record` is the task as it was claimed, whose seal the answer gets. One that would pass sealed
    content on to others is quarantined.
    """
    message, files = sealed_answer(record, *answer)
    clear = Blob.of(answer[0]), answer[1]
    if record.is_sealed and new_readers(jsonfile.load_object(answer[0]).get("result")):
        review = True
    return bus.spool.put("result", record.id, agent, message, files, nonce, review, clear)


def publish(
    bus: Bus, task_id: str, nonce: str, result: dict[str, Any], files: Mapping[str, Blob]
) -> str | None:
    """Answer a task that `claim.take` claimed. Return a notice if it is saved but not published."""
    draft = bus.pending().draft
    record = find(bus, draft, task_id)
    claim = require_person_claim(bus, record, nonce)
    if METADATA in files:
        raise InputError(f"the envelope has its own {METADATA}; rename that file")
    if problem := files_problem({name: blob.size() for name, blob in files.items()}):
        raise InputError(f"cannot publish: {problem}")
    try:
        answer = success(bus, draft, record, claim.agent, result, files)
    except TaskFailed as refusal:
        raise InputError(str(refusal)) from None
    return _publish_now(bus, claim, answer)


def publish_error(
    bus: Bus, task_id: str, nonce: str, message: str, code: int = ErrorCode.HANDLER_FAILED
) -> str | None:
    """Answer with an error, and return a notice as `publish` does."""
    record = find(bus, bus.pending().draft, task_id)
    claim = require_person_claim(bus, record, nonce)
    return _publish_now(bus, claim, failure(record, claim.agent, code, message))


def _publish_now(bus: Bus, claim: PersonClaim, answer: Answer) -> str | None:
    review = bool((agent := bus.config().agents.get(claim.agent)) and agent.review)
    try:
        record = _as_claimed(bus, claim)
        parcel = save_answer(bus, record, claim.agent, claim.nonce, answer, review=review)
    except OSError as error:
        raise BusError(f"the answer could not be saved, and was not sent: {error}") from None
    PersonClaims(bus.clone.state).forget(claim.nonce)
    draft, undelivered = deliver_now(bus, [parcel])
    if stayed := undelivered.get(parcel):
        return stayed.why if stayed.is_quarantined else f"saved, {stayed.why}"
    published = Record(draft.tip, claim.task_id).body.response_file
    if published is None or published.blob != Blob.of(answer[0]):
        return "the claim had been lost, so the answer awaits a decision: `a2a-tui escalations`"
    return None


def _as_claimed(bus: Bus, claim: PersonClaim) -> Record:
    """Return the task as it was claimed. Someone may since have put a clear one in its place."""
    for event in bus.history.events(bus.tip(), claim.task_id):
        if event.place is Place.CLAIM and event.blob:
            then = Record(bus.snapshot(event.commit), claim.task_id)
            if then.is_claimed_by(claim.nonce):
                return then
    return find(bus, bus.pending().draft, claim.task_id)


def failure(
    record: Record, agent: str, code: int, message: str, usage: Usage | None = None
) -> Answer:
    """Return an error response, with the message cut to fit."""
    message, data = (
        message[: limits.MESSAGE_BYTES // 8],
        None if usage is None else {"usage": usage.as_json()},
    )
    return response.failure(record.call_id, agent, code, message, data), {}


def context_of(bus: BusReader, view: View, record: Record, agent: str) -> Context:
    """Return what a task's agent is given beside it, less what is sealed from it."""

    def is_given(*others: Record) -> bool:
        return all(may_be_given(record, each) and not each.body.why_closed for each in others)

    lineage = list(takewhile(is_given, ancestors(bus, view, record)))
    # A question asked after a delegation must not cost the agent its subtasks' files.
    delegations = (subtasks(bus, view, step) for step in reversed(own_steps(record, lineage)[:-1]))
    children: list[Record] = next(filter(None, delegations), [])
    others = [
        manifest.model_dump(include={"agent_id", "capabilities", "description"})
        for name, manifest in served_manifests(bus, view).items()
        if name != agent
    ]
    done = [(child, last_step(bus, view, child)) for child in children]
    inputs = inputs_of(bus, view, record)
    after = {each.id: (each.attempt, each.last) for each in inputs if each.attempt and each.last}
    after = {task_id: pair for task_id, pair in after.items() if is_given(*pair)}
    return Context(lineage, [pair for pair in done if is_given(*pair)], others, after)


def success(
    bus: BusReader,
    view: View,
    record: Record,
    agent: str,
    result: dict[str, Any],
    files: Mapping[str, Blob],
) -> Answer:
    """Return the answer that carries a result. Raises TaskFailed if it may not be published."""
    result = checked_result(bus, view, record, result, files)
    request, extensions = record.request, {}
    is_iteration = request and request.parent_id and request.relation in (None, ITERATION)
    if request and is_iteration and (parent := locate(bus, view, request.parent_id or "")):
        extensions["iteration"] = _compared(parent, result, files)
    message = response.success(record.call_id, agent, result, **extensions)
    try:
        jsonfile.load_object(message)
    except jsonfile.Invalid as error:
        raise TaskFailed(f"the result was refused: {error}", ErrorCode.OUTPUT_REFUSED) from None
    if not files:
        return message, {}
    summary = one_line(result_text(result), 300) or f"{len(files)} file(s)"
    listing = response.metadata(record.call_id, agent, summary, list(files))
    return message, {**files, METADATA: Blob.of(listing)}


def _compared(parent: Record, result: dict[str, Any], files: Mapping[str, Blob]) -> dict[str, Any]:
    """Return what an iteration kept and replaced of its parent's files and result keys."""
    before = {name: blob for name, blob in parent.body.artifacts.items() if name != METADATA}
    earlier = parent.body.result
    keys = without_usage(earlier) if isinstance(earlier, dict) else {}
    return {
        "parent_id": parent.id,
        "kept": [name for name, blob in before.items() if files.get(name, blob) == blob],
        "replaced": [name for name, blob in before.items() if files.get(name, blob) != blob],
        "added": [name for name in files if name not in before],
        "result_kept": [key for key, value in keys.items() if result.get(key, value) == value],
        "result_replaced": [key for key, value in keys.items() if result.get(key, value) != value],
    }


def checked_result(
    bus: BusReader, tip: View, record: Record, result: dict[str, Any], files: Mapping[str, Blob]
) -> dict[str, Any]:
    """Check a question or a delegation against the limits, and return the result to publish.

    A delegation gains each subtask's id, and the paths of its files.
    """
    status = result.get("status")
    if status not in (State.DELEGATED, State.INPUT_REQUIRED):
        return result
    chain = lead_up(bus, tip, record)
    wanted = _subtasks(result) if status == State.DELEGATED else []
    if len(all_steps(bus, tip, chain[-1])) + len(wanted) > limits.CONVERSATION_STEPS:
        raise _over_limit(f"one request may lead to {limits.CONVERSATION_STEPS} further tasks")
    if not wanted:
        return result
    depth = sum(step.body.request.relation == DELEGATION for step in chain if step.body.request)
    if depth >= limits.DELEGATION_DEPTH:
        raise _over_limit(f"subtasks may be nested {limits.DELEGATION_DEPTH} deep")
    requests = (step.body.request for step in own_steps(record, chain[1:]) if step.body.request)
    given = {file.name: file.path for request in requests for file in request.attachments}
    made = {name: f"{record.layout.envelope(record.id)}/{name}" for name in files}
    entries = [
        {"id": derived_id(record.id, str(number))}
        | subtask.model_dump()
        | {"attach": _paths(subtask, given, made)}
        for number, subtask in enumerate(wanted, start=1)
    ]
    for entry in entries:
        try:
            if names := outsiders(tip, follow_up_requests.subtask(record, "trial", entry)):
                entry[NEW_READERS] = names
        except InputError as error:
            raise _refused(str(error)) from None
    return result | {"tasks": entries}


def _subtasks(result: dict[str, Any]) -> list[Subtask]:
    try:
        wanted = TypeAdapter(list[Subtask]).validate_python(result.get("tasks") or [])
    except ValidationError as error:
        raise _refused(f"tasks: {explain(error)}") from None
    if not wanted:
        raise _refused('"tasks" must list at least one subtask')
    if len(wanted) > limits.SUBTASKS:
        raise _over_limit(f"one delegation may have {limits.SUBTASKS} subtasks")
    return wanted


def _paths(subtask: Subtask, given: dict[str, str], made: dict[str, str]) -> dict[str, str]:
    if subtask.attach is None:
        return given
    known = given | made
    if missing := [name for name in subtask.attach if name not in known]:
        raise _refused(f"'{missing[0]}' is neither an output file nor an attachment")
    return {name: known[name] for name in subtask.attach}


def _refused(problem: str) -> TaskFailed:
    message = one_line(f"the delegation was refused: {problem}", 600)
    return TaskFailed(message, ErrorCode.OUTPUT_REFUSED)


def _over_limit(limit: str) -> TaskFailed:
    return TaskFailed(f"the limit was reached: {limit}", ErrorCode.LIMIT_REACHED)
