"""What each agent of the bus is doing, and has done."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from a2a_tui.agents.describe_reach import describe_reach, sandbox_name
from a2a_tui.agents.manifests import AgentInfo, agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record, queued
from a2a_tui.local.spending import Day
from a2a_tui.protocol.task import Queue, State, Task, usage_of
from a2a_tui.protocol.usage import Usage, dollars
from a2a_tui.queries.presence import with_presence
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.text import counted

HOURS = 12
_RECENT = 20


@dataclass(frozen=True)
class Spend:
    """What an agent has cost."""

    in_all: Usage | None
    """By its answers on the bus."""
    today: Day
    """By this machine's own record."""
    budget: float | None

    @property
    def today_in_words(self) -> str:
        """Such as "$1.20 of $5.00". Empty if nothing is known and there is no budget."""
        day = self.today
        if self.budget is None:
            return day.usage.brief if day.usage else ""
        unpriced = f"; {counted(day.runs_without_cost, 'run')} reported no cost"
        spent = f"{dollars(day.cost_usd)} of {dollars(self.budget)}"
        return spent + unpriced * bool(day.runs_without_cost)


@dataclass(frozen=True)
class Activity:
    agent: AgentInfo
    working: Sequence[Task]
    completed: int
    failed: int
    """Failed or rejected. A cancel says nothing about the agent, and counts as neither."""
    recent: Sequence[Task]
    last_active: float
    hourly: Sequence[int]
    """Answered tasks by the hour in which they were sent, ending with the last 60 minutes."""
    spend: Spend
    sandbox: str | None = None
    """The name of its mechanism."""
    reach: str = ""
    """In words, for an agent that starts processes here."""

    @property
    def waiting(self) -> int:
        return self.agent.presence.waiting


def agent_activity(bus: Bus) -> list[Activity]:
    """Return each agent's activity, in one pass over all tasks.

    A name that has a claim and no manifest is included.
    """
    draft = bus.pending().draft
    agents = {agent.id: agent for agent in with_presence(bus, draft, agents_in(bus, draft))}
    working = _working(draft)
    for name in working.keys() - agents.keys():
        agents[name] = AgentInfo(name, "", (), "It has no manifest.", local=False, kind=None)
    answered: dict[str, list[Task]] = defaultdict(list)
    for task in bus.catalog.tasks(draft.tip).values():
        if task.processed_by in agents and task.queue is Queue.OUTBOX:
            answered[task.processed_by].append(task)
    return [
        _activity(bus, agent, working.get(name, []), answered[name])
        for name, agent in sorted(agents.items(), key=lambda item: (not item[1].local, item[0]))
    ]


def spend_of(bus: Bus, agent: AgentInfo, in_all: Usage | None) -> Spend:
    settings = bus.config().agents.get(agent.id) if agent.local and not bus.as_of else None
    if settings is None:
        return Spend(in_all, Day(""), None)
    return Spend(in_all, bus.spending.today(agent.id), settings.daily_budget)


def _working(draft: Draft) -> dict[str, list[Task]]:
    working: dict[str, list[Task]] = defaultdict(list)
    for record in (Record(draft, task_id) for task_id in queued(draft, draft.layout.processing)):
        if record.state is State.WORKING and record.claim:
            working[record.claim.agent].append(record.summary())
    return working


def _activity(bus: Bus, agent: AgentInfo, working: list[Task], answered: list[Task]) -> Activity:
    recent = nlargest(_RECENT, answered, key=lambda task: task.sent_at)
    moments = [task.claimed_at for task in working]
    moments += [step.time for task in recent[:3] for step in timeline(bus, task.id)[-1:]]
    settings = bus.config().agents.get(agent.id) if agent.runs_here else None
    return Activity(
        agent=agent,
        working=sorted(working, key=lambda task: (task.claimed_at, task.id)),
        completed=sum(task.state is State.COMPLETED and not task.check_failed for task in answered),
        failed=sum(
            task.state in (State.FAILED, State.REJECTED) or task.check_failed for task in answered
        ),
        recent=recent,
        last_active=max(moments, default=0.0),
        hourly=_hourly(task.sent_at for task in answered),
        spend=spend_of(bus, agent, usage_of(answered)),
        sandbox=sandbox_name(bus, settings),
        reach=describe_reach(settings) if settings else "",
    )


def _hourly(moments: Iterable[float]) -> list[int]:
    counts, now = [0] * HOURS, time.time()
    for moment in moments:
        if (hours_ago := max(0, int((now - moment) // 3600))) < HOURS:
            counts[-1 - hours_ago] += 1
    return counts
