"""Apply the rules of readiness to the whole queue, and remember what has not changed."""

import json
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple

from a2a_tui import __version__
from a2a_tui.agents.rest_notices import Resting, resting_agents
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import sealing_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig, Config
from a2a_tui.protocol.attempt import Attempt
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.overlap import scope_of
from a2a_tui.protocol.request import PRIORITIES
from a2a_tui.protocol.safe_names import digest
from a2a_tui.tasks.attempts import attempt_of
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
from a2a_tui.tasks.readiness import (
    REASONS,
    AgentPaused,
    Blocked,
    DependencyFailed,
    Invalid,
    Overlaps,
    Readiness,
    Ready,
    Rules,
    SenderRemoved,
    WaitsForTasks,
    unless_resting,
    unless_unconfined,
)

_KINDS: dict[str, Callable[..., Readiness]] = {**REASONS, "Ready": Ready}


class _Facts(NamedTuple):
    readiness: Readiness | None
    """Before overlap is looked at. None for a task that has left the inbox."""
    work: Work | None
    minds_overlap: bool
    is_waiting: bool
    """Whether it has a request outside the inbox, among those that wait for others."""
    rank: int
    sender: str
    takers: Sequence[str]


class Queued(NamedTuple):
    """A task that only waits for its turn."""

    id: str
    agents: Sequence[str]
    """Those that could take it, here or elsewhere."""
    turn: tuple[float, ...]
    """The rank of its priority, and when it was sent."""


@dataclass
class _Memory:
    """What is known of a bus's queue from earlier looks."""

    facts: OpenTaskCache[_Facts]
    outcomes: OutcomeCache = field(default_factory=OutcomeCache)
    removed: str = ""
    """The stamp of the removals under which the outcomes were read."""
    indexes: dict[object, tuple[list[Work], PathIndex]] = field(default_factory=dict)
    overlaps: tuple[list[PathIndex], dict[str, tuple[str, ...]]] = ([], {})


def _new_memory(bus: Bus) -> _Memory:
    path = bus.clone.state / "readiness.json"
    return _Memory(OpenTaskCache(bus.clone, path, _dumped, _loaded, _is_dormant))


class Inbox:
    """The readiness of all queued tasks. Each is worked out again only after it has changed."""

    def __init__(self, bus: Bus, draft: Draft) -> None:
        self._bus, self._draft = bus, draft
        config = bus.config()  # Once, or an answer could be kept under settings that came later.
        self._agents = agents = config.agents
        self._memory = memory = bus.cache(_Memory, lambda: _new_memory(bus))
        if (removed := bus.removals().stamp) != memory.removed:
            memory.outcomes, memory.removed = OutcomeCache(), removed

        def work_out(view: Draft) -> Callable[[Record], Worked[_Facts]]:
            rules = Rules(bus, view, agents, memory.outcomes)
            return lambda record: Worked(_facts(rules, record), rules.related(record))

        known = memory.facts.at(draft, _settings(bus, draft, config), work_out)
        self._facts, self._active = known.all, known.active

    def of(self, task_id: str) -> Readiness | None:
        """Return a task's readiness, or None if it is not in the inbox."""
        found = facts.readiness if (facts := self._facts.get(task_id)) else None
        others = self.in_the_way_of(task_id) if isinstance(found, (Ready, AgentPaused)) else ()
        if others:
            return Overlaps(others)
        if isinstance(found, Ready):
            found = unless_unconfined(found, self._unenforceable)
        return unless_resting(task_id, found, self._resting) if isinstance(found, Ready) else found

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

    def ready(self) -> Iterator[Queued]:
        for task_id, facts in self._active.items():
            found = self.of(task_id) if isinstance(facts.readiness, Ready) else None
            if isinstance(found, Ready) and facts.work and (found.agents or found.elsewhere):
                agents = *found.agents, *found.elsewhere
                yield Queued(task_id, agents, (facts.rank, *facts.work.turn))

    def waiting_by_agent(self) -> dict[str, list[str]]:
        """Return the queued tasks that each agent matches, whether or not they may start."""
        found: dict[str, list[str]] = {}
        for task_id, facts in self._facts.items():
            for name in facts.takers:
                found.setdefault(name, []).append(task_id)
        return found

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
        found = unless_unconfined(found, _unenforceable(bus, {n: agents[n] for n in found.agents}))
    if isinstance(found, Ready) and agent is None:
        return unless_resting(record.id, found, resting_agents(bus, draft))
    return found


def _unenforceable(bus: Bus, agents: Mapping[str, AgentConfig]) -> dict[str, str]:
    """Return the problem of each agent whose sandbox cannot be enforced here."""
    if not any(agent.sandbox for agent in agents.values()):
        return {}
    from a2a_tui.agents.sandbox_policy import unenforceable  # It is slow to load.

    return unenforceable(bus, agents)


def _facts(rules: Rules, record: Record) -> _Facts:
    work = rules.work(record)
    is_scoped = bool(record.inbox and work and work.paths)
    minds = is_scoped and overlap_decision(record.files, record.id) != RUN_ANYWAY
    found = rules.judge(record) if record.inbox or record.waiting else None
    request = record.request
    rank = PRIORITIES.index(request.priority) if request else 0
    sender = f"{request.sender_id}:{request.first_sender}" if request else ""
    return _Facts(
        found, work, minds, record.waiting is not None, rank, sender, rules.takers(record)
    )


def _is_dormant(facts: _Facts) -> bool:
    """Whether it waits for other tasks outside the inbox, where it is in nobody's way."""
    return not facts.work and isinstance(facts.readiness, (WaitsForTasks, DependencyFailed))


def _settings(bus: BusReader, draft: Draft, config: Config) -> str:
    """Return a digest of what readiness depends on outside the bus."""
    agents, believed = config.agents, ""
    if any(agent.daily_cap or not agent.trusts_anyone for agent in agents.values()):
        believed = bus.trust()[0].beliefs
    if removals := bus.removals():
        believed += f"{removals.stamp} {[decision.id for decision in removals.undecided]}"
    capped = Rules(bus, Draft(draft.tip), agents).senders_over_cap()
    shape = Work._fields, _Facts._fields
    local = json.dumps([bus.repository.is_shallow, capped, sorted(_KINDS), shape])
    opens = sealing_of(draft).version
    return digest(__version__, config.model_dump_json(), believed, local, opens)


def _dumped(facts: _Facts) -> list[Any]:
    found = facts.readiness
    return [found and [type(found).__name__, *vars(found).values()], *facts[1:]]


def _loaded(row: list[Any]) -> _Facts:
    found, work, *rest = row
    readiness = _KINDS[found[0]](*found[1:]) if found else None
    if work:
        turn, *others, attempt = work
        work = Work(tuple(turn), *others)._replace(attempt=Attempt(*attempt) if attempt else None)
    return _Facts(readiness, work, *rest)
