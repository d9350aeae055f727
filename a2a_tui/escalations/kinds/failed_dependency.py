"""DEPENDENCY_FAILED: one escalation for all who wait for a task that did not complete."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.packed_rows import id_of
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    called,
    end_task,
    fingerprint,
    message_side,
    resend,
    why_not_resent,
)
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import RUN_ANYWAY, Decision
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.task import State
from a2a_tui.tasks.dependencies import Outcome, outcome_of
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import DependencyFailed, WaitsForTasks
from a2a_tui.text import counted, one_line, short_id

_SHOWN_WAITERS = 50
Waiters = Mapping[str, Sequence[str]]
"""For a task's id, the tasks that wait for it directly."""


def failed_dependencies(bus: Bus, draft: Draft, inbox: Inbox) -> Iterator[Case]:
    waiters: dict[str, list[str]] = defaultdict(list)
    failed: set[str] = set()
    for task_id, reason in inbox.blocked():
        if isinstance(reason, (DependencyFailed, WaitsForTasks)):
            for other in reason.unfinished:
                waiters[other].append(task_id)
            failed.update(reason.failed if isinstance(reason, DependencyFailed) else ())
    for task_id in sorted(failed):
        yield _case(bus, draft, task_id, waiters)
    holds_up = {id: sorted(waiters[id]) for id in sorted(waiters)}
    for task_id in sorted(waiters.keys() - failed):
        for line in bus.catalog.retries(draft.tip, task_id):  # It waits for its retry.
            holds_up.setdefault(id_of(line), []).append(task_id)
    try:
        TopologicalSorter(holds_up).prepare()
    except CycleError as circle:  # Only requests written by hand can have one.
        yield _case(bus, draft, min(waiters.keys() & circle.args[1]), waiters)


def _case(bus: Bus, draft: Draft, task_id: str, waiters: Waiters) -> Case:
    outcome, stuck = outcome_of(bus, draft, task_id), _all_waiting_for(task_id, waiters)
    attempt, last = outcome.attempt, outcome.last

    def run_anyway(ruling: Ruling) -> None:
        for waiter in waiters[task_id]:
            decision = Decision(
                task_id=waiter,
                kind=Kind.DEPENDENCY_FAILED,
                action=RUN_ANYWAY,
                decided_by=ruling.actor,
                reason=ruling.reason,
                timestamp=jsonfile.now(),
                without=task_id,
            )
            record_decision(ruling.draft, decision, readers=ruling.readers)

    def cancel(ruling: Ruling) -> None:
        for waiter in stuck:
            note = f"it waited for {task_id}"
            end_task(Record(ruling.draft, waiter), ErrorCode.CANCELED, "canceled", note, ruling)

    def retry(ruling: Ruling) -> None:
        assert attempt and attempt.request_file
        resend(ruling, attempt.request_file, attempt.attachments, more={"retry_of": attempt.id})

    def sides() -> Iterator[Side]:
        shown = stuck[:_SHOWN_WAITERS]
        lines = [f"{short_id(id)}  {called(Record(draft, id))}" for id in shown]
        lines += [f"and {len(stuck) - len(shown):,} more"] if shown != stuck else []
        yield Side("the tasks that wait", "", "\n".join(lines))
        if last and (answer := last.response_file):
            yield message_side(draft, "its answer", answer)

    waiting = counted(len(stuck), "waiting task")
    options = []
    if outcome.has_failed and attempt and attempt.request and attempt.request_file:
        label = "Send it again; what waits goes on once it completes"
        refusal = why_not_resent(draft, attempt.request_file, attempt.attachments)
        options.append(Option("retry", label, retry, refusal=refusal))
    options.append(Option(RUN_ANYWAY, "Go on without its result", run_anyway))
    options.append(Option("cancel", f"Cancel the {waiting}", cancel))
    name = called(attempt) if attempt else f"The task {one_line(task_id)}"
    detail = f"{name} {_what_happened(outcome)}, so {waiting} cannot start."
    if last and (response := last.body.response) and response.error:
        detail += f"\nThe cause: {one_line(response.error.message, 400)}"
    about = [*fingerprint(last.response_file if last else None), *stuck]
    related = [*filter(None, (attempt, last)), *(Record(draft, id) for id in stuck)]
    return Case(Kind.DEPENDENCY_FAILED, task_id, about, detail, options, sides, related=related)


def _what_happened(outcome: Outcome) -> str:
    if not outcome.has_failed:
        return "waits for itself, through other tasks"
    if outcome.state is None:
        return "is not on this bus"
    if outcome.last and (partner := outcome.last.removed_answerer):
        return f"was answered by {one_line(partner, 60)}, who had been removed from the bus"
    words = {State.FAILED: "failed", State.INVALID: "cannot be read"}
    return words.get(outcome.state, f"was {outcome.state}")


def _all_waiting_for(task_id: str, waiters: Waiters) -> list[str]:
    found: set[str] = set()
    unvisited = [task_id]
    while unvisited:
        new = set(waiters.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return sorted(found)
