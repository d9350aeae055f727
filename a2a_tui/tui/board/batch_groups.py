"""Gathers each batch's tasks under one row, and works out how far the batch has got."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import (
    Line,
    batch_of,
    has_failed_check,
    has_parent,
    id_of,
    is_attempt,
    is_retry,
    may_come_after,
    queue_of,
    spliced,
    text_of,
    unpack,
    usage_of_lines,
)
from a2a_tui.protocol import limits
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.batches import Batch, Member, Status, summarize
from a2a_tui.tasks.readiness import WaitsForTasks
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.tui.board.row_order import HISTORY, RowOrder

NEEDS_YOU = "needs you"
GROUPED = (HISTORY, Queue.INBOX.value, Queue.OUTBOX.value)
"""The running tasks are few, and each has its own agent and time, so they keep their rows."""


@dataclass(frozen=True, eq=False)
class BatchGroup:
    """One sender's batch. It keeps packed lines, as a bus may have 100,000 tasks in batches."""

    name: str
    sender: str
    is_name_shared: bool
    rows: Mapping[str, Sequence[Line]]
    """For each pane, the lines that the batch opens to, top first."""
    attempts: Sequence[Line]
    """For each member, the task or the retry that stands for it."""
    counts: Counter[str]
    """Members by their status, by how they ended, or as `NEEDS_YOU`."""
    why_waiting: str | None
    """The reason, if all who wait have the same one."""
    urgent: Set[Line]
    """The lines that are listed first, because they failed or need a person."""
    escalated: Set[str]
    """The ids of its tasks that need a person."""
    is_finished: bool
    usage: Usage | None
    """Of all its tasks, with their steps, retries and iterations."""

    @property
    def key(self) -> str:
        return f"\0{self.sender}\0{self.name}"

    @cached_property
    def compared_id(self) -> str | None:
        """One of its tasks, if all of them are attempts at one prompt."""
        lines = self.attempts
        if not (1 < len(lines) <= limits.ATTEMPTS and all(map(is_attempt, lines))):
            return None
        is_one_prompt = len({unpack(line).attempt_group for line in lines}) == 1
        return id_of(lines[0]) if is_one_prompt else None

    def head(self, pane: str) -> Line:
        """Return a line for the batch's own row, which sorts beside its oldest or newest task."""
        return self._heads[pane]

    @cached_property
    def _heads(self) -> dict[str, Line]:
        suffix = ascii(self.key).encode()
        return {
            pane: (min if pane == Queue.INBOX else max)(lines) + suffix
            for pane, lines in self.rows.items()
            if lines
        }

    def read(self, me: str) -> Batch:
        """Return the batch with its members. Slow for a large one: call it off the UI thread."""
        tasks = [unpack(line) for line in giving_way(self.rows[HISTORY])]
        members = summarize(self.name, tasks, me).members
        return Batch(self.name, [m for m in members if (m.task.sender_id or "") == self.sender])


@dataclass(frozen=True)
class _Grouped:
    lines: Sequence[Line]
    escalated: Set[str]
    groups: Sequence[BatchGroup]


@dataclass(frozen=True)
class BatchGroups:
    panes: Mapping[str, Sequence[Line]]
    """As `RowOrder.panes`, with one head in place of each batch's lines."""
    heads: Mapping[Line, BatchGroup] = field(default_factory=dict)
    by_key: Mapping[str, BatchGroup] = field(default_factory=dict)
    _by_name: Mapping[str, _Grouped] = field(default_factory=dict)

    def group_of(self, line: Line) -> BatchGroup | None:
        """Return the batch that a task is in, or that it follows from."""
        named = self._by_name.get(batch_of(line) or "")
        groups = named.groups if named else self.by_key.values()
        return next((group for group in groups if line in group.rows[HISTORY]), None)


def group_batches(
    order: RowOrder, escalated: Container[str | None], me: str, before: BatchGroups | None = None
) -> BatchGroups:
    """Return the panes with their batches gathered. Only a batch that changed is read again."""
    by_name = {}
    for name, named in giving_way(order.batches.items()):
        lines = order.with_followers(named)
        in_need = {id for id in map(id_of, lines) if id in escalated} if escalated else set()
        known = before._by_name.get(name) if before else None
        if not (known and known.lines == lines and known.escalated == in_need):
            known = _Grouped(lines, in_need, _by_sender(name, lines, in_need, order, me))
        by_name[name] = known
    groups = [group for grouped in by_name.values() for group in grouped.groups]
    panes, heads = dict(order.panes), dict[Line, BatchGroup]()
    for pane in GROUPED if groups else ():
        own = {group.head(pane): group for group in groups if group.rows[pane]}
        hidden = {line for group in groups for line in group.rows[pane]}
        if pane == HISTORY:  # A task whose family is outside the batch stays in that tree too.
            hidden -= {
                line for line in order.branches.keys() & hidden if order.root(line) not in hidden
            }
        key = order.root if pane == HISTORY else bytes
        panes[pane] = spliced(order.panes[pane], hidden, ([head] for head in sorted(own)), key)
        heads |= own
    return BatchGroups(panes, heads, {group.key: group for group in groups}, by_name)


def _by_sender(
    name: str, lines: Sequence[Line], escalated: Set[str], order: RowOrder, me: str
) -> list[BatchGroup]:
    """Split the tasks under one name by their senders, since anyone can use any name."""
    settled: dict[str, list[Line]] = defaultdict(list)
    tasks, line_of = [], {}
    are_linked = any(map(may_come_after, lines)) or any(map(is_attempt, lines))
    for line in giving_way(lines):
        if not are_linked and _is_settled(line, order, escalated):
            settled[text_of(line, "sender_id")].append(line)
        else:
            tasks.append(task := unpack(line))
            line_of[task.id] = line
    members: dict[str, list[Member]] = defaultdict(list)
    for member in summarize(name, tasks, me).members:
        members[member.task.sender_id or ""].append(member)
    firsts = {member.id for own in members.values() for member in own}
    groups, senders = [], sorted({*members, *settled})
    for sender in senders:
        own, done = members[sender], settled[sender]
        unsettled = order.with_followers([line_of[member.id] for member in own], but=firsts)
        in_need = escalated & set(map(id_of, unsettled)) if escalated else escalated
        attempt_of = {line_of[member.id]: line_of[member.attempt.id] for member in own}
        attempts, urgent = list(attempt_of.values()), []
        if not any(member.after for member in own):  # A graph keeps its own order.
            roots_in_need = {order.root(line_of[id]) for id in in_need}
            urgent = [
                line
                for member, line in zip(own, attempts, strict=True)
                if member.status is Status.FAILED
                or member.current.check_failed
                or line in roots_in_need
            ]
            attempts = [attempt_of.get(line, line) for line in sorted([*attempt_of, *done])]
        history = _with_families(order, [*urgent, *attempts, *unsettled])
        rows = {pane: [x for x in history if queue_of(x) == pane] for pane in GROUPED[1:]}
        waiting = (m.current for m in own if _count_as(m, in_need) == Status.WAITING)
        group = BatchGroup(
            name,
            sender,
            is_name_shared=len(senders) > 1,
            rows={HISTORY: history, **rows},
            attempts=attempts,
            counts=_counts(own, in_need) + Counter({Status.COMPLETED.value: len(done)}),
            why_waiting=_why_waiting(waiting),
            urgent=set(urgent),
            escalated=in_need,
            is_finished=Batch(name, own).is_finished,
            usage=usage_of_lines(history),
        )
        groups.append(group)
    return groups


def _is_settled(line: Line, order: RowOrder, escalated: Set[str]) -> bool:
    """Whether a task completed and has no relatives. Most have, and need not be unpacked."""
    if has_parent(line) or is_retry(line) or text_of(line, "state") != State.COMPLETED:
        return False
    if has_failed_check(line):
        return False
    task_id = id_of(line)
    return not (task_id in order.children or task_id in order.retries or task_id in escalated)


def _with_families(order: RowOrder, lines: Sequence[Line]) -> list[Line]:
    """Return the lines once each, with every root followed by its tree."""
    given, rows = set(lines), dict[Line, None]()
    for line in lines:
        if line not in rows:
            root = order.root(line)
            rows.update(dict.fromkeys(order.family(root) if root in given else [line]))
    return list(rows)


def _count_as(member: Member, escalated: Set[str]) -> str:
    if member.status is Status.FAILED or member.current.check_failed:
        return member.current.shown_state
    is_in_need = member.current.id in escalated and member.status is not Status.COMPLETED
    return NEEDS_YOU if is_in_need else member.status


def _counts(members: Sequence[Member], escalated: Set[str]) -> Counter[str]:
    counts = Counter(_count_as(member, escalated) for member in members)
    # A subtask or a finished task may need a person too. A failure is counted already.
    failed = {member.attempt.id for member in members if member.status is Status.FAILED}
    counts[NEEDS_YOU] = len(escalated - failed - {m.id for m in members if m.attempt.id in failed})
    return counts


def _why_waiting(tasks: Iterable[Task]) -> str | None:
    reasons = {
        task.wait_label if task.delivered else "held" if task.is_quarantined else "not delivered"
        for task in tasks
        if task.state is State.SUBMITTED and not waits_for(task, WaitsForTasks)
    }
    return reasons.pop() if len(reasons) == 1 else None
