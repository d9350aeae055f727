"""Decide whether a queued task may start, and if not, why.

To add a reason for waiting, add its class and its rule here, and its words in `wait_messages`.
"""

import json
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from a2a_tui import __version__
from a2a_tui.agents.handler_workspace import own_steps
from a2a_tui.agents.manifests import served_manifests
from a2a_tui.agents.rest_notices import Resting, resting_agents
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import assignee, decisions_on, lost_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import may_be_given, sealing_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.attempt import Attempt
from a2a_tui.protocol.conversation import DELEGATION, is_steer
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.manifest import Manifest, takes
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.overlap import scope_of
from a2a_tui.protocol.request import PRIORITIES, RequestHeader
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.protocol.task import State
from a2a_tui.tasks.attempts import attempt_of
from a2a_tui.tasks.dependencies import Outcome, all_before, input_ids, outcome_of
from a2a_tui.tasks.fair_order import Candidate, in_fair_order
from a2a_tui.tasks.open_task_cache import OpenTaskCache, Worked
from a2a_tui.tasks.outcome_cache import OutcomeCache
from a2a_tui.tasks.overlap import (
    PathIndex,
    Work,
    code_bases,
    overlap_decision,
    overlaps,
    reads_alike,
    unmerged_work,
)
from a2a_tui.tasks.pass_on import owed_to
from a2a_tui.trust.policy import Trust
from a2a_tui.trust.removed_partners import removal_of_sender


@dataclass(frozen=True)
class Ready:
    agents: Sequence[str]
    """Those here that may take it now. With none, it is for a partner's agent."""
    elsewhere: Sequence[str] = field(default=(), compare=False)
    """The partners' agents that match it."""


@dataclass(frozen=True)
class Blocked:
    """A reason why a task does not start. Its fields must be fit for JSON."""


@dataclass(frozen=True)
class Invalid(Blocked):
    problem: str


@dataclass(frozen=True)
class InConflict(Blocked):
    """Its id is also running or answered, or another request contests it."""


@dataclass(frozen=True)
class SenderRemoved(Blocked):
    partner: str
    by: str


@dataclass(frozen=True)
class OwnRemoval(Blocked):
    """This clone follows its own removal from the bus, so its agents take nothing."""

    by: str


@dataclass(frozen=True)
class WaitsForTasks(Blocked):
    unfinished: Sequence[str]


@dataclass(frozen=True)
class DependencyFailed(Blocked):
    unfinished: Sequence[str]
    failed: Mapping[str, str]
    """Those that will not complete unless someone acts, each with its state."""


@dataclass(frozen=True)
class OwnParent(Blocked):
    pass


@dataclass(frozen=True)
class ParentUnanswered(Blocked):
    parent_id: str
    checked: Sequence[str]


@dataclass(frozen=True)
class ParentCalledOff(Blocked):
    """It was queued behind its parent, which was then canceled or rejected."""

    parent_id: str
    state: str


@dataclass(frozen=True)
class ParentAnsweredByRemoved(Blocked):
    parent_id: str
    partner: str


@dataclass(frozen=True)
class WaitsForStop(Blocked):
    """It is a steer, and the run that it redirects has not ended yet."""

    running_id: str


@dataclass(frozen=True)
class NoAgent(Blocked):
    method: str
    recipient: str | None
    similar_name: str | None
    retired_with: str | None = None
    """The partner whose removal retired the recipient."""


@dataclass(frozen=True)
class NeedsApproval(Blocked):
    agent: str
    why: str


@dataclass(frozen=True)
class WaitsUnapproved(NeedsApproval, WaitsForTasks):
    """It waits for other tasks, and can be approved meanwhile."""


@dataclass(frozen=True)
class Overlaps(Blocked):
    others: Sequence[str]


@dataclass(frozen=True)
class AgentPaused(Blocked):
    pass


@dataclass(frozen=True)
class AgentResting(Blocked):
    agent: str
    until: float
    where: str | None
    """Whose machine it rests on. None for this one."""


@dataclass(frozen=True)
class GivenBackTooOften(Blocked):
    agent: str
    where: str | None


@dataclass(frozen=True)
class NoSandbox(Blocked):
    """Its agent is to run in a sandbox, and this machine cannot enforce that."""

    agent: str
    problem: str


@dataclass(frozen=True)
class NotSealed(Blocked):
    """It came in the clear, and its agent takes only sealed tasks."""

    agent: str


@dataclass(frozen=True)
class CannotOpen(Blocked):
    """Its agent is served here, but this clone lacks a key to open it or to seal its answer."""

    agent: str
    why: str


@dataclass(frozen=True)
class NeedsLeave(Blocked):
    """Its agent would be given sealed tasks, and no reader of those has sealed this one."""

    sealed: Sequence[str]


@dataclass(frozen=True)
class WaitsForCopies(Blocked):
    """It has leave to be given sealed tasks, and no reader's clone has copied them yet."""

    sealed: Sequence[str]


Readiness = Ready | Blocked
REASONS = {kind.__name__: kind for kind in (*Blocked.__subclasses__(), WaitsUnapproved)}
_KINDS: dict[str, Callable[..., Readiness]] = {**REASONS, "Ready": Ready}
_FEW = 10
"""So many dependencies are quicker to read again than to keep track of."""


class Rules:
    """The rules that need only one task and its relatives, on one view of the bus."""

    def __init__(
        self,
        bus: BusReader,
        draft: Draft,
        agents: Mapping[str, AgentConfig],
        earlier: OutcomeCache | None = None,
    ) -> None:
        self._earlier, self._removals = earlier, bus.removals()
        self._bus, self._draft, self._agents = bus, draft, agents
        self._outcome = cache(partial(outcome_of, bus, draft))
        self._trust = {name: Trust(bus, draft, name, agent) for name, agent in agents.items()}

    def judge(self, record: Record) -> Readiness:
        if (request := record.body.request) is None:
            return Invalid(record.problem or "the request is invalid")
        if is_in_conflict(self._bus, self._draft, record):
            return InConflict()
        followed, keyring = self._removals.followed, self._removals.keyring
        if removal := removal_of_sender(self._bus, self._draft, record, followed, keyring):
            return SenderRemoved(removal.partner, removal.by)
        if isinstance(blocked := self._dependency_rule(record, request), WaitsForTasks):
            return self._advance_approval_rule(record, request, blocked) or blocked
        if blocked:
            return blocked
        if not record.inbox and (owed := owed_to(self._bus, self._draft, record)):
            return WaitsForCopies([each.id for each in owed])
        if not record.inbox:
            return Ready(())  # For the inbox, where it is judged anew.
        return self._parent_rule(record, request) or self._agent_rule(record, request)

    def _dependency_rule(self, record: Record, request: RequestHeader) -> Blocked | None:
        if len(request.after) > limits.BATCH_TASKS:
            return Invalid(f"it comes after more than {limits.BATCH_TASKS:,} tasks")
        waived = (
            {d.without for d in decisions_on(self._draft, record.id)} if request.after else set()
        )
        outcomes = self._outcomes([id for id in request.after if id not in waived])
        unfinished = [outcome for outcome in outcomes if outcome.state is not State.COMPLETED]
        failed = {each.id: str(each.state or "unknown") for each in unfinished if each.has_failed}
        ids = [outcome.id for outcome in unfinished]
        return DependencyFailed(ids, failed) if failed else WaitsForTasks(ids) if ids else None

    def _advance_approval_rule(
        self, record: Record, request: RequestHeader, waits: WaitsForTasks
    ) -> WaitsUnapproved | None:
        asked = self._asked(self._takers(record, request)) if self._agents else []
        doubts = [self._trust[name].why_approval_will_be_needed(record) for name in asked]
        # An approval is bound to the parent's answer, so that must be there.
        if doubts and all(doubts) and not self._parent_rule(record, request):
            return WaitsUnapproved(waits.unfinished, asked[0], doubts[0] or "")
        return None

    def _asked(self, takers: Sequence[str]) -> list[str]:
        """Return the agents here whose trust counts. Whom they trusted in the past is not known."""
        return [name for name in takers if name in self._agents and self._bus.as_of is None]

    def _outcomes(self, ids: Sequence[str]) -> Iterator[Outcome]:
        """Yield how far each of these tasks has got. Their records may be left out."""
        return map(self._remembered if len(ids) > _FEW else self._outcome, ids)

    @cached_property
    def _remembered(self) -> Callable[[str], Outcome]:
        return self._earlier.reader(self._bus, self._draft) if self._earlier else self._outcome

    def _parent_rule(self, record: Record, request: RequestHeader) -> Blocked | None:
        bus, draft, parent_id = self._bus, self._draft, request.parent_id
        decisions = decisions_on(draft, record.id) if parent_id else []
        if not parent_id or any(d.action == RUN_ANYWAY and not d.without for d in decisions):
            return None
        if parent_id == record.id:
            return OwnParent()
        if is_steer(record.id, parent_id) and (earlier := ancestors(bus, draft, record)):
            # Steered twice, its parent has ended unrun while the first run may still be at work.
            steps = own_steps(record, earlier)[:-1]
            return next((WaitsForStop(step.id) for step in steps if not step.responses), None)
        if not ((parent := locate(bus, draft, parent_id)) and parent.responses):
            return parent_unanswered(draft, parent_id)
        if parent.removed_answerer:
            return ParentAnsweredByRemoved(parent_id, parent.removed_answerer)
        state = parent.response.state if parent.response else None
        if state in (State.CANCELED, State.REJECTED):
            events = bus.history.events(draft.tip, record.id)
            sent_in = next((e.commit for e in events if e.place is Place.INBOX and e.blob), None)
            then = locate(bus, bus.snapshot(sent_in), parent_id) if sent_in else parent
            return None if then and then.responses else ParentCalledOff(parent_id, str(state))
        return None

    def missing_agent(self, record: Record, request: RequestHeader) -> NoAgent | None:
        """Return why no agent would take the task, whatever else it waits for."""
        return None if self._takers(record, request) else self._no_agent(record, request)

    def _no_agent(self, record: Record, request: RequestHeader) -> NoAgent:
        recipient = assignee(self._draft, record.id) or request.recipient_id
        names = [*self._agents, *self._published]
        similar = get_close_matches(recipient[:60], names, 1) if recipient else []
        gone = (r.partner for r in self._removals.standing if recipient in r.agents)
        return NoAgent(request.method, recipient, next(iter(similar), None), next(gone, None))

    def _agent_rule(self, record: Record, request: RequestHeader) -> Readiness:
        takers = self._takers(record, request)
        if not takers:
            return self._no_agent(record, request)
        if not (willing := [n for n in takers if record.is_sealed or not self._is_sealed_only(n)]):
            return NotSealed(takers[0])
        asked = self._asked(takers := willing)
        outcomes = map(self._outcome, input_ids(self._bus, self._draft, record))
        after = {o.id: (o.attempt, o.last) for o in outcomes if o.attempt and o.last}
        if closed := self._seal_rule(record, request, after, asked):
            return closed
        doubts = {name: self._trust[name].why_approval_is_needed(record, after) for name in asked}
        if doubts and all(doubts.values()):
            return NeedsApproval(asked[0], doubts[asked[0]] or "")
        if all(name in self._agents and self._agents[name].paused for name in takers):
            return AgentPaused()
        if asked and (own := self._removals.of(self._bus.me)):
            return OwnRemoval(own.by)
        here = [n for n, doubt in doubts.items() if not (doubt or self._agents[n].paused)]
        return Ready(here, [name for name in takers if name not in self._agents])

    def _is_sealed_only(self, name: str) -> bool:
        agent = self._agents.get(name)
        return agent.sealed_only if agent else self._published[name].is_sealed_only

    def _seal_rule(
        self,
        record: Record,
        request: RequestHeader,
        after: Mapping[str, tuple[Record, Record]],
        asked: Sequence[str],
    ) -> Blocked | None:
        """Check the task and those that it cannot do without. A subtask needs no parent."""
        needed = [each for task_id in request.after for each in after.get(task_id, ())]
        for child, parent in pairwise([record, *ancestors(self._bus, self._draft, record)]):
            if child.request and child.request.relation == DELEGATION:
                break
            if parent.is_sealed:
                needed.append(parent)
                break
        if hidden := [each.id for each in needed if not may_be_given(record, each)]:
            return NeedsLeave(list(dict.fromkeys(hidden)))
        if record.is_sealed and not asked and (agent := assignee(self._draft, record.id)):
            servers = self._bus.trust()[1].of(self._draft.layout.manifest(agent))
            if servers.isdisjoint(record.readers):
                return CannotOpen(agent, "nobody who serves it is among the task's readers")
        if not (asked and record.is_sealed):
            return None
        for each in (record, *needed):
            if why := each.body.why_closed:
                return CannotOpen(asked[0], why if each is record else f"it needs {each.id}: {why}")
        try:
            sealing = sealing_of(self._draft)
            sealing.require_keys(sealing.without_removed(record.readers))
        except NoKey as missing:
            return CannotOpen(asked[0], f"its answer could not be sealed: {missing}")
        return None

    def work(self, record: Record) -> Work | None:
        """Return what the task would touch. None if it is invalid or answered."""
        if not (request := record.body.request) or record.responses:
            return None
        if not (record.inbox or record.processing):
            return None  # While it waits for others, it is in nobody's way.
        before = all_before(self._bus, self._draft, record) if scope_of(request) else ()
        takers = self._takers(record, request)
        extras = (
            self._published[name].model_extra or {} for name in takers if name in self._published
        )
        return Work(
            turn=() if record.processing else (jsonfile.seconds(request.timestamp),),
            id=record.id,
            what=f"the {'running' if record.processing else 'queued'} task {record.id}",
            text=request_text(request.params)[:500],
            paths=scope_of(request),
            repositories=[name for e in extras if isinstance(name := e.get("repository"), str)],
            family=[*(each.id for each in ancestors(self._bus, self._draft, record)), *before],
            coders=[name for name in takers if name in self._agents and self._agents[name].repo],
            batch=request.batch,
            readers=record.readers,
            attempt=attempt_of(self._bus, self._draft, record),
        )

    def related(self, record: Record) -> list[str]:
        """Return the ids of all tasks that a rule may read for this one."""
        found: set[str] = set()
        waiting: list[Record | None] = [record]
        while waiting and len(found) <= 2 * limits.CHAIN_DEPTH:
            if (each := waiting.pop()) and (request := each.request):
                for other in {request.parent_id, request.origin_part("source_id")} - found:
                    found.update([other] if other else [])
                    waiting.append(locate(self._bus, self._draft, other) if other else None)
        after = input_ids(self._bus, self._draft, record)
        return sorted(found.union(*(outcome.read for outcome in self._outcomes(after))))

    def senders_over_cap(self) -> list[tuple[str, list[str]]]:
        return [(name, trust.senders_over_cap()) for name, trust in self._trust.items()]

    def _takers(self, record: Record, request: RequestHeader) -> list[str]:
        """Return the agents that match. Of one that runs here, its settings say what it serves."""
        assigned = assignee(self._draft, record.id)
        served: dict[str, AgentConfig | Manifest] = {**self._agents}
        served |= {name: m for name, m in self._published.items() if name not in served}
        return [
            name for name, a in served.items() if takes(name, a.capabilities, request, assigned)
        ]

    @cached_property
    def _published(self) -> dict[str, Manifest]:
        return served_manifests(self._bus, self._draft)


class _Facts(NamedTuple):
    readiness: Readiness | None
    """Before overlap is looked at. None for a task that has left the inbox."""
    work: Work | None
    minds_overlap: bool
    is_waiting: bool
    """Whether it has a request outside the inbox, among those that wait for others."""
    rank: int
    sender: str


@dataclass
class _Memory:
    """What is known of a bus's queue from earlier looks."""

    facts: OpenTaskCache[_Facts]
    outcomes: OutcomeCache = field(default_factory=OutcomeCache)
    removed: str = ""
    """The stamp of the removals under which the outcomes were read."""
    indexes: dict[object, tuple[list[Work], PathIndex]] = field(default_factory=dict)
    overlaps: tuple[list[PathIndex], dict[str, tuple[str, ...]]] = ([], {})


_memories: WeakKeyDictionary[Bus, _Memory] = WeakKeyDictionary()


class Inbox:
    """The readiness of all queued tasks. Each is worked out again only after it has changed."""

    def __init__(self, bus: Bus, draft: Draft) -> None:
        self._bus, self._draft = bus, draft
        self._agents = agents = bus.config().agents
        if (memory := _memories.get(bus)) is None:
            path = bus.clone.state / "readiness.json"
            kept = OpenTaskCache(bus.clone, path, _dumped, _loaded, _is_dormant)
            memory = _memories[bus] = _Memory(kept)
        self._memory = memory
        if (removed := bus.removals().stamp) != memory.removed:
            memory.outcomes, memory.removed = OutcomeCache(), removed

        def work_out(view: Draft) -> Callable[[Record], Worked[_Facts]]:
            rules = Rules(bus, view, agents, memory.outcomes)
            return lambda record: Worked(_facts(rules, record), rules.related(record))

        known = memory.facts.at(draft, _settings(bus, draft, agents), work_out)
        self._facts, self._active = known.all, known.active

    def of(self, task_id: str) -> Readiness | None:
        """Return a task's readiness, or None if it is not in the inbox."""
        found = facts.readiness if (facts := self._facts.get(task_id)) else None
        others = self.in_the_way_of(task_id) if isinstance(found, (Ready, AgentPaused)) else ()
        if others:
            return Overlaps(others)
        if isinstance(found, Ready):
            found = _unless_unconfined(found, self._unenforceable)
        return _unless_resting(task_id, found, self._resting) if isinstance(found, Ready) else found

    def blocked(self) -> Iterator[tuple[str, Blocked]]:
        for task_id in self._facts:
            if isinstance(found := self.of(task_id), Blocked):
                yield task_id, found

    def ready_for(self, agents: Container[str]) -> Iterator[tuple[str, Ready]]:
        """Yield the tasks that these agents may take, in the order in which they are to start."""
        mine = [
            Candidate(facts.rank, facts.work.turn, task_id, facts.sender)
            for task_id, facts in self._active.items()
            if isinstance(facts.readiness, Ready) and facts.work
            if any(name in agents for name in facts.readiness.agents)
        ]
        for task_id in in_fair_order(self._bus, self._draft, mine):
            if isinstance(found := self.of(task_id), Ready):
                yield task_id, found

    def done_waiting(self) -> list[str]:
        """Return the waiting tasks that may go into the inbox, or whose id is now in use there."""
        return [
            task_id
            for task_id, facts in self._active.items()
            if facts.is_waiting
            and not isinstance(
                facts.readiness, (WaitsForTasks, DependencyFailed, Invalid, SenderRemoved)
            )
        ]

    def overlapping(self) -> dict[str, Sequence[str]]:
        """Return what is in the way of each task that waits for other work."""
        found = ((task_id, self.of(task_id)) for task_id in self._active)
        return {id: why.others for id, why in found if isinstance(why, Overlaps)}

    def in_the_way_of(self, task_id: str) -> tuple[str, ...]:
        """Return the other work for which a task must wait."""
        if not ((facts := self._facts.get(task_id)) and facts.minds_overlap and facts.work):
            return ()
        indexes, known = self._overlaps
        if task_id not in known:
            own = code_bases(self._agents, facts.work.coders)
            known[task_id] = overlaps(facts.work, (indexes[key] for key in (None, *sorted(own))))
        return known[task_id]

    def reads_like(self, task_id: str) -> list[Work]:
        """Return other work on the same code that is worded much like this task."""
        work = facts.work if (facts := self._facts.get(task_id)) else None
        if not (work and (work.paths or work.repositories)):
            return []
        others = [facts.work for facts in self._active.values() if facts.work]
        for base in code_bases(self._agents, work.coders):
            others += self._unmerged(base, [work])
        return reads_alike(work, others)

    def _unmerged(self, base: tuple[str, str], tasks: Sequence[Work]) -> list[Work]:
        """Return a repository's open work. Its attempts are looked up only if a task is one."""
        bus, draft, found = self._bus, self._draft, unmerged_work(*base)
        if not any(task.attempt for task in tasks):
            return found
        records = (locate(bus, draft, work.id) if work.id else None for work in found)
        return [
            work._replace(attempt=attempt_of(bus, draft, record))
            for work, record in zip(found, records, strict=True)
        ]

    @cached_property
    def _unenforceable(self) -> dict[str, str]:
        return _unenforceable(self._bus, self._agents)

    @cached_property
    def _resting(self) -> dict[str, Resting]:
        return resting_agents(self._bus, self._draft)

    @cached_property
    def _overlaps(self) -> tuple[dict[object, PathIndex], dict[str, tuple[str, ...]]]:
        """The indexes of all work, and what was found in them since they last changed."""
        memory = self._memory
        scoped = [facts for facts in self._active.values() if facts.work and facts.work.paths]
        works: dict[object, list[Work]] = {None: [facts.work for facts in scoped if facts.work]}
        coders = {name for f in scoped if f.minds_overlap and f.work for name in f.work.coders}
        works |= {b: self._unmerged(b, works[None]) for b in code_bases(self._agents, coders)}
        kept = memory.indexes
        memory.indexes = fresh = {
            key: kept[key] if key in kept and kept[key][0] == found else (found, PathIndex(found))
            for key, found in works.items()
        }
        indexes = {key: index for key, (_, index) in fresh.items()}
        if (known := memory.overlaps)[0] != list(indexes.values()):
            memory.overlaps = known = list(indexes.values()), {}
        return indexes, known[1]


def assess(bus: Bus, draft: Draft, record: Record, agent: str | None = None) -> Readiness:
    """Work out one queued task's readiness anew. This is the check before every claim.

    With `agent`, the question is whether that one may take it, even if it is paused or rests.
    """
    agents = bus.config().agents
    if agent is not None:
        agents = (
            {agent: agents[agent].model_copy(update={"paused": False})} if agent in agents else {}
        )
    found = Rules(bus, draft, agents).judge(record)
    is_scoped = record.body.request and scope_of(record.body.request)
    may_overlap = is_scoped and isinstance(found, (Ready, AgentPaused))
    if may_overlap and (others := Inbox(bus, draft).in_the_way_of(record.id)):
        return Overlaps(others)
    if isinstance(found, Ready):
        found = _unless_unconfined(found, _unenforceable(bus, {n: agents[n] for n in found.agents}))
    if isinstance(found, Ready) and agent is None:
        return _unless_resting(record.id, found, resting_agents(bus, draft))
    return found


def _unenforceable(bus: Bus, agents: Mapping[str, AgentConfig]) -> dict[str, str]:
    """Return the problem of each agent whose sandbox cannot be enforced here."""
    if not any(agent.sandbox for agent in agents.values()):
        return {}
    from a2a_tui.agents.sandbox_policy import unenforceable  # It is slow to load.

    return unenforceable(bus, agents)


def _unless_unconfined(ready: Ready, problems: Mapping[str, str]) -> Readiness:
    """Leave out the agents that lack their sandbox. That can be mended, so it is never cached."""
    able = [name for name in ready.agents if name not in problems]
    if able or ready.elsewhere or not ready.agents:
        return Ready(able, ready.elsewhere)
    return NoSandbox(ready.agents[0], problems[ready.agents[0]])


def _unless_resting(task_id: str, ready: Ready, resting: Mapping[str, Resting]) -> Readiness:
    """Leave out the agents that rest. A rest ends by the clock, so this is never cached."""
    if not resting:
        return ready
    takers = [*ready.agents, *ready.elsewhere]
    rests = {name: resting[name] for name in takers if name in resting}
    gave_up = [name for name, rest in rests.items() if task_id in rest.needs_person]
    ends = {name: r.until for name, r in rests.items() if r.until and name not in gave_up}
    free = [name for name in takers if name not in gave_up and name not in ends]
    if free or not takers:
        return Ready([name for name in ready.agents if name in free], ready.elsewhere)
    if ends:
        first = min(ends, key=ends.__getitem__)
        return AgentResting(first, ends[first], rests[first].where)
    return GivenBackTooOften(gave_up[0], rests[gave_up[0]].where)


def parent_unanswered(draft: Draft, parent_id: str) -> ParentUnanswered:
    layout = draft.layout
    places = layout.response(parent_id), f"{layout.envelope(parent_id)}/"
    return ParentUnanswered(parent_id, [*places, f"{layout.archive}/{parent_id}.json"])


def is_in_conflict(bus: BusReader, draft: Draft, record: Record) -> bool:
    return bool(
        record.processing
        or record.archive
        or record.responses
        or any(rival.note.kind == "request" for rival in rivals_of(draft, record.id))
        or displaced_answers(bus, draft, record)
    )


def displaced_answers(bus: BusReader, draft: Draft, record: Record) -> dict[str, str]:
    """Return answers that history has, other than the current one and those that were set aside."""
    answers = bus.history.answers(draft.tip, record.id)
    if answers:
        current = {file.blob.id for file in record.responses[:1]}
        settled = current | lost_blobs(draft, record.id)
        return {blob: commit for blob, commit in answers.items() if blob not in settled}
    return answers


def _facts(rules: Rules, record: Record) -> _Facts:
    work = rules.work(record)
    is_scoped = bool(record.inbox and work and work.paths)
    minds = is_scoped and overlap_decision(record.files, record.id) != RUN_ANYWAY
    found = rules.judge(record) if record.inbox or record.waiting else None
    request = record.request
    rank = PRIORITIES.index(request.priority) if request else 0
    sender = f"{request.sender_id}:{request.first_sender}" if request else ""
    return _Facts(found, work, minds, record.waiting is not None, rank, sender)


def _is_dormant(facts: _Facts) -> bool:
    """Whether it waits for other tasks outside the inbox, where it is in nobody's way."""
    return not facts.work and isinstance(facts.readiness, (WaitsForTasks, DependencyFailed))


def _settings(bus: BusReader, draft: Draft, agents: Mapping[str, AgentConfig]) -> str:
    """Return a digest of what readiness depends on outside the bus."""
    believed = ""
    if any(agent.daily_cap or not agent.trusts_anyone for agent in agents.values()):
        believed = bus.trust()[0].beliefs
    if removals := bus.removals():
        believed += f"{removals.stamp} {[decision.id for decision in removals.undecided]}"
    capped = Rules(bus, Draft(draft.tip), agents).senders_over_cap()
    local = json.dumps([bus.repository.is_shallow, capped, sorted(_KINDS), Work._fields])
    opens = sealing_of(draft).version
    return digest(__version__, bus.config().model_dump_json(), believed, local, opens)


def _dumped(facts: _Facts) -> list[Any]:
    found = facts.readiness
    return [found and [type(found).__name__, *astuple(found)], *facts[1:]]


def _loaded(row: list[Any]) -> _Facts:
    found, work, *rest = row
    readiness = _KINDS[found[0]](*found[1:]) if found else None
    if work:
        turn, *others, attempt = work
        work = Work(tuple(turn), *others)._replace(attempt=Attempt(*attempt) if attempt else None)
    return _Facts(readiness, work, *rest)
