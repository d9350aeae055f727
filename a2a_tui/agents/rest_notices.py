"""Tell other clones which agents rest here, and read what they tell. It is for display only."""

import os
import time
from collections.abc import Container
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import Field

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import RESTS
from a2a_tui.protocol.limits import LONGEST_REST
from a2a_tui.protocol.safe_names import digest
from a2a_tui.text import one_line

_MOST_NOTICES = 200
_CLOCK_SKEW = 3600


class _Entry(jsonfile.Model):
    until: str | None = None
    needs_person: list[str] = Field(default_factory=list)


class _Notice(jsonfile.Model):
    by: str
    agents: dict[str, _Entry]


class Resting(NamedTuple):
    until: float | None
    needs_person: Container[str]
    """The tasks that it has given back too often."""
    where: str | None = None
    """The participant whose machine it is, by their own word. None for this machine."""
    why: str = ""


def resting_agents(bus: Bus, files: Files) -> dict[str, Resting]:
    """Return the agents that rest, or that leave a task to a person.

    For an agent that is configured here, only this machine's own record counts.
    """
    if bus.as_of:
        return {}
    own, found = bus.config().agents, dict[str, Resting]()
    for name, blob in sorted(files.files(RESTS).items())[:_MOST_NOTICES]:
        if f"{RESTS}/{name}" != _own_path(bus) and (notice := load_if_valid(_Notice, blob)):
            for agent, entry in notice.agents.items():
                until = _end_of(entry)
                if agent not in own and (until or entry.needs_person):
                    rest = Resting(until, set(entry.needs_person), one_line(notice.by, 60))
                    found[agent] = min(found.get(agent, rest), rest, key=lambda r: r.until or 1e18)
    for agent, local in bus.rests.all().items():
        if agent in own and (local.is_on or local.exhausted_tasks):
            until = local.until if local.is_on else None
            found[agent] = Resting(until, set(local.exhausted_tasks), why=local.why)
    return found


def stage_rest_notice(bus: Bus, draft: Draft) -> None:
    """Stage this clone's notice, or its withdrawal, if the bus does not show the present state."""
    entries, configured = {}, bus.config().agents
    for name, rest in bus.rests.all().items():
        records = (Record(draft.tip, task_id) for task_id in rest.given_back)
        if ended := {record.id for record in records if not (record.inbox or record.processing)}:
            bus.rests.forget_tasks(name, ended)
            rest = bus.rests.of(name)
        if name in configured and (rest.is_on or rest.exhausted_tasks):
            until = timestamp(rest.until) if rest.is_on else None
            entries[name] = {"until": until, "needs_person": rest.exhausted_tasks}
    path, wanted = _own_path(bus), jsonfile.dump({"by": bus.me, "agents": entries})
    if not entries and draft.blob(path):
        draft.put(path, None)
        draft.commit("Say that no agent rests here any more")
    elif entries and load_if_valid(_Notice, draft.blob(path)) != jsonfile.load(_Notice, wanted):
        _stage_removal_of_spent_notices(draft)
        draft.put(path, wanted)
        draft.commit(one_line(f"Note the rest of {', '.join(entries)}"))


def resting_until(moment: float) -> str:
    """Return words such as "resting until 14:00", in the reader's time zone."""
    then = datetime.fromtimestamp(moment)
    days = (then.date() - datetime.now().date()).days
    day = "" if days == 0 else f"{then:%a} " if days < 7 else f"{then.day} {then:%b} "
    return f"resting until {day}{then:%H:%M}"


def timestamp(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _stage_removal_of_spent_notices(draft: Draft) -> None:
    """Remove what clones that never came back, such as CI runners, have left."""
    for name, blob in sorted(draft.files(RESTS).items())[:_MOST_NOTICES]:
        notice = load_if_valid(_Notice, blob)
        # The margin keeps two clones whose clocks differ from undoing each other.
        if notice and not any(
            entry.needs_person or _end_of(entry, margin=86400) for entry in notice.agents.values()
        ):
            draft.put(f"{RESTS}/{name}", None)


def _end_of(entry: _Entry, margin: float = 0) -> float | None:
    """Return when the rest ends, unless that has passed or is further off than a rest can last."""
    with suppress(ValueError, OverflowError):
        until = jsonfile.seconds(entry.until or "")
        if -margin < until - time.time() <= LONGEST_REST + _CLOCK_SKEW + margin:
            return until
    return None


def _own_path(bus: Bus) -> str:
    return f"{RESTS}/{digest(os.uname().nodename, str(bus.clone.state))[:16]}.json"
