"""Decide whether a queued task may start, and if not, why.

To add a reason for waiting, add its class and its rule here, and its words in `wait_messages`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from difflib import get_close_matches
from functools import cache, cached_property, partial
from itertools import pairwise

from a2a_tui.agents.handler_workspace import own_steps
from a2a_tui.agents.manifests import served_manifests
from a2a_tui.agents.rest_notices import Resting
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import assignee, decisions_on, lost_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import may_be_given, sealing_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.conversation import DELEGATION, is_steer
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.manifest import Manifest, takes
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.overlap import scope_of
from a2a_tui.protocol.request import RequestHeader
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.protocol.task import State
from a2a_tui.tasks.attempts import attempt_of
from a2a_tui.tasks.dependencies import Outcome, all_before, input_ids, outcome_of
from a2a_tui.tasks.outcome_cache import OutcomeCache
from a2a_tui.tasks.overlap import (
    Work,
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
class NeedsPermission(Blocked):
    """Its agent would be given sealed tasks, and no reader of those has sealed this one."""

    sealed: Sequence[str]


@dataclass(frozen=True)
class WaitsForCopies(Blocked):
    """It has permission to be given sealed tasks, and no reader's clone has copied them yet."""

    sealed: Sequence[str]


Readiness = Ready | Blocked
REASONS = {kind.__name__: kind for kind in (*Blocked.__subclasses__(), WaitsUnapproved)}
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

    def takers(self, record: Record) -> list[str]:
        """Return the agents that match a queued task, whatever else it waits for."""
        request = record.request if record.state is State.SUBMITTED else None
        return self._takers(record, request) if request else []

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
        if asked and self._removals and (own := self._removals.of(self._bus.me)):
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
            return NeedsPermission(list(dict.fromkeys(hidden)))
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


def unless_unconfined(ready: Ready, problems: Mapping[str, str]) -> Readiness:
    """Leave out the agents that lack their sandbox. That can be mended, so it is never cached."""
    able = [name for name in ready.agents if name not in problems]
    if able or ready.elsewhere or not ready.agents:
        return Ready(able, ready.elsewhere)
    return NoSandbox(ready.agents[0], problems[ready.agents[0]])


def unless_resting(task_id: str, ready: Ready, resting: Mapping[str, Resting]) -> Readiness:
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
