"""Follow a task to the outcome of its last step, and wait for that."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.file_watcher import watching
from a2a_tui.bus.push_pacing import Polling
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import BusError
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.task import State
from a2a_tui.queries.task_detail import Detail, task_detail
from a2a_tui.tasks.conversation import last_step, open_questions
from a2a_tui.tasks.unblock import stage_unblocked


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
        if (response := asking.body.response)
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


def wait(
    bus: Bus,
    task_id: str,
    timeout: float | None = None,
    tell: Callable[[str], None] = lambda notice: None,
) -> Followed:
    """Wait until the task is finished, or asks a question.

    Raises TimeoutError when the time is up. `tell` hears once of each reason for a delay.
    """
    started, polling, hint = time.monotonic(), Polling(bus, longest=5), threading.Event()
    told: set[str] = set()
    with watching(bus, hint.set, hint.set):
        while True:
            hint.clear()
            try:
                transact(bus, partial(stage_unblocked, bus), patience=5)
                delay = None
            except BusError as error:
                delay = f"still waiting: {error}"
            followed = follow(bus, task_id)
            task, waited = followed.detail.task, time.monotonic() - started
            if task.state.is_final or task.state is State.INPUT_REQUIRED:
                return followed
            for question in followed.questions:
                delay = delay or f"the subtask {question.task_id} asks: {question.text[:500]}"
            if waited > 2 and not bus.remote_url and not bus.runs.has_live_worker():
                delay = delay or "no worker is running: open the console, or run `a2a-tui work`"
            if (reason := delay or task.problem) and reason not in told:
                told.add(reason)
                tell(reason)
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{task.id} is still {task.state} after {timeout:g} s")
            pause = polling.next_pause()
            hint.wait(pause if timeout is None else min(pause, timeout - waited))
