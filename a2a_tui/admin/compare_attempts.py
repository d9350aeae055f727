"""Set several agents' attempts at one prompt side by side, and pick one."""

import shlex
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import ancestors, find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.merge_and_clean import is_merged
from a2a_tui.coding.patch_parser import FileDiff, parse_patch
from a2a_tui.coding.task_result import PATCH, WHOLE_PATCH, latest_check
from a2a_tui.errors import BusError, InputError, StateChanged
from a2a_tui.protocol.conversation import DELEGATION, NEXT_RELATION
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.task import State, Task
from a2a_tui.protocol.usage import Usage, total
from a2a_tui.queries.task_list import families
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.attempts import attempt_of
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.tasks.conversation import next_step
from a2a_tui.text import one_line, short_id

_PATCH_BYTES = 16 * 2**20
_STOP_SECONDS = 60


@dataclass(frozen=True)
class Compared:
    """How one attempt stands, with its retries, replies and iterations."""

    first: Task
    latest: Task
    is_discarded: bool
    is_merged: bool
    check: str | None
    """passed or failed."""
    patch: bytes | None
    """All its changes so far. None if it has made no code, or too much to show."""
    files: Sequence[FileDiff]
    seconds: float | None
    """For how long agents have had it."""
    usage: Usage | None

    @property
    def label(self) -> str:
        return _label(self.first)

    @property
    def state(self) -> str:
        return "discarded" if self.is_discarded else self.latest.state.value

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def duration(self) -> str:
        if self.seconds is None:
            return ""
        minutes, seconds = divmod(int(self.seconds), 60)
        if minutes >= 60:
            return f"{minutes // 60}h{minutes % 60:02}m"
        return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def compare(bus: Bus, prefix: str) -> list[Compared]:
    """Return all the attempts of which this task is one, in the order in which they were sent."""
    draft = bus.pending().draft
    return [_compared(bus, draft, steps) for steps in _attempts(bus, draft, prefix)[1]]


@dataclass(frozen=True)
class Pick:
    """What picking an attempt does to the others. Each step's id has its attempt's label."""

    kept: Task
    to_cancel: dict[str, str]
    to_discard: dict[str, str]
    notes: Sequence[str]

    @property
    def label(self) -> str:
        return _label(self.kept)


def plan_pick(bus: Bus, prefix: str) -> Pick:
    """Return what picking this attempt would do. Raise if that would leave nothing."""
    draft = bus.pending().draft
    own, attempts = _attempts(bus, draft, prefix)
    kept = attempts.pop(own)
    if all(step.state.is_failure or _is_discarded(bus, draft, step) for step in kept):
        why = "was discarded" if _is_discarded(bus, draft, kept[-1]) else f"is {kept[-1].state}"
        raise StateChanged(f"{_label(kept[0])}'s attempt {why}; pick another, or retry it")
    to_cancel, to_discard, notes = {}, {}, []
    for steps in attempts:
        label = _label(steps[0])
        for step in steps:
            record = find(bus, draft, step.id)
            is_carried_on = step.state in NEXT_RELATION and next_step(bus, draft, record)
            if not (step.state.is_final or is_carried_on):
                to_cancel[step.id] = label
            found = code_review.entry_of(bus, record)
            if found is None and PATCH in record.body.artifacts:
                notes.append(f"{label}'s branch is on another machine, and stays there.")
            elif found and found[1].state != "removed":
                if code_review.branch(bus, step.id).state == "merged":
                    notes.append(f"{label}'s work is already merged, and that is not undone.")
                else:
                    to_discard[step.id] = label
    return Pick(kept[0], to_cancel, to_discard, list(dict.fromkeys(notes)))


def carry_out(bus: Bus, pick: Pick) -> Iterator[tuple[bool, str]]:
    """Cancel and discard the others, and yield whether each step went well, with its words."""
    for result in cancel_many(bus, list(pick.to_cancel)) if pick.to_cancel else ():
        # One that has finished meanwhile needs no cancel, and is discarded below.
        if result.is_done or not find(bus, bus.pending().draft, result.id).responses:
            yield result.is_done, result.message
    coders = {name for name, agent in bus.config().agents.items() if agent.repo}
    deadline = time.monotonic() + _STOP_SECONDS
    for task_id, label in (pick.to_discard | pick.to_cancel).items():
        record = find(bus, bus.pending().draft, task_id)
        try:
            if record.claim and record.claim.agent in coders and bus.runs.has_live_worker():
                with suppress(TimeoutError):
                    wait(bus, task_id, max(0, deadline - time.monotonic()))
            if (found := code_review.entry_of(bus, record)) and found[1].state != "removed":
                yield True, code_review.discard(bus, task_id)
        except BusError as error:
            again = f"`a2a-tui code pick {shlex.quote(short_id(pick.kept.id))}`"
            yield False, f"{label}'s branch stays for now: {error}. {again} tries again"


def _attempts(bus: Bus, draft: Draft, prefix: str) -> tuple[int, list[list[Task]]]:
    """Return the place of this task's attempt, and the steps of each attempt, oldest first."""
    record = find(bus, draft, prefix)
    if (own := attempt_of(bus, draft, record)) is None:
        raise InputError(
            f"{short_id(record.id)} is not one of several attempts; "
            "`send --to AGENT --also AGENT` makes those"
        )
    first = find(bus, draft, own.first_id).summary()
    marked = [
        t.id for t in families(bus, batch=first.batch) if t.attempt_group == first.attempt_group
    ]
    steps: dict[str, list[Task]] = defaultdict(list)
    for task in families(bus, ids=marked):
        if (
            found := attempt_of(bus, draft, locate(bus, draft, task.id))
        ) and found.group == own.group:
            # Another machine's clock may date a later step before the first.
            at = 0 if task.id == found.first_id else len(steps[found.first_id])
            steps[found.first_id].insert(at, task)
    return list(steps).index(own.first_id), list(steps.values())


def _compared(bus: Bus, draft: Draft, steps: Sequence[Task]) -> Compared:
    subtasks: set[str | None] = set()
    for step in steps[1:]:
        if step.relation == DELEGATION or step.parent_id in subtasks:
            subtasks.add(step.id)
    latest = [step for step in steps if step.id not in subtasks][-1]
    line = [record := find(bus, draft, latest.id), *ancestors(bus, draft, record)]
    patch, verdict = _patch(bus, line), latest_check(step.body.result for step in line)
    if verdict and verdict[0] and code_review.was_changed_by_hand(bus, latest.id):
        verdict = None
    times = [seconds for step in steps if (seconds := _seconds(bus, step)) is not None]
    return Compared(
        first=steps[0],
        latest=latest,
        is_discarded=_is_discarded(bus, draft, latest),
        is_merged=_is_merged(bus, record),
        check=verdict and ("passed" if verdict[0] else "failed"),
        patch=patch,
        files=parse_patch(patch) if patch else (),
        seconds=sum(times) if times else None,
        usage=total(step.usage for step in steps if step.processed_by),
    )


def _patch(bus: Bus, line: Sequence[Record]) -> bytes | None:
    """Return the changes from the branch if that is here, and else from the newest answer."""
    if here := [step.id for step in reversed(line) if code_review.entry_of(bus, step)]:
        with suppress(BusError):
            return patch if len(patch := code_review.diff(bus, *here)) <= _PATCH_BYTES else None
    for step in line:
        if file := step.body.artifacts.get(WHOLE_PATCH) or step.body.artifacts.get(PATCH):
            return file.read() if file.size() <= _PATCH_BYTES else None
    return None


def _seconds(bus: Bus, step: Task) -> float | None:
    """Return the time from a step's last claim to its answer, or until now."""
    if step.state is State.WORKING:
        return max(0, time.time() - step.claimed_at) if step.claimed_at else None
    commits, answers = {}, set()
    for event in bus.history.events(bus.tip(), step.id):
        if event.blob and event.blob not in answers:  # One that is brought back took no longer.
            commits[event.place] = event.commit
            answers.update([event.blob] * (event.place is Place.RESPONSE))
    if not (Place.PROCESSING in commits and Place.RESPONSE in commits):
        return None
    began, ended = (
        bus.repository.commit(commits[at]).time for at in (Place.PROCESSING, Place.RESPONSE)
    )
    return max(0, ended - began)


def _is_discarded(bus: Bus, draft: Draft, step: Task) -> bool:
    found = code_review.entry_of(bus, find(bus, draft, step.id))
    return bool(found and found[1].discarded)


def _is_merged(bus: Bus, step: Record) -> bool:
    found = code_review.entry_of(bus, step)
    return bool(found and is_merged(*found))


def _label(first: Task) -> str:
    return one_line(first.name or first.recipient_id or short_id(first.id), 60)
