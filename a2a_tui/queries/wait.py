"""Follow a task to the outcome of its last step, and wait for that or for a whole batch."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from a2a_tui.bus.back_off import Asker, asking_as
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.push_pacing import Polling
from a2a_tui.bus.task_lookup import find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import poll
from a2a_tui.errors import BusError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.task import State, Task
from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.batches import Batch, Member, Status
from a2a_tui.queries.task_detail import Detail, detail_of, task_detail
from a2a_tui.queries.usage_sums import usage_with_steps
from a2a_tui.tasks.conversation import last_step, open_questions
from a2a_tui.tasks.dependencies import outcome_of
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import DependencyFailed, WaitsForTasks
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.tasks.wait_messages import waits_for, words_for
from a2a_tui.text import short_id

T = TypeVar("T")
_OF_THE_REQUEST = (
    *("id", "title", "method", "sender_id", "timestamp", "sent_at", "parent_id", "relation"),
    *("recipient_id", "retry_of", "batch", "name", "attempt_group", "after", "priority", "sealed"),
)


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
    usage: Usage | None = None
    """What all its steps cost."""
    is_blocked: bool = False
    """Whether `wait` gave up because a task that it comes after has failed."""

    @property
    def has_failed(self) -> bool:
        return self.is_blocked or self.detail.task.state.is_failure


def follow(bus: Bus, prefix: str) -> Followed:
    first = task_detail(bus, prefix)
    if first.task.state not in NEXT_RELATION and not first.task.steered_to:
        return Followed(first, first.task.id, usage=first.task.usage)
    draft = bus.pending().draft
    record = find(bus, draft, first.task.id)
    last = task_detail(bus, last_step(bus, draft, record).id)
    return _joined(bus, first, last, _questions(bus, draft, record))


def follow_members(bus: Bus, members: Iterable[Member]) -> Iterator[Followed]:
    """Yield each member's first request with the outcome of the step that stands for it."""
    draft = bus.pending().draft
    for member in members:
        first, last = locate(bus, draft, member.id), locate(bus, draft, member.current.id)
        if not (first and last):  # It is in quarantine.
            yield follow(bus, member.current.id)
            continue
        questions = _questions(bus, draft, last) if member.status is Status.ASKING else ()
        yield _joined(
            bus,
            detail_of(first, replace(first.summary(), steered_to=member.task.steered_to)),
            detail_of(last, member.current),
            questions,
        )


def _questions(bus: Bus, draft: Draft, record: Record) -> tuple[Question, ...]:
    return tuple(
        Question(asking.id, response.processed_by, result_text(response.result))
        for asking in open_questions(bus, draft, record)
        if (response := asking.body.response)
    )


def _joined(bus: Bus, first: Detail, last: Detail, questions: tuple[Question, ...]) -> Followed:
    task = replace(last.task, **{name: getattr(first.task, name) for name in _OF_THE_REQUEST})
    detail = replace(first, task=task, response=last.response, artifacts=last.artifacts)
    # Of a task that was retried, the last step is in another conversation.
    usage = usage_with_steps(bus, last.task if last.task.retry_of else first.task)
    return Followed(detail, last.task.id, questions, usage)


def wait(
    bus: Bus,
    task_id: str,
    timeout: float | None = None,
    tell: Callable[[str], None] = lambda notice: None,
) -> Followed:
    """Wait until the task is finished, asks a question, or comes after a task that failed.

    Raises TimeoutError when the time is up. `tell` hears once of each reason for a delay.
    """

    def look() -> Followed | _NotYet:
        task = (followed := follow(bus, task_id)).detail.task
        if task.state.is_final or task.state is State.INPUT_REQUIRED:
            return followed
        if failure := _failure_before(bus, followed):
            detail = replace(followed.detail, task=replace(task, problem=failure))
            return replace(followed, detail=detail, is_blocked=True)
        asking = (f"the subtask {q.task_id} asks: {q.text[:500]}" for q in followed.questions)
        said = task.shared_progress and f"{task.holder} says: {task.shared_progress}"
        state = f"{task.id} is still {task.state}"
        return _NotYet(state, next(asking, None), task.problem or said)

    return _poll(bus, look, timeout, tell)


def _failure_before(bus: Bus, followed: Followed) -> str | None:
    """Return in words which failure holds the task up, directly or through others, if one does."""
    if not any(waits_for(followed.detail.task, why) for why in (WaitsForTasks, DependencyFailed)):
        return None
    draft = bus.pending().draft
    inbox, ids = Inbox(bus, draft), [followed.last_id]
    seen = set(ids)
    for task_id in ids:
        if isinstance(reason := inbox.of(task_id), DependencyFailed):
            return words_for(reason).sentence
        for other in reason.unfinished if isinstance(reason, WaitsForTasks) else ():
            if other not in seen and (last := outcome_of(bus, draft, other).last):
                seen.add(other)
                ids.append(last.id)
    return None


def wait_for_batch(
    bus: Bus,
    read: Callable[[], Batch],
    timeout: float | None = None,
    tell: Callable[[str], None] = lambda notice: None,
    progress: Callable[[Batch], None] = lambda batch: None,
) -> Batch:
    """Wait until each member has finished, asks a question, or is held up by one that has.

    `read` gives the batch as it is now. `timeout` and `tell` are as for `wait`.
    """
    told: set[str | None] = {WaitsForTasks.__name__}

    def look() -> Batch | _NotYet:
        progress(batch := read())
        waiting = [member.current for member in batch.members if member.status is Status.WAITING]
        if not (batch.running or (waiting and _can_any_start(bus, waiting))):
            return batch
        # One example of each reason, as a thousand tasks may have it.
        example = next((t for t in waiting if t.problem and t.wait_reason not in told), None)
        if example:
            told.add(example.wait_reason)
            tell(f"{short_id(example.id)}: {example.problem}")
        return _NotYet(f"it is still at {batch.progress}")

    return _poll(bus, look, timeout, tell, share=0.2)


def _can_any_start(bus: Bus, tasks: Sequence[Task]) -> bool:
    """Whether one of these is behind no failure, open question or circle, in its batch or not."""
    if not all(waits_for(task, WaitsForTasks) for task in tasks):
        return True
    draft = bus.pending().draft
    inbox, last_of = Inbox(bus, draft), cache(lambda id: outcome_of(bus, draft, id).last)
    before: dict[str, list[str]] = {}
    unvisited, halted = [task.id for task in tasks], set()
    while unvisited:
        if (task_id := unvisited.pop()) in before:
            continue
        reason = inbox.of(task_id)
        ids = reason.unfinished if isinstance(reason, WaitsForTasks) else ()
        steps = list(filter(None, map(last_of, ids)))
        before[task_id] = [step.id for step in steps]
        unvisited += before[task_id]
        if isinstance(reason, DependencyFailed) or any(
            open_questions(bus, draft, step) for step in steps if step.responses
        ):
            halted.add(task_id)
    order, wanted = TopologicalSorter(before), {task.id for task in tasks}
    with suppress(CycleError):  # It then yields all that the circle does not hold up.
        order.prepare()
    while free := set(order.get_ready()) - halted:
        if free & wanted:
            return True
        order.done(*free)
    return False


class _NotYet(NamedTuple):
    state: str
    """What to say if the time is up."""
    question: str | None = None
    problem: str | None = None


def _poll(
    bus: Bus,
    look: Callable[[], T | _NotYet],
    timeout: float | None,
    tell: Callable[[str], None],
    share: float = 1,
) -> T:
    """Sync and look until there is an outcome, and spend at most `share` of the time looking."""
    started, polling, hint = time.monotonic(), Polling(bus, longest=5), threading.Event()
    told: set[str] = set()
    from a2a_tui.bus.file_watcher import watching  # `list` and `show` need no watchdog.

    with watching(bus, hint.set, hint.set), asking_as(Asker.EARLY_ONCE):
        while True:
            hint.clear()
            try:
                poll(bus, partial(stage_unblocked, bus), patience=5)
                delay = None
            except BusError as error:
                delay = f"still waiting: {error}"
            synced = time.monotonic()
            if not isinstance(found := look(), _NotYet):
                return found
            now = time.monotonic()
            delay, waited = delay or found.question, now - started
            if waited > 2 and not bus.remote_url and not bus.runs.has_live_worker():
                delay = delay or "no worker is running: open the console, or run `a2a-tui work`"
            if (reason := delay or found.problem) and reason not in told:
                told.add(reason)
                tell(reason)
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{found.state} after {timeout:g} s")
            left = math.inf if timeout is None else timeout - waited
            time.sleep(rest := min((now - synced) * (1 / share - 1), left, 5))
            hint.wait(min(polling.next_pause(), left - rest))
