"""Is anyone there? Who runs each agent, when they were last seen, and which tasks have stalled.

All of it is read from the commits that the bus has anyway.
"""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from statistics import median

from a2a_tui.agents.manifests import AgentInfo, Presence
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.history import DatedEvent, Move
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.request import PRIORITIES, RequestHeader
from a2a_tui.protocol.task import STALLED, Task
from a2a_tui.tasks.inbox import Inbox, Queued
from a2a_tui.tasks.readiness import Ready
from a2a_tui.text import listed, span_in_words
from a2a_tui.trust.last_commits import last_commits

LEAST_PATIENCE = 15 * 60
PATIENCE_WITHOUT_HISTORY = 60 * 60
TIMES_THE_USUAL = 5
_SAMPLE, _LEAST_SAMPLE = 20, 3


@dataclass(frozen=True)
class Stall:
    agents: Sequence[str]
    """All that could take the task."""
    since: float
    """When the task was queued, or its queue last moved."""
    usual: float | None
    """The seconds that a task usually waits for the slowest of those agents, if that is known."""
    is_here: bool
    """Whether one of them is set up on this machine."""

    @property
    def sentence(self) -> str:
        """It does not change as time passes, so that `wait` says it once."""
        since = f"{datetime.fromtimestamp(self.since):%Y-%m-%d %H:%M}"
        usual = "" if self.usual is None else f" The usual wait is {span_in_words(self.usual)}."
        advice = (
            "It runs only while the console or `a2a-tui work` is open here."
            if self.is_here
            else "Its worker may be off, or may await an approval; `a2a-tui agent list` says whom "
            "to ask."
        )
        return f"Stalled. It has waited for {listed(self.agents, 3)} since {since}.{usual} {advice}"


def stalled_tasks(bus: Bus, inbox: Inbox | None = None) -> dict[str, Stall]:
    """Return the tasks that could start, and have waited far longer than is usual, by id.

    That is five times the median wait of the agent's last 20 tasks and at least 15 minutes, or
    an hour for an agent with fewer than three. The clock starts again whenever the agent takes,
    renews or answers a task that may be ahead in the queue.
    """
    return _stalls(bus, list((inbox or Inbox(bus, Draft(bus.tip()))).ready()))


def stall_of(bus: Bus, record: Record, ready: Ready) -> dict[str, Stall]:
    """Return `stalled_tasks` for one task, without reading the rest of the queue."""
    agents, request = (*ready.agents, *ready.elsewhere), record.request
    return _stalls(bus, [Queued(record.id, agents, _turn(request))]) if agents and request else {}


def _turn(request: RequestHeader) -> tuple[float, float]:
    return PRIORITIES.index(request.priority), jsonfile.seconds(request.timestamp)


def _stalls(bus: Bus, queued: Sequence[Queued]) -> dict[str, Stall]:
    if bus.as_of or not queued:
        return {}
    past = _past(bus)
    changed, now = past.last_changes([task.id for task in queued]), time.time()
    overdue = [task for task in queued if now - changed.get(task.id, now) > LEAST_PATIENCE]
    if not overdue:
        return {}
    # What a partner has done since the last fetch cannot be seen from here.
    fetched = min(now, bus.link().synced_at or now) if bus.remote_url else now
    here, found = bus.config().agents, {}
    for task in overdue:
        agents = [past.agent(name) for name in task.agents]
        since = max(changed[task.id], *(agent.moved_towards(task) for agent in agents))
        slowest = max(agents, key=lambda agent: agent.patience)
        is_ours = all(agent.name in here and agent.servers <= {bus.me} for agent in agents)
        if (now if is_ours else fetched) - since > slowest.patience:
            is_here = any(name in here for name in task.agents)
            found[task.id] = Stall(task.agents, since, slowest.usual_wait, is_here)
    return found


def with_stall(task: Task, stalls: Mapping[str, Stall]) -> Task:
    """Return the task's row, marked if it has stalled. Its state stays `submitted`."""
    if task.problem or not (stall := stalls.get(task.id)):
        return task
    return replace(task, problem=stall.sentence, wait_label=STALLED, wait_reason=STALLED)


def with_presence(bus: Bus, draft: Draft, agents: Sequence[AgentInfo]) -> list[AgentInfo]:
    """Return the agents, each with who runs it, when they were last seen, and what waits."""
    inbox = Inbox(bus, draft)
    queues = inbox.waiting_by_agent()
    if bus.as_of:
        return [replace(a, presence=Presence(waiting=len(queues.get(a.id, ())))) for a in agents]
    past, found = _past(bus), []
    stalled = Counter(name for stall in stalled_tasks(bus, inbox).values() for name in stall.agents)
    for agent in agents:
        own, ids = past.agent(agent.id), queues.get(agent.id, [])
        owners = own.servers or {*own.answerers, *([bus.me] if agent.local else [])}
        owners = {name for name in owners if not bus.removals().of(name)}
        seen = [past.last_seen[name] for name in owners if name in past.last_seen]
        seen += [] if own.servers else [move.date.not_before for move in own.moves]
        last_seen = min(max(seen), time.time()) if seen else None
        since = min(past.last_changes(ids).values(), default=None)
        presence = Presence(tuple(sorted(owners)), last_seen, len(ids), since, stalled[agent.id])
        found.append(replace(agent, presence=presence))
    return found


def seen_in_words(presence: Presence) -> str:
    """Such as "3h ago". It is coarse, so that a quiet screen has little to repaint."""
    if presence.last_seen is None:
        return ""
    ago = time.time() - presence.last_seen
    return "just now" if ago < 120 else f"{span_in_words(ago)} ago"


def queue_in_words(presence: Presence) -> str:
    """Such as "3 for 2h, stalled". The time is that of the task which has waited longest."""
    waited = time.time() - (presence.waiting_since or math.inf)
    words = f"{presence.waiting:,}" + (f" for {span_in_words(waited)}" if waited >= 120 else "")
    some = "" if presence.stalled == presence.waiting else f"{presence.stalled:,} "
    return (words + f", {some}{STALLED}" * bool(presence.stalled)) if presence.waiting else ""


def presence_in_brief(agent: AgentInfo) -> str:
    """Return what a sender should know before choosing it, the worst news first."""
    presence, parts = agent.presence, []
    if presence.waiting:
        parts.append(f"{presence.waiting:,} waiting" + f", {STALLED}" * bool(presence.stalled))
    if not agent.local:
        seen = seen_in_words(presence)
        parts.append(f"{listed(presence.owners, 1)} seen {seen}".strip() if seen else "")
    return " · ".join(filter(None, parts))


class _AgentPast:
    """What an agent has lately done. If it has owners, only what they signed counts."""

    def __init__(self, bus: Bus, tip: Snapshot, name: str) -> None:
        self._bus, self._tip, self.name = bus, tip, name
        self._keyring, servers = bus.trust()
        self.servers = servers.of(tip.layout.manifest(name))

    @cached_property
    def moves(self) -> list[Move]:
        moves = self._bus.history.moves_of(self._tip, self.name, _SAMPLE)
        return [move for move in moves if not self.servers or self.signer(move) in self.servers]

    def signer(self, move: Move) -> str | None:
        return self._keyring.signer(move.commit).name

    @cached_property
    def answerers(self) -> set[str]:
        """Who signed its latest claims, which tells who runs an agent that anyone may serve."""
        return set(filter(None, (self.signer(m) for m in self.moves if m.place is Place.CLAIM)))

    @cached_property
    def usual_wait(self) -> float | None:
        answered = [move.task_id for move in self.moves if move.place is Place.RESPONSE]
        found = map(_wait_of, self._bus.history.dated_events(self._tip, answered).values())
        waits = [wait for wait in found if wait is not None]
        return median(waits) if len(waits) >= _LEAST_SAMPLE else None

    @property
    def patience(self) -> float:
        if self.usual_wait is None:
            return PATIENCE_WITHOUT_HISTORY
        return max(LEAST_PATIENCE, TIMES_THE_USUAL * self.usual_wait)

    def moved_towards(self, task: Queued) -> float:
        """Return when it was last at work on something that this task may have to wait behind."""
        return max((at for turn, at in self._turns if turn <= task.turn), default=0.0)

    @cached_property
    def _turns(self) -> list[tuple[tuple[float, float], float]]:
        """For each move: the place of its task in the queue, and until when it shows life."""
        turns = []
        for move in self.moves:
            record, at = Record(self._tip, move.task_id), float(move.date.not_before)
            turn = -math.inf, 0.0  # One that still runs takes a slot, wherever it stood.
            if record.claim:
                at += min(record.claim.lease_seconds or 0, 86400)
            elif request := record.request:
                turn = _turn(request)
            turns.append((turn, at))
        return turns


def _wait_of(events: Sequence[DatedEvent]) -> float | None:
    """Return how long a task lay in the inbox before it was first taken, if the clocks tell."""
    queued = next((e.date for e in events if e.place is Place.INBOX), None)
    taken = next((e.date for e in events if e.place in (Place.PROCESSING, Place.RESPONSE)), None)
    if not (queued and taken) or queued.is_in_future or taken.is_in_future:
        return None
    return max(0, taken.not_before - queued.not_before)


class _Past:
    """What history says at one commit. Each part is read when it is first needed."""

    def __init__(self, bus: Bus, tip: Snapshot, earlier: "_Past | None") -> None:
        self._bus, self._tip = bus, tip
        self._changed: dict[str, float | None] = earlier._unchanged_at(tip) if earlier else {}
        self._agents: dict[str, _AgentPast] = {}

    def _unchanged_at(self, tip: Snapshot) -> dict[str, float | None]:
        """Return the dates that still hold, so that a long queue is not read for each commit."""
        kept = self._changed.copy()
        for change in tip.trees.compare(self._tip.tree, tip.tree) if kept else ():
            if located := tip.layout.locate(change.path):
                kept.pop(located[1], None)
        return kept

    @cached_property
    def last_seen(self) -> dict[str, float]:
        """When each participant last signed a commit."""
        commits = last_commits(self._bus).items()
        dates = ((name, self._bus.history.date_of(self._tip, at)) for name, at in commits)
        return {name: date.not_before for name, date in dates if date}

    def last_changes(self, ids: Sequence[str]) -> dict[str, float]:
        """Return when each task was queued, given back or decided on. Not for unsent ones."""
        if new := [task_id for task_id in ids if task_id not in self._changed]:
            found = self._bus.history.dated_events(self._tip, new)
            self._changed |= {i: found[i][-1].date.not_before if i in found else None for i in new}
        return {task_id: at for task_id in ids if (at := self._changed[task_id]) is not None}

    def agent(self, name: str) -> _AgentPast:
        if name not in self._agents:
            self._agents[name] = _AgentPast(self._bus, self._tip, name)
        return self._agents[name]


@dataclass
class _Memory:
    past: tuple[str | None, _Past] | None = None


def _past(bus: Bus) -> _Past:
    memory, tip = bus.cache(_Memory), bus.tip()
    if (known := memory.past) is None or known[0] != tip.commit:
        memory.past = known = tip.commit, _Past(bus, tip, known[1] if known else None)
    return known[1]
