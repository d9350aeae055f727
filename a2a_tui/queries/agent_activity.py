"""What each agent of the bus is doing, and has done."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from a2a_tui.agents.describe_reach import describe_reach, sandbox_name
from a2a_tui.agents.manifests import AgentInfo, agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import open_records
from a2a_tui.local.spending import Day
from a2a_tui.protocol.manifest import takes
from a2a_tui.protocol.task import Queue, State, Task, usage_of
from a2a_tui.protocol.usage import Usage, dollars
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
    waiting: int
    """Queued tasks that it matches. One that several agents match counts for each."""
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


def agent_activity(bus: Bus) -> list[Activity]:
    """Return each agent's activity, in one pass over all tasks.

    A name that has a claim and no manifest is included.
    """
    draft = bus.pending().draft
    agents = {agent.id: agent for agent in agents_in(bus, draft)}
    working, waiting = _open_work(draft, list(agents.values()))
    for name in working.keys() - agents.keys():
        agents[name] = AgentInfo(name, "", (), "It has no manifest.", local=False, kind=None)
    answered: dict[str, list[Task]] = defaultdict(list)
    for task in bus.catalog.tasks(draft.tip).values():
        if task.processed_by in agents and task.queue is Queue.OUTBOX:
            answered[task.processed_by].append(task)
    return [
        _activity(bus, agent, working.get(name, []), waiting.get(name, 0), answered[name])
        for name, agent in sorted(agents.items(), key=lambda item: (not item[1].local, item[0]))
    ]


def spend_of(bus: Bus, agent: AgentInfo, in_all: Usage | None) -> Spend:
    settings = bus.config().agents.get(agent.id) if agent.local and not bus.as_of else None
    if settings is None:
        return Spend(in_all, Day(""), None)
    return Spend(in_all, bus.spending.today(agent.id), settings.daily_budget)


def _open_work(
    draft: Draft, agents: list[AgentInfo]
) -> tuple[dict[str, list[Task]], dict[str, int]]:
    working: dict[str, list[Task]] = defaultdict(list)
    waiting: dict[str, int] = defaultdict(int)
    for record in open_records(draft):
        task = record.summary()
        if task.state is State.WORKING and record.claim:
            working[record.claim.agent].append(task)
        elif task.state is State.SUBMITTED and record.request:
            assigned = assignee(draft, record.id)
            for agent in agents:
                if takes(agent.id, list(agent.capabilities), record.request, assigned):
                    waiting[agent.id] += 1
    return working, waiting


def _activity(
    bus: Bus, agent: AgentInfo, working: list[Task], waiting: int, answered: list[Task]
) -> Activity:
    recent = nlargest(_RECENT, answered, key=lambda task: task.sent_at)
    moments = [task.claimed_at for task in working]
    moments += [step.time for task in recent[:3] for step in timeline(bus, task.id)[-1:]]
    settings = bus.config().agents.get(agent.id) if agent.runs_here else None
    return Activity(
        agent=agent,
        working=sorted(working, key=lambda task: (task.claimed_at, task.id)),
        waiting=waiting,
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
