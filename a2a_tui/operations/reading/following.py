"""A task as its sender thinks of it: the request, and the outcome of its last step."""

from dataclasses import dataclass, replace

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.conversation import last_step, open_questions
from a2a_tui.operations.lookup import find
from a2a_tui.operations.reading.detail import Detail, task_detail
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.wording import result_text


@dataclass(frozen=True)
class Question:
    task_id: str
    agent: str | None
    text: str


@dataclass(frozen=True)
class Followed:
    detail: Detail
    last_id: str
    questions: tuple[Question, ...] = ()
    """Those that wait for a reply, its subtasks' too."""


def follow(bus: Bus, prefix: str) -> Followed:
    first = task_detail(bus, prefix)
    if first.task.state not in NEXT_RELATION:
        return Followed(first, first.task.id)
    draft = bus.pending().draft
    record = find(bus, draft, first.task.id)
    questions = tuple(
        Question(asking.id, response.processed_by, result_text(response.result))
        for asking in open_questions(bus, draft, record)
        if (response := asking.response)
    )
    last = task_detail(bus, last_step(bus, draft, record).id)
    task = replace(
        last.task,
        **{
            name: getattr(first.task, name)
            for name in ("id", "title", "method", "sender_id", "timestamp", "sent_at")
        },
        parent_id=first.task.parent_id,
        relation=first.task.relation,
        recipient_id=first.task.recipient_id,
    )
    detail = replace(first, task=task, response=last.response, artifacts=last.artifacts)
    return Followed(detail, last.task.id, questions)
