"""Where a task stands in its conversation, and what an iteration changed."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.conversation import CONTINUATION
from a2a_tui.protocol.message_text import request_text, result_text
from a2a_tui.protocol.task import State, Task
from a2a_tui.tasks.conversation import last_step, lead_up, next_step, subtasks
from a2a_tui.text import one_line
from a2a_tui.tui.documents import content
from a2a_tui.tui.documents.content import note, rule
from a2a_tui.tui.documents.lines import Document
from a2a_tui.tui.labels import SIGNS

_BLANK = Text()
_COMPARED = {
    "Kept": ("kept", "result_kept"),
    "Replaced": ("replaced", "result_replaced"),
    "Added": ("added",),
}


def conversation(bus: Bus, task: Task) -> Document:
    """For a task that asked or delegated: that step, and what has come of it."""
    draft = bus.pending().draft
    if not ((record := locate(bus, draft, task.id)) and record.body.response):
        return []
    result = record.body.response.result
    blocks: list[RenderableType] = []
    is_besides = task.state is State.DELEGATED or result.get("question")
    if is_besides and isinstance(said := result.get("text"), str):
        blocks += [*content.prose(said), _BLANK]
    if task.state is State.DELEGATED:
        blocks += _subtasks(bus, draft, record)
    else:
        blocks += [rule("question"), *content.prose(result_text(result)), _BLANK]
    if (following := next_step(bus, draft, record)) is None:
        return blocks if bus.as_of else [*blocks, note(_awaited(bus, draft, record))]
    if task.state is State.INPUT_REQUIRED and (reply := following.body.request):
        title = one_line(f"reply from {reply.sender_id}", 60)
        blocks += [rule(title), *content.prose(request_text(reply.params)), _BLANK]
    last = last_step(bus, draft, following)
    is_final = last.summary().state.is_final
    way = note(f"Press f for {'the final answer' if is_final else 'the latest step'}.")
    return [*blocks, rule("outcome" if is_final else "now"), *_outcome(last, ""), _BLANK, way]


def subtask_results(bus: Bus, task: Task) -> Document:
    """For a continuation: what its agent has to go on with."""
    draft = bus.pending().draft
    is_continuation = task.relation == CONTINUATION and task.parent_id
    parent = locate(bus, draft, task.parent_id or "") if is_continuation else None
    return _subtasks(bus, draft, parent) if parent else []


def iteration(compared: Any) -> Document:
    if not isinstance(compared, dict):
        return []
    lines: list[RenderableType] = []
    for label, keys in _COMPARED.items():
        lists = (found for key in keys if isinstance(found := compared.get(key), list))
        if names := [str(name) for found in lists for name in found[:50]]:
            lines.append(Text.assemble((f"{label:<9}", "dim"), one_line(", ".join(names), 300)))
    return [*lines, _BLANK] if lines else []


def _awaited(bus: Bus, view: View, record: Record) -> str:
    if record.summary().state is State.DELEGATED:
        return "It goes on when they are done."
    sender = lead_up(bus, view, record)[-1].summary().sender_id
    if sender == bus.me:
        return "No reply yet. Press e to give one."
    return one_line(f"No reply yet from {sender or 'its sender'}.")


def _subtasks(bus: Bus, view: View, record: Record) -> Document:
    blocks: list[RenderableType] = [rule("subtasks")]
    for child in subtasks(bus, view, record):
        blocks += _outcome(last_step(bus, view, child), child.summary().title)
    return [*blocks, _BLANK]


def _outcome(last: Record, title: str) -> Document:
    task, response = last.summary(), last.body.response
    sign, colour = SIGNS[task.state]
    agent = one_line(task.processed_by or task.holder or task.recipient_id or "", 60)
    line = Text.assemble((f"{sign} {task.state}  ", colour), (f"{agent}  ", "dim"), title)
    if response is None:
        return [line]
    result = response.result
    said = result_text(result) if isinstance(result, dict) else str(result)
    said = response.error.message if response.error else said
    return [line, Text(one_line(said, 300))] if said else [line]
