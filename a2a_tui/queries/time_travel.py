"""Time travel: the whole bus, read-only, as of a commit or a date."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.past_view import PastBus
from a2a_tui.bus.task_lookup import locate
from a2a_tui.errors import InputError
from a2a_tui.protocol import sealed
from a2a_tui.queries.parse_date import read_moment
from a2a_tui.text import one_line

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True, slots=True)
class Stop:
    """A commit that one can travel to."""

    commit: str
    time: float
    author: str
    subject: str
    """With a task's title in place of its generated id."""


def stops(bus: Bus) -> Iterator[Stop]:
    """Yield the commits that one can go back to, newest first."""
    tip = bus.tip()

    def title(task_id: re.Match[str]) -> str:
        record = locate(bus, tip, task_id[0])
        if record and record.body.why_closed:
            return f"{task_id[0][:8]} {sealed.TITLE}"
        request = record.body.request if record else None
        return f"“{request.title}”" if request else task_id[0]

    for commit_id, time in bus.repository.newest_first(tip.commit) if tip.commit else ():
        commit = bus.repository.commit(commit_id)
        subject = _UUID.sub(title, one_line(commit.subject))
        yield Stop(commit_id, time, one_line(commit.author, 60), one_line(subject))


def bus_at(bus: Bus, when: str) -> Bus:
    present = bus.present if isinstance(bus, PastBus) else bus
    if (head := present.branch.tip()) is None:
        raise InputError("this bus has no commits yet")
    when, repository = one_line(when), present.repository
    moment = read_moment(when, datetime.now())
    commit = repository.resolve(when) if when else None
    if commit and moment is not None and not _is_loose_span(when, commit):
        raise InputError(
            f"'{when}' is both a date and the commit {commit[:12]}; "
            "give that id, or write the date as YYYY-MM-DD HH:MM"
        )
    if commit is None:
        if moment is None:
            raise InputError(
                f"'{when}' is neither a commit of this bus nor a date. "
                "Dates read like 2026-05-20, 2026-05-20 14:30, yesterday or 2h ago"
            )
        commit = _last_commit_by(present, head, moment)
    elif not repository.reaches(head, commit):
        raise InputError(f"commit {commit[:12]} is not in this bus's history")
    _, time = next(repository.newest_first(commit))
    return PastBus(present, commit, f"{_clock(time)} ({commit[:8]})")


def _is_loose_span(when: str, commit: str) -> bool:
    """Whether `when` is the start of a commit id, like 4718265d, that also reads as a span."""
    return commit.startswith(when.lower()) and not when.isdigit()


def _last_commit_by(bus: Bus, head: str, moment: float) -> str:
    time = 0
    for commit, time in bus.repository.newest_first(head):
        if time <= moment:
            return commit
    raise InputError(f"the bus did not exist then: its first commit is of {_clock(time)}")


def _clock(time: float) -> str:
    try:
        return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError, OSError):
        return "an impossible date"
