"""An agent on one line, and in full."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from a2a_tui.agents.describe_reach import UNAVAILABLE
from a2a_tui.agents.rest_notices import resting_until
from a2a_tui.protocol.task import Task
from a2a_tui.queries.agent_activity import HOURS, Activity
from a2a_tui.queries.live_progress import Progress
from a2a_tui.queries.presence import queue_in_words, seen_in_words
from a2a_tui.text import listed, one_line
from a2a_tui.tui.progress_feed import facts_of
from a2a_tui.tui.state_labels import age, sign_of

_BARS = "·▁▂▃▄▅▆▇█"
_ROOM_FOR_CAPABILITIES = 110
_SHORTEST_TITLE = 16
Cell = str | Text


class AgentRow(NamedTuple):
    """An agent's own row, or one beneath it for a task that it runs on this machine."""

    activity: Activity
    with_usage: bool
    """Whether the table has a column for usage."""
    task: Task | None = None
    progress: Progress | None = None

    @property
    def key(self) -> str:
        return self.activity.agent.id + (f"\0{self.task.id}" if self.task else "")


def agent_rows(activities: Sequence[Activity], progress: Mapping[str, Progress]) -> list[AgentRow]:
    rows, with_usage = [], has_usage(activities)
    for activity in activities:
        rows.append(AgentRow(activity, with_usage))
        here = (task for task in running(activity) if task.id in progress)
        rows += [AgentRow(activity, with_usage, task, progress[task.id]) for task in here]
    return rows


def has_usage(activities: Sequence[Activity]) -> bool:
    return any(activity.spend.in_all for activity in activities)


def sparkline(counts: Sequence[int]) -> str:
    most = max(*counts, 1)
    return "".join(_BARS[math.ceil(count / most * (len(_BARS) - 1))] for count in counts)


def running(activity: Activity) -> list[Task]:
    """Return the agent's claimed tasks, less those whose result is quarantined."""
    return [task for task in activity.working if not task.is_quarantined]


def header(width: int, with_usage: bool) -> Text:
    names = ("AGENT", "STATE", "CAPABILITIES", "TASK", "FOR", "QUEUE", "SEEN", "OK", "USED")
    return _columns((*names, f"  past {HOURS} h"), width, with_usage)


def draw_row(row: AgentRow, width: int) -> Text:
    if not (row.task and row.progress):
        return _draw_agent(row.activity, width, row.with_usage)
    title, facts = Text(row.task.title), facts_of(row.progress)
    title.truncate(max(_SHORTEST_TITLE, width // 4), overflow="ellipsis", pad=True)
    left = Text.assemble(("  └ ", "dim"), title, "  ", (row.progress.action, "cyan"))
    left.truncate(max(1, width - facts.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", facts)


def _draw_agent(activity: Activity, width: int, with_usage: bool) -> Text:
    agent, now = activity.agent, time.time()
    first = next(iter(running(activity) or activity.working), None)
    cells = (
        Text(one_line(agent.id, 60), "bold" if agent.local else ""),
        _state(activity),
        Text(one_line(", ".join(agent.capabilities[:20])), "dim"),
        first.title if first else _rest(activity).removeprefix("resting ") or _idle(activity),
        age(first.claimed_at if first else agent.presence.waiting_since or 0, now),
        str(activity.waiting or ""),
        Text(age(agent.presence.last_seen or activity.last_active, now), "dim"),
        _success(activity),
        activity.spend.in_all.brief if activity.spend.in_all else "",
        Text(sparkline(activity.hourly), "cyan" if any(activity.hourly) else "dim"),
    )
    return _columns(cells, width, with_usage)


def describe(activity: Activity) -> Text:
    agent, spend, now = activity.agent, activity.spend, time.time()
    where = f"here ({agent.kind}), {agent.jobs or 1} at a time" if agent.local else "elsewhere"
    if agent.kind == "person":
        where = "here (person): you answer its tasks"
    elif activity.sandbox == UNAVAILABLE:
        where = f"no task, as it cannot be confined here; see `a2a-tui doctor` ({agent.kind})"
    elif agent.local:
        where += f", confined by {activity.sandbox}" if activity.sandbox else ", with no sandbox"
    if agent.paused:
        where += "; paused, so it claims nothing new"
    record = f"{activity.completed} completed, {activity.failed} failed, {activity.waiting} waiting"
    record += queue_in_words(agent.presence).removeprefix(f"{activity.waiting:,}")
    owners = listed(agent.presence.owners, 5) or "nobody known"
    seen = f", last seen {seen}" if (seen := seen_in_words(agent.presence)) else ""
    lines = [
        _fact("About", one_line(agent.description or agent.role, 300)),
        _fact("Runs", where),
        _fact("Run by", owners + seen),
        *([_fact("Reaches", activity.reach)] if activity.reach else []),
        *([_fact("Now", _rest(activity) + _cause_of_rest(activity))] if agent.rests_until else []),
        _fact("Serves", one_line(", ".join(agent.capabilities[:50]), 300) or "tasks sent to it"),
        _fact("Tasks", record),
        *([_fact("Used", spend.in_all.words)] if spend.in_all else []),
        *([_fact("Today", spend.today_in_words)] if spend.today_in_words else []),
        *(task_line(task, now) for task in (*activity.working[:20], *activity.recent)),
    ]
    return Text("\n").join(lines)


def task_line(task: Task, now: float) -> Text:
    since = f"{age(task.claimed_at or task.sent_at, now):>4}  "
    holder = f"  {task.holder}" if task.holder else ""
    if task.is_quarantined:
        holder += ", result held"
    holder += f"  {task.shared_progress}" if task.shared_progress else ""
    holder += f"  {task.usage.brief}" if task.usage else ""
    return Text.assemble(sign_of(task), " ", (since, "dim"), task.title, (holder, "dim"))


def _fact(label: str, value: str) -> Text:
    return Text.assemble((f"{label:<8}", "dim"), value)


def _rest(activity: Activity) -> str:
    return resting_until(until) if (until := activity.agent.rests_until) else ""


def _idle(activity: Activity) -> Text:
    """Return whose agent it is, in the room that no task needs."""
    owners = () if activity.agent.local else activity.agent.presence.owners
    return Text(f"run by {listed(owners, 2)}" if owners else "", "dim")


def _cause_of_rest(activity: Activity) -> str:
    rest = activity.agent.rest
    if rest and rest.where:
        return f" on {rest.where}'s machine"
    return f": {one_line(rest.why, 300)}" if rest and rest.why else ""


def _state(activity: Activity) -> Text:
    agent, busy = activity.agent, len(running(activity))
    if agent.paused:
        return Text("‖ paused", "bold magenta")
    if activity.sandbox == UNAVAILABLE and not busy:
        return Text("✗ sandbox", "bold red")
    if agent.rests_until and not busy:
        return Text("‖ resting", "yellow")
    if activity.working and not busy:
        return Text(f"○ {len(activity.working)} held", "yellow")
    if agent.presence.stalled:
        return Text("! stalled", "bold yellow")
    if not agent.local:
        return Text(f"● {busy} remote", "yellow") if busy else Text("· remote", "dim")
    if agent.kind == "person":
        return Text(f"● you: {busy}", "yellow") if busy else Text("○ you", "green")
    load = f"{busy}/{agent.jobs or 1}"
    return Text(f"● {load} busy", "yellow") if busy else Text(f"○ {load} idle", "green")


def _success(activity: Activity) -> Text:
    if not (total := activity.completed + activity.failed):
        return Text("")
    rate = 100 * activity.completed // total
    return Text(f"{rate}%", "red" if rate < 80 else "")


def _columns(cells: Sequence[Cell], width: int, with_usage: bool) -> Text:
    """Lay the cells out in columns that fit the width.

    A negative width aligns to the right, and 0 leaves the column out.
    """
    is_wide = width >= _ROOM_FOR_CAPABILITIES
    name, capabilities, numbers = (20, width // 5, -6) if is_wide else (15, 0, -4)
    widths = [name, 11, capabilities, 0, -3, min(numbers, -5), numbers, numbers]
    widths += [-9 * with_usage, HOURS if is_wide or not with_usage else 0]
    widths[3] = max(1, width - sum(abs(each) + 1 for each in widths if each))
    shown = []
    for cell, room in zip(cells, widths, strict=True):
        if room:
            text = Text.assemble(cell)
            text.truncate(abs(room), overflow="ellipsis")
            text.align("left" if room > 0 else "right", abs(room))
            shown.append(text)
    return Text(" ").join(shown)
