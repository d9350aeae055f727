"""Everything that the board lists, read in one go off the UI thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from a2a_tui.admin.compaction import compaction_advice
from a2a_tui.agents.manifests import AgentInfo, agents_in, ignored_files, list_agents
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import Line, Listing, id_of, is_retry, pack, unpack
from a2a_tui.escalations.brief_listing import list_briefly
from a2a_tui.protocol import limits
from a2a_tui.protocol.escalation import Escalation, Kind
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.queries.batches import first_attempt, unentitled_signers
from a2a_tui.queries.presence import with_presence
from a2a_tui.queries.task_list import listing, seemingly_open_tasks
from a2a_tui.tui.board.batch_groups import BatchGroups, group_batches
from a2a_tui.tui.board.row_order import RowOrder


@dataclass
class _LastRead:
    rows: tuple[RowOrder, BatchGroups] | None = None
    retries: tuple[str, dict[Line, Line]] | None = None
    """The pins under which retries were checked, and each one's line before and after."""


@dataclass(frozen=True)
class Overview:
    index: RowOrder
    batches: BatchGroups
    me: str
    open_tasks: Sequence[Task]
    agents: Sequence[AgentInfo]
    escalations: Sequence[Escalation]
    escalated: Mapping[str | None, Kind]
    """The kind of each task's first escalation."""
    is_whole: bool
    ignored_files: Sequence[str] = ()
    advice: Sequence[str] = ()

    def retry_of(self, task: Task) -> Task | None:
        """Return the retry that stands for a failure: one that completed, or else the newest.

        Only the task's own sender can mend it so, or the person at this console.
        """
        attempts, seen = [task], {task.id}
        for attempt in attempts:
            if attempt.state is State.COMPLETED or len(attempts) > limits.CHAIN_DEPTH:
                return None if attempt is task else attempt
            for retry in map(unpack, self.index.retries.get(attempt.id, ())):
                if retry.id not in seen and retry.sender_id in (task.sender_id, self.me):
                    seen.add(retry.id)
                    attempts.append(retry)
        return attempts[-1] if attempts[1:] else None


def read_open_tasks(bus: Bus) -> Overview:
    """Return only the open tasks, for the first frame. Quick however long the history is."""
    return _of_open_tasks(bus, seemingly_open_tasks(bus), list_agents(bus))


def read_while_indexing(bus: Bus, done: float, *, knows_keys: bool) -> Overview:
    """Return what needs no index of the tasks' history. `done` is the part that is indexed."""
    tasks = seemingly_open_tasks(bus, with_reasons=False)
    what = "history" if knows_keys else "keys"
    note = f"Indexing {what}, {done:.0%}. Details and finished tasks follow, and then agents start."
    return replace(
        _of_open_tasks(bus, tasks, list_agents(bus) if knows_keys else ()), advice=[note]
    )


def _of_open_tasks(bus: Bus, tasks: Sequence[Task], agents: Sequence[AgentInfo]) -> Overview:
    index = RowOrder().updated(Listing().changed({task.id: pack(task) for task in tasks}))
    batches = group_batches(index, (), bus.me)
    return Overview(index, batches, bus.me, tasks, agents, (), {}, is_whole=False)


def read_everything(bus: Bus) -> Overview:
    escalations = list_briefly(bus)
    escalated = {escalation.task_id: escalation.kind for escalation in reversed(escalations)}
    last = bus.cache(_LastRead)
    index, batches = last.rows or (RowOrder(), None)
    index = index.updated(_with_true_retriers(bus, listing(bus)))
    batches = group_batches(index, escalated, bus.me, batches)
    last.rows = index, batches
    lines = sorted([*index.panes[Queue.INBOX], *index.panes[Queue.PROCESSING]])
    tasks = [unpack(line) for line in lines]
    draft = bus.pending().draft
    agents, problems = with_presence(bus, draft, agents_in(bus, draft)), ignored_files(draft)
    advice = [] if bus.as_of else compaction_advice(bus)
    return Overview(
        index, batches, bus.me, tasks, agents, escalations, escalated, True, problems, advice
    )


def _with_true_retriers(bus: Bus, tasks: Listing) -> Listing:
    """Name the signer of each retry that must mend nothing, whichever sender it claims.

    Only retries are checked, and each once, as a signature costs far more to read than a row.
    """
    if not (lines := list(filter(is_retry, tasks.lines))):
        return tasks
    pins, last = bus.trust()[0].beliefs, bus.cache(_LastRead)
    pins_then, known = last.retries or (pins, {})
    checked = {line: known[line] for line in lines if line in known} if pins_then == pins else {}
    if new := {line: unpack(line) for line in giving_way(lines) if line not in checked}:
        signers = unentitled_signers(bus, [(r, first_attempt(tasks, r)) for r in new.values()])
        for line, retry in new.items():
            signer = signers.get(retry.id)
            checked[line] = pack(replace(retry, sender_id=signer)) if signer else line
    last.retries = pins, checked
    return tasks.changed({id_of(line): true for line, true in checked.items() if true != line})
