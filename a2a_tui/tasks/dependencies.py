"""Follow the tasks that a task comes after, through their steps and retries, to their outcomes."""

from collections.abc import Iterable, Iterator

from a2a_tui.bus.draft import View, tip_of, unsent_tasks
from a2a_tui.bus.indexes.packed_rows import unpack
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import limits
from a2a_tui.protocol.conversation import DELEGATION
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


def input_ids(bus: BusReader, view: View, record: Record) -> list[str]:
    """Return the ids of the tasks that it came after, or that any of its ancestors did."""
    return _named_by([record, *ancestors(bus, view, record)])


def inputs_of(bus: BusReader, view: View, record: Record) -> list[Outcome]:
    """Return the tasks whose results its agent is given, in the order in which they were named."""
    return [outcome_of(bus, view, task_id) for task_id in input_ids(bus, view, record)]


def all_before(bus: BusReader, view: View, record: Record) -> set[str]:
    """Return the ids of all that a task comes after, directly or not, with their lineages."""
    found: set[str] = set()
    unvisited = input_ids(bus, view, record)
    for task_id in unvisited:
        if task_id not in found and len(found) < 2 * limits.BATCH_TASKS:
            outcome = outcome_of(bus, view, task_id)
            lineage = _lineage(bus, view, outcome)
            found.update(outcome.read, (step.id for step in lineage))
            unvisited += _named_by(lineage)
    return found


def commits_before(bus: BusReader, view: View, record: Record) -> list[tuple[Record, str]]:
    """Return the nearest steps before a task that say they made a commit, each with that commit.

    It looks through the tasks that made none, such as a sign-off between two coding tasks.
    """
    found: dict[str, tuple[Record, str]] = {}
    unvisited, seen = input_ids(bus, view, record), set()
    for task_id in unvisited:
        if task_id in seen:
            continue
        seen.add(task_id)
        outcome = outcome_of(bus, view, task_id)
        lineage = _lineage(bus, view, outcome)
        if outcome.state is State.COMPLETED and (made := _newest_commit(lineage)):
            found[made[0].id] = made
        else:
            unvisited += _named_by(lineage)
    return list(found.values())


def _newest_commit(lineage: Iterable[Record]) -> tuple[Record, str] | None:
    for step in lineage:
        match step.body.result:
            case {"commit": str(commit), "changed_files": list()}:
                return step, commit
        if step.request and step.request.relation == DELEGATION:
            break
    return None


def _lineage(bus: BusReader, view: View, outcome: Outcome) -> list[Record]:
    return [outcome.last, *ancestors(bus, view, outcome.last)] if outcome.last else []


def _named_by(lineage: Iterable[Record]) -> list[str]:
    named = (task_id for step in lineage if step.request for task_id in step.request.after)
    return list(dict.fromkeys(named))[: limits.BATCH_TASKS]


def _retries(bus: BusReader, view: View, task_id: str) -> Iterator[Record]:
    rows = map(unpack, sorted(bus.catalog.retries(tip_of(view), task_id)))
    for other in dict.fromkeys((*(row.id for row in rows), *sorted(unsent_tasks(view)))):
        record = locate(bus, view, other)
        if record and record.request and record.request.retry_of == task_id:
            yield record
