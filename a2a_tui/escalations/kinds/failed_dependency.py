"""DEPENDENCY_FAILED: one escalation for all who wait for a task that did not complete."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import shown_text
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import Case, Option, Ruling, end_task, fingerprint, resend
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import RUN_ANYWAY, Decision
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.tasks.dependencies import outcome_of
from a2a_tui.tasks.readiness import DependencyFailed, Inbox, WaitsForTasks
from a2a_tui.text import counted, listed, one_line, short_id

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
    try:
        TopologicalSorter({id: sorted(waiters[id]) for id in sorted(waiters)}).prepare()
    except CycleError as circle:  # Only requests written by hand can have one.
        yield _case(bus, draft, min(circle.args[1]), waiters)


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
            record_decision(ruling.draft, decision)

    def cancel(ruling: Ruling) -> None:
        for waiter in stuck:
            note = f"it waited for {task_id}"
            end_task(Record(ruling.draft, waiter), ErrorCode.CANCELED, "canceled", note, ruling)

    def retry(ruling: Ruling) -> None:
        assert attempt and attempt.request_file
        resend(ruling, attempt.request_file, attempt.attachments, retry_of=attempt.id)

    def sides() -> Iterator[Side]:
        if last and (answer := last.response_file):
            yield Side("its answer", answer.path, shown_text(answer.blob), blob=answer.blob.id)

    may_retry = outcome.has_failed and attempt and attempt.request
    options = [Option("retry", "Send it again; the others go on if it completes", retry)]
    options = options if may_retry else []
    options.append(Option(RUN_ANYWAY, "Let the others start without its result", run_anyway))
    options.append(Option("cancel", f"Cancel the {counted(len(stuck), 'waiting task')}", cancel))
    what = "is not on this bus" if outcome.state is None else f"is {outcome.state}"
    what = "failed" if outcome.state == "failed" else what
    what = what if outcome.has_failed else "waits for itself, through others"
    name = f"“{one_line(attempt.summary().title, 80)}”" if attempt else one_line(task_id)
    names = listed([short_id(waiter) for waiter in stuck], 8)
    detail = f"{name} {what}, so {counted(len(stuck), 'task')} cannot start: {names}."
    about = [*fingerprint(last.response_file if last else None), *stuck]
    return Case(Kind.DEPENDENCY_FAILED, task_id, about, detail, options, sides)


def _all_waiting_for(task_id: str, waiters: Waiters) -> list[str]:
    found: set[str] = set()
    unvisited = [task_id]
    while unvisited:
        new = set(waiters.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return sorted(found)
