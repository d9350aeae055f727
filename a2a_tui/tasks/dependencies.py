"""Follow the tasks that a task comes after, through their steps and retries, to their outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass

from a2a_tui.bus.draft import View, tip_of, unsent_tasks
from a2a_tui.bus.indexes.packed_rows import unpack
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol import limits
from a2a_tui.protocol.task import State
from a2a_tui.tasks.conversation import successive_steps


@dataclass(frozen=True)
class Outcome:
    """How far a task has got, counting the retry that got furthest."""

    id: str
    state: State | None
    """None if the bus has no such task."""
    attempt: Record | None
    """The task itself, or the retry that stands for it."""
    last: Record | None
    """The last step of that attempt."""
    read: list[str]
    """The ids of all its steps and retries."""

    @property
    def has_failed(self) -> bool:
        return self.state is None or self.state.is_failure


def outcome_of(bus: BusReader, view: View, task_id: str) -> Outcome:
    """Return a completed attempt if there is one, else an open one, else the newest failure."""
    read, attempts = [task_id], list(filter(None, [locate(bus, view, task_id)]))
    best = Outcome(task_id, None, None, None, read)
    for attempt in attempts:
        steps = successive_steps(bus, view, attempt)
        read += [step.id for step in steps]
        found = Outcome(task_id, steps[-1].state, attempt, steps[-1], read)
        if found.state is State.COMPLETED:
            return found
        best = found if best.has_failed else best
        if found.has_failed and len(read) < limits.CHAIN_DEPTH:
            known = {*read, *(other.id for other in attempts)}
            attempts += [r for s in steps for r in _retries(bus, view, s.id) if r.id not in known]
    return best


def dependencies_of(bus: BusReader, view: View, record: Record) -> list[Outcome]:
    return [outcome_of(bus, view, id) for id in record.request.after] if record.request else []


def all_before(bus: BusReader, view: View, record: Record) -> set[str]:
    """Return the ids of all that a task comes after, directly or not, with steps and retries."""
    found: set[str] = set()
    waiting = [record]
    while waiting and len(found) < limits.CHAIN_DEPTH:
        request = waiting.pop().request
        for task_id in set(request.after if request else ()) - found:
            outcome = outcome_of(bus, view, task_id)
            found.update(outcome.read)
            waiting += filter(None, [outcome.attempt])
    return found


def _retries(bus: BusReader, view: View, task_id: str) -> Iterator[Record]:
    rows = map(unpack, sorted(bus.catalog.retries(tip_of(view), task_id)))
    for other in dict.fromkeys((*(row.id for row in rows), *sorted(unsent_tasks(view)))):
        record = locate(bus, view, other)
        if record and record.request and record.request.retry_of == task_id:
            yield record
