"""Check a handler's question or delegation before it is published."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from a2a_tui.agents.context import own_steps
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus import steps
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.record import Record
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.tomlfile import explain
from a2a_tui.operations.conversation import all_steps, lead_up
from a2a_tui.protocol import limits
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.conversation import DELEGATION, Subtask, derived_id
from a2a_tui.protocol.task import State
from a2a_tui.text import one_line


def checked_result(
    bus: Bus, tip: View, record: Record, result: dict[str, Any], files: Mapping[str, Blob]
) -> dict[str, Any]:
    """A delegation comes back with each subtask's id, and the paths of its files."""
    status = result.get("status")
    if status not in (State.DELEGATED, State.INPUT_REQUIRED):
        return result
    chain = lead_up(bus, tip, record)
    wanted = _subtasks(result) if status == State.DELEGATED else []
    if len(all_steps(bus, tip, chain[-1])) + len(wanted) > limits.CONVERSATION_STEPS:
        raise _over_limit(f"one request may lead to {limits.CONVERSATION_STEPS} further tasks")
    if not wanted:
        return result
    depth = sum(step.request.relation == DELEGATION for step in chain if step.request)
    if depth >= limits.DELEGATION_DEPTH:
        raise _over_limit(f"subtasks may be nested {limits.DELEGATION_DEPTH} deep")
    requests = (step.request for step in own_steps(record, chain[1:]) if step.request)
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
            steps.subtask(record, "trial", entry)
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
