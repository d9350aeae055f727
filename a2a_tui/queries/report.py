"""Volume, failures, time to answer and cost over a period, by agent, sender or batch.

A task counts once, in the period in which it was first sent. If a retry mended it, it has
completed. One that was canceled or rejected, or that failed its check, has failed. A rival attempt
that was dropped counts only as sent.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import chain, count
from statistics import median
from typing import NamedTuple

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.history import DatedEvent
from a2a_tui.charts.chart import Chart, Point
from a2a_tui.errors import InputError
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.task import State, Task, usage_of
from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.batches import Member, Status, members_with_steps
from a2a_tui.queries.parse_date import read_moment
from a2a_tui.queries.task_list import families
from a2a_tui.spreadsheet import safe_csv
from a2a_tui.text import one_line, span_in_words

GROUPINGS = ("agent", "sender", "batch")
KEYS = ("name", "sent", "completed", "failed", "open", "median_seconds", "cost_usd")
HEADINGS = ("SENT", "COMPLETED", "FAILED", "OPEN", "MEDIAN", "COST")
_NAMELESS = {"agent": "(any agent)", "sender": "(unknown)", "batch": "(no batch)"}
_OUTCOMES = ("completed", "failed", "open")


class Counted(NamedTuple):
    """One task, however many steps and retries it has."""

    names: Mapping[str, str | None]
    """By grouping."""
    sent_at: float
    outcome: str
    seconds: float | None
    steps: Sequence[Task]


@dataclass(frozen=True)
class Row:
    name: str
    tasks: Sequence[Counted]
    usage: Usage | None

    def as_json(self) -> dict[str, object]:
        outcomes = Counter(task.outcome for task in self.tasks)
        figures = len(self.tasks), *(outcomes[outcome] for outcome in _OUTCOMES)
        cost = self.usage.cost_usd if self.usage else None
        return dict(zip(KEYS, (self.name, *figures, self.median_seconds, cost), strict=True))

    @property
    def median_seconds(self) -> float | None:
        known = [task.seconds for task in self.tasks if task.seconds is not None]
        return median(known) if known else None

    def cells(self) -> list[str]:
        """Return its figures in words, for `HEADINGS`. A dash is what is not known."""
        figures, seconds = self.as_json(), self.median_seconds
        return [
            *(f"{figures[key]:,}" for key in ("sent", *_OUTCOMES)),
            "-" if seconds is None else span_in_words(seconds),
            self.usage.brief if self.usage and self.usage.cost_usd is not None else "-",
        ]


@dataclass(frozen=True)
class Report:
    since: float | None
    tasks: Sequence[Counted]

    @property
    def period(self) -> str:
        if self.since is None:
            return "in all"
        return f"since {datetime.fromtimestamp(self.since):%Y-%m-%d %H:%M}"

    def total(self) -> Row:
        return Row("All", self.tasks, usage_of(step for task in self.tasks for step in task.steps))

    def rows(self, by: str) -> list[Row]:
        """Return the busiest first. By agent, a step's cost goes to the agent that reported it."""
        tasks: dict[str | None, list[Counted]] = defaultdict(list)
        steps: dict[str | None, list[Task]] = defaultdict(list)
        for task in self.tasks:
            tasks[task.names[by]].append(task)
            for step in task.steps:
                steps[_agent_of(step) if by == "agent" else task.names[by]].append(step)
        usage = {name: usage_of(steps[name]) for name in {*tasks, *steps}}
        rows = (
            Row(name or _NAMELESS[by], tasks[name], used)
            for name, used in usage.items()
            if tasks[name] or used
        )
        return sorted(rows, key=lambda row: (-len(row.tasks), row.name))

    def as_csv(self, by: str) -> bytes:
        return safe_csv(KEYS, (row.as_json() for row in self.rows(by)))

    def volume(self, row: Row, most_bars: int, now: datetime) -> Chart:
        """Return a chart of when the row's tasks were sent, in this machine's time zone."""
        end = now.timestamp()
        dated = (task.sent_at for task in self.tasks if task.sent_at > 0)
        first = datetime.fromtimestamp(min(self.since or min(dated, default=end), end))
        midnight = datetime.combine(first, time())
        parts_of_a_day = (1, 2, 4, 6, 12) if now - first < timedelta(days=2) else ()
        for hours in chain(parts_of_a_day, (24, 48, 96), (168 * 2**n for n in count())):
            step = timedelta(hours=hours)
            start = midnight + (first - midnight) // step * step
            if (bars := max(0, (now - start) // step) + 1) <= max(2, most_bars):
                break
        counts = Counter({(bar, outcome): 0 for bar in range(bars) for outcome in _OUTCOMES})
        for task in row.tasks:  # A sender's clock may put a task outside the period.
            sent = datetime.fromtimestamp(min(max(task.sent_at, first.timestamp()), end))
            counts[min(max(0, (sent - start) // step), bars - 1), task.outcome] += 1
        shape = "%a %H:%M" if hours < 24 else "%a %Y-%m-%d" if hours == 24 else "from %Y-%m-%d"
        each = {1: "hour", 24: "day", 168: "week"}.get(hours)
        each = each or (f"{hours} hours" if hours < 24 else f"{hours // 24} days")
        return Chart(
            title=f"Tasks sent per {each}",
            mark="bar",
            scale="category",
            points=[Point(bar, n, outcome) for (bar, outcome), n in sorted(counts.items())],
            categories=[(start + bar * step).strftime(shape) for bar in range(bars)],
            titles={"x": "sent", "y": "tasks"},
            is_stacked=True,
        )


def read_since(typed: str, now: datetime) -> float:
    """Return the start of a period as a person types it. A bare day counts from its start."""
    words = re.sub(r"(?i)^\s*(?:last|past) +(\d?)", lambda found: found[1] or "1 ", typed)
    if (since := read_moment(words, now, start_of_day=True)) is None:
        examples = "7d, 12h, yesterday or 2026-05-20"
        raise InputError(f"'{one_line(typed, 60)}' is not a date or a span; try {examples}")
    if since > now.timestamp():
        raise InputError(f"'{one_line(typed, 60)}' is in the future")
    return max(since, 86400)  # Earlier ones have no local time everywhere.


def read_report(bus: Bus, since: float | None = None) -> Report:
    """Count the tasks that were first sent in the period. It reads only them and their steps."""
    rows = families(bus, since=-1e12 if since is None else since)
    found = [
        (member, steps)
        for member, steps in members_with_steps(bus, rows)
        if since is None or member.task.sent_at >= since
    ]
    answered = [m for m, _ in found if m.current.state in (State.COMPLETED, State.FAILED)]
    ids = {task.id for member in answered for task in (member.task, member.current)}
    events = bus.history.dated_events(bus.tip(), ids) if ids else {}
    seconds = {
        m.id: _seconds(events.get(m.task.id, ()), events.get(m.current.id, ())) for m in answered
    }
    return Report(since, [_counted(m, steps, seconds.get(m.id)) for m, steps in found])


def _counted(member: Member, steps: Sequence[Task], seconds: float | None) -> Counted:
    first, last = member.task, member.current
    agent = _agent_of(last) or _agent_of(member.attempt)
    names = {"agent": agent, "sender": first.sender_id, "batch": first.batch}
    is_over = member.status in (Status.COMPLETED, Status.FAILED, Status.DROPPED)
    outcome = "failed" if last.check_failed else member.status.value if is_over else "open"
    return Counted(names, first.sent_at, outcome, seconds, steps)


def _agent_of(step: Task) -> str | None:
    if step.state in (State.CANCELED, State.REJECTED) and not step.usage:
        return step.recipient_id  # Its answer names whoever ended it.
    return step.processed_by or (step.holder or "").partition("@")[0] or step.recipient_id


def _seconds(of_first: Iterable[DatedEvent], of_last: Iterable[DatedEvent]) -> float | None:
    """Return the time from the commit of a request to that of its answer, if the clocks agree."""
    sent = next((e.date for e in of_first if e.place is not Place.DECISION), None)
    answered = next((e.date for e in of_last if e.place is Place.RESPONSE), None)
    if not (sent and answered and sent.is_believable and answered.is_believable):
        return None
    return max(0, answered.stated - sent.stated)
