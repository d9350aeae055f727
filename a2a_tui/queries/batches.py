"""A batch: the tasks that were sent under one name, each followed to where it stands now."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cached_property

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import UnknownTask, locate
from a2a_tui.errors import InputError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import CALLERS
from a2a_tui.protocol.conversation import DELEGATION, ITERATION, NEXT_RELATION, derived_id, is_steer
from a2a_tui.protocol.task import CHECK_FAILED, State, Task
from a2a_tui.queries.task_detail import task_ids
from a2a_tui.queries.task_list import families
from a2a_tui.tasks.conversation import steer_of
from a2a_tui.tasks.readiness import DependencyFailed, NeedsApproval, WaitsForTasks
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import counted, listed, one_line
from a2a_tui.trust.provenance import Provenance


class Status(StrEnum):
    """How a member counts towards its batch's progress."""

    COMPLETED = "completed"
    FAILED = "failed"
    """Canceled, rejected and invalid too."""
    BLOCKED = "blocked"
    """It comes after a task that failed, directly or not."""
    ASKING = "asking"
    RUNNING = "running"
    WAITING = "waiting"
    DROPPED = "dropped"
    """It was canceled, and another agent's attempt at the same prompt goes on or has completed."""


@dataclass(frozen=True)
class Member:
    """One task of a batch, however many retries, replies, revisions and subtasks it has."""

    task: Task
    """As it was first sent."""
    attempt: Task
    """That task, or the retry that stands for it."""
    current: Task
    """The last step of that attempt, which has its state and its answer."""
    status: Status
    after: Sequence[str] = ()
    """The ids of the members that it comes after."""
    depth: int = 0
    """The length of the longest chain of members before it."""

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def label(self) -> str:
        """Its name in the batch, or else its title."""
        return self.task.name or self.task.title


@dataclass(frozen=True)
class Batch:
    name: str
    members: Sequence[Member]
    """Oldest first, but each behind those that it comes after."""
    left_out: Sequence[Task] = ()
    """Tasks that others sent under the same name."""

    def failed_ids(self) -> list[str]:
        """Return the attempts to retry."""
        return [m.attempt.id for m in self.members if m.status is Status.FAILED]

    def unfinished_ids(self) -> list[str]:
        """Return the steps to cancel."""
        return [m.current.id for m in self.members if not m.current.state.is_final]

    def queued_ids(self) -> list[str]:
        """Return the steps that can be rejected or assigned."""
        return [m.current.id for m in self.members if m.current.state is State.SUBMITTED]

    def awaiting_approval_ids(self) -> list[str]:
        """Return the steps to approve. Anyone else's reply or retry must be looked at by itself."""
        waiting = (m for m in self.members if waits_for(m.current, NeedsApproval))
        return [m.current.id for m in waiting if m.current.sender_id == m.task.sender_id]

    @property
    def sender(self) -> str | None:
        return self.members[0].task.sender_id if self.members else None

    @cached_property
    def counts(self) -> Counter[Status]:
        return Counter(member.status for member in self.members)

    @property
    def total(self) -> int:
        return len(self.members)

    @property
    def completed(self) -> int:
        return self.counts[Status.COMPLETED]

    @property
    def failed_checks(self) -> int:
        """How many of those that completed did not pass their check."""
        return sum(member.current.check_failed for member in self.members)

    @property
    def failed(self) -> int:
        return self.counts[Status.FAILED]

    @property
    def running(self) -> int:
        return self.counts[Status.RUNNING]

    @property
    def asking(self) -> int:
        return self.counts[Status.ASKING]

    @property
    def blocked(self) -> int:
        return self.counts[Status.BLOCKED]

    @property
    def waiting(self) -> int:
        return self.counts[Status.WAITING]

    @property
    def finished(self) -> int:
        return self.completed + self.failed + self.counts[Status.DROPPED]

    @property
    def is_finished(self) -> bool:
        return self.finished == self.total

    @property
    def progress(self) -> str:
        """Such as "28/40 completed · 2 failed · 10 waiting"."""
        rest = (f"{self.counts[s]} {s}" for s in list(Status)[1:] if self.counts[s])
        unsound = self.failed_checks
        checks = [f"{unsound} {CHECK_FAILED}"] if unsound else []
        return " · ".join([f"{self.completed - unsound}/{self.total} completed", *checks, *rest])

    @property
    def notice(self) -> str | None:
        """What to tell of the tasks that were left out, if there are any."""
        if not self.left_out:
            return None
        senders = listed(sorted({task.sender_id or "" for task in self.left_out}), 5)
        tasks = counted(len(self.left_out), "task")
        return f"left out: {tasks} that {senders} sent under the same batch name"


def summarize(
    name: str, tasks: Sequence[Task], me: str | None = None, trusted_retries: Container[str] = ()
) -> Batch:
    """Return the batch `name`, from rows that include its tasks and all that follow from them.

    A retry stands for a task if it is from the same sender, from `me`, or in `trusted_retries`.
    Anyone else's is a member of its own. Senders are taken as the rows give them.
    """
    family = _Family(tasks, me, trusted_retries)
    first = [task for task in tasks if task.batch == name and not family.follows_another(task)]
    return Batch(name, family.members(sorted(first, key=_age), with_mends=True))


def members_of(ids: Sequence[str], tasks: Sequence[Task], me: str) -> list[Member]:
    """Return these tasks as members, from rows that include all that follow from them."""
    family = _Family(tasks, me, ())
    return family.members([family.tasks[id] for id in ids])


def members_with_steps(bus: Bus, tasks: Sequence[Task]) -> list[tuple[Member, list[Task]]]:
    """Return every member among these rows, of any batch or none, each with all its rows."""
    rows = {task.id: task for task in tasks}
    retries = [(task, first_attempt(rows, task)) for task in tasks if task.retry_of]
    for task_id, signer in unentitled_signers(bus, retries).items() if retries else ():
        rows[task_id] = replace(rows[task_id], sender_id=signer)
    family, later = _Family(rows.values(), bus.me, ()), defaultdict(list)
    first = []
    for task in family.tasks.values():
        if not family.follows_another(task):
            first.append(task)
        else:
            later[task.parent_id if task.parent_id in rows else task.retry_of].append(task)
    found = []
    for member in family.members(first, with_mends=True):
        steps = [member.task]
        for step in steps:
            steps += later.pop(step.id, ())
        found.append((member, steps))
    return found


def first_attempt(tasks: Mapping[str, Task], task: Task) -> Task:
    seen = {task.id}
    while (earlier := tasks.get(task.retry_of or "")) and earlier.id not in seen:
        seen.add((task := earlier).id)
    return task


def batch_tasks(bus: Bus, name: str) -> list[Task]:
    """Return the tasks with this batch name and all that follow from them, oldest first."""
    if not (tasks := families(bus, batch=name)):
        shown = one_line(name, 80)
        raise UnknownTask(f"no batch is named '{shown}' here; `a2a-tui list` shows the names")
    return tasks


def read_batch(bus: Bus, name: str, sender: str | None = None, caller: str | None = None) -> Batch:
    """Return one sender's batch of this name: by default our own, or else the only one.

    Anyone can use any name, so senders are told apart by their signatures. With `caller`,
    our own is that which this editor or gateway sent through us.
    """
    tasks, trusted_retries = _by_signer(bus, batch_tasks(bus, name))
    everyones = summarize(name, tasks, bus.me, trusted_retries).members
    ours = [_through(caller, bus.me), bus.me] if caller else [bus.me]
    sender = _choose_sender(name, [member.task for member in everyones], sender, ours)
    family = _Family(tasks, bus.me, trusted_retries)
    own = [member.task for member in everyones if member.task.sender_id == sender]
    others = [member.task for member in everyones if member.task.sender_id != sender]
    return Batch(name, family.members(own, with_mends=True), others)


def read_as_batch(bus: Bus, prefixes: Sequence[str]) -> Batch:
    """Return these tasks as the members of a batch with no name."""
    ids = task_ids(bus, prefixes)
    tasks, trusted_retries = _by_signer(bus, families(bus, ids=ids))
    family = _Family(tasks, bus.me, trusted_retries)
    return Batch("", family.members([family.tasks[id] for id in ids if id in family.tasks]))


class _Family:
    """Rows, linked to their steps and retries."""

    def __init__(self, tasks: Iterable[Task], me: str | None, trusted: Container[str]) -> None:
        self.tasks = {task.id: task for task in sorted(tasks, key=_age)}
        self._children: dict[tuple[str, str | None], list[Task]] = defaultdict(list)
        self._retries: dict[str, list[Task]] = defaultdict(list)
        for task in self.tasks.values():
            if task.parent_id and not task.retry_of:
                self._children[task.parent_id, task.relation].append(task)
        self._me, self._trusted = me, trusted
        self._counted: set[str] = set()
        for task in self.tasks.values():
            if task.retry_of and self._is_true_retry(task):
                self._retries[task.retry_of].append(task)
                self._counted.add(task.id)

    def follows_another(self, task: Task) -> bool:
        parent = self.tasks.get(task.parent_id or "")
        is_step = parent is not None and parent is not task and parent.batch == task.batch
        retried = self.tasks[task.retry_of or ""] if task.id in self._counted else None
        return is_step or bool(retried and (retried.batch == task.batch or retried.parent_id))

    def members(self, first: Sequence[Task], *, with_mends: bool = False) -> list[Member]:
        """Return the members that begin with these tasks, each behind those it comes after.

        With `with_mends`, an iteration stands for a task whose failed check it has mended.
        """
        members = [self._member(task) for task in first]
        members = list(map(self._mended, members)) if with_mends else members
        found = {member.id: member for member in _with_dropped(members)}
        # A plan's task may come after a retry, which is the same member.
        owner = {member.attempt.id: id for id, member in found.items()} | {id: id for id in found}
        placed: dict[str, Member] = {}
        entered: set[str] = set()
        stack = list(reversed(found))
        while stack:
            member = found[stack[-1]]
            after = list(dict.fromkeys(owner[id] for id in member.attempt.after if id in owner))
            if member.id not in entered:
                entered.add(member.id)
                stack += [id for id in reversed(after) if id not in entered]
            elif stack.pop() not in placed:
                placed[member.id] = _placed(member, [placed[id] for id in after if id in placed])
        return list(placed.values())

    def _is_true_retry(self, retry: Task) -> bool:
        """Whether it leads back to a first attempt, and its sender may stand in for that one's."""
        seen, first = {retry.id}, retry
        while first.retry_of and (earlier := self.tasks.get(first.retry_of)):
            if earlier.id in seen:
                return False
            seen.add((first := earlier).id)
        is_allowed = retry.sender_id in (first.sender_id, self._me) or retry.id in self._trusted
        return first is not retry and is_allowed

    def _member(self, task: Task) -> Member:
        """Choose a completed attempt if there is one, else an open one, else the newest."""
        attempts, seen = [task], {task.id}
        best: Member | None = None
        for attempt in attempts:
            steps = self._steps(attempt)
            found = Member(task, attempt, steps[-1], self._status(steps[-1]))
            if found.status is Status.COMPLETED:
                return found
            best = best if best and best.status is not Status.FAILED else found
            if found.status is Status.FAILED:
                new = [r for s in steps for r in self._retries.get(s.id, ()) if r.id not in seen]
                seen.update(retry.id for retry in new)
                attempts += new
        assert best
        return best

    def _mended(self, member: Member) -> Member:
        """Go on to the newest iteration that the same agent completed, if that passed."""
        if not (failed := member.current).check_failed:
            return member
        line, seen, newest = [failed], {failed.id}, failed
        for step in line:
            for child in self._children.get((step.id, ITERATION), ()):
                last = self._steps(child)[-1]
                if child.sender_id in (member.task.sender_id, self._me) and last.id not in seen:
                    seen.add(last.id)
                    line.append(last)
                    if last.state is State.COMPLETED and last.processed_by == failed.processed_by:
                        newest = last
        return member if newest.check_failed else replace(member, current=newest)

    def _steps(self, task: Task) -> list[Task]:
        steps = {task.id: task}
        senders = task.sender_id, self._me
        while (step := self._next_step(task, senders)) and step.id not in steps:
            steps[step.id] = task = step
        return list(steps.values())

    def _next_step(self, task: Task, senders: Container[str | None]) -> Task | None:
        for steer in self._children.get((task.id, ITERATION), ()):
            is_allowed = steer.sender_id in senders or steer.id in self._trusted
            if is_allowed and is_steer(steer.id, task.id):
                return steer
        if (relation := NEXT_RELATION.get(task.state)) is None:
            return None
        own = derived_id(task.id, relation)
        following = self._children.get((task.id, relation), [])
        return min(following, key=lambda step: step.id != own, default=None)

    def _status(self, last: Task) -> Status:
        if last.state.is_final:
            return Status.FAILED if last.state.is_failure else Status.COMPLETED
        if last.state is State.SUBMITTED:
            return Status.BLOCKED if waits_for(last, DependencyFailed) else Status.WAITING
        return Status.ASKING if self._asks(last) else Status.RUNNING

    def _asks(self, last: Task) -> bool:
        """Whether this step, or one of its subtasks, has an open question."""
        waiting, seen = [last], set()
        while waiting:
            if (step := waiting.pop()).state is State.INPUT_REQUIRED:
                return True
            if step.state is State.DELEGATED and step.id not in seen:
                seen.add(step.id)
                subtasks = self._children.get((step.id, DELEGATION), ())
                waiting += [self._steps(subtask)[-1] for subtask in subtasks]
        return False


def _with_dropped(members: Sequence[Member]) -> Iterator[Member]:
    """Yield the members, with no failure for an attempt that was canceled in favour of another."""
    standing = {
        (member.task.sender_id, member.task.attempt_group)
        for member in members
        if member.task.attempt_group and member.status is not Status.FAILED
    }
    for member in members:
        has_other = (member.task.sender_id, member.task.attempt_group) in standing
        is_dropped = has_other and member.current.state is State.CANCELED
        yield replace(member, status=Status.DROPPED) if is_dropped else member


def _placed(member: Member, before: Sequence[Member]) -> Member:
    if not before:
        return member
    is_behind_block = waits_for(member.current, WaitsForTasks) and any(
        other.status is Status.BLOCKED for other in before
    )
    return replace(
        member,
        status=Status.BLOCKED if is_behind_block else member.status,
        after=tuple(other.id for other in before),
        depth=max((other.depth + 1 for other in before), default=0),
    )


def _by_signer(bus: Bus, tasks: Sequence[Task]) -> tuple[list[Task], set[str]]:
    """Return the rows with their signers for senders, and the retries and steers that count.

    Such a retry is by whoever signed the failure, as they could have given any answer instead.
    """
    draft = bus.pending().draft
    provenance, rows, trusted = Provenance(bus, draft), [], set()
    for task in tasks:
        record = locate(bus, draft, task.id)
        # One that is not on the bus is held on this machine, and so is ours.
        sender = signer = provenance.of_request(record).name if record else bus.me
        if signer and record and record.request and record.request.origin_part("via") in CALLERS:
            sender = _through(record.request.first_sender, signer)
        elif signer and record and record.request and record.request.is_resent:
            # Anyone can repeat another's words, so only our own decision adds to their batch.
            words = provenance.of_resent_words(record).name if signer == bus.me else None
            sender = words or signer
        rows.append(replace(task, sender_id=sender or f"{task.sender_id} (unverified)"))
        retried = locate(bus, draft, task.retry_of) if signer and task.retry_of else None
        if retried and signer == provenance.of_answer(retried).name:
            trusted.add(task.id)
        if record and task.steered_to and (steer := steer_of(bus, draft, record)):
            trusted.add(steer.id)
    return rows, trusted


def unentitled_signers(bus: Bus, retries: Sequence[tuple[Task, Task]]) -> dict[str, str | None]:
    """Return who is behind each retry that, by its signature, cannot stand for its task.

    Each retry comes with its first attempt.
    """
    rows, trusted = _by_signer(bus, [task for pair in retries for task in pair])
    return {
        retry.id: retry.sender_id
        for retry, first in zip(rows[::2], rows[1::2], strict=True)
        if retry.sender_id not in (first.sender_id, bus.me) and retry.id not in trusted
    }


def _through(caller: str, signer: str) -> str:
    """Name a caller apart from the participant who signs for it, whose trust it lacks."""
    return f"{caller} (through {signer})"


def _choose_sender(name: str, tasks: Sequence[Task], wanted: str | None, ours: list[str]) -> str:
    senders = {task.sender_id or "" for task in tasks}
    shown, there = f"the batch '{one_line(name, 80)}'", listed(sorted(senders), 5)
    if wanted is None:
        senders = {task.sender_id or "" for task in tasks if not task.retry_of} or senders
        found = [sender for sender in ours if sender in senders][:1] or sorted(senders) or ours[:1]
    elif wanted in senders:
        found = [wanted]
    elif not (found := sorted(sender for sender in senders if sender.startswith(f"{wanted} ("))):
        raise InputError(f"{shown} has no task from {one_line(wanted, 60)}, only from {there}")
    if len(found) > 1:
        there = listed(found, 5)
        raise InputError(f"{shown} has tasks from {there}; say whose you mean with --from NAME")
    return found[0]


def _age(task: Task) -> tuple[float, str]:
    return task.sent_at, task.id
