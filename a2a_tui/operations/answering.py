"""What surrounds any agent's work: the context that it is given, and the response that it gives."""

from collections.abc import Mapping
from typing import Any

from a2a_tui.agents.context import Context, own_steps
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.operations.agents import manifests
from a2a_tui.operations.conversation import last_step, subtasks
from a2a_tui.operations.delegating import checked_result
from a2a_tui.operations.lookup import ancestors, locate
from a2a_tui.protocol import jsonfile, response
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.conversation import ITERATION
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.wording import result_text
from a2a_tui.text import one_line


def context_of(bus: Bus, view: View, record: Record, agent: str) -> Context:
    lineage = ancestors(bus, view, record)
    # A question asked after a delegation must not cost the agent its subtasks' files.
    delegations = (subtasks(bus, view, step) for step in reversed(own_steps(record, lineage)[:-1]))
    children: list[Record] = next(filter(None, delegations), [])
    others = [
        manifest.model_dump(include={"agent_id", "capabilities", "description"})
        for name, manifest in manifests(view).items()
        if name != agent
    ]
    return Context(lineage, [(child, last_step(bus, view, child)) for child in children], others)


def success(
    bus: Bus,
    view: View,
    record: Record,
    agent: str,
    result: dict[str, Any],
    files: Mapping[str, Blob],
) -> tuple[bytes, dict[str, Blob]]:
    """The response and its envelope. Raises TaskFailed if they may not be published."""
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
    """What an iteration kept and replaced of its parent's files, and of its result's keys."""
    before = {name: blob for name, blob in parent.envelope.items() if name != METADATA}
    earlier = parent.response.result if parent.response else None
    keys = earlier if isinstance(earlier, dict) else {}
    return {
        "parent_id": parent.id,
        "kept": [name for name, blob in before.items() if files.get(name, blob) == blob],
        "replaced": [name for name, blob in before.items() if files.get(name, blob) != blob],
        "added": [name for name in files if name not in before],
        "result_kept": [key for key, value in keys.items() if result.get(key, value) == value],
        "result_replaced": [key for key, value in keys.items() if result.get(key, value) != value],
    }
