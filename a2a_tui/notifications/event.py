"""Something that a person is told of, and how far one listener has been told."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from enum import StrEnum

from a2a_tui.errors import InputError
from a2a_tui.text import one_line


class EventName(StrEnum):
    """The most urgent first."""

    NEEDS_YOU = "needs-you"
    FAILED = "failed"
    STALLED = "stalled"
    FINISHED = "finished"


DEFAULT_EVENTS = (EventName.NEEDS_YOU, EventName.FAILED)


def events_named(text: str) -> list[EventName]:
    """Read a list of events as a person types it, such as "Needs you, failed"."""
    words = re.sub(r"needs[ _]you", "needs-you", text.lower()).replace(",", " ").split()
    if unknown := [word for word in words if word not in list(EventName)]:
        raise InputError(f"'{one_line(unknown[0], 40)}' is not one of: {', '.join(EventName)}")
    return list(map(EventName, words))


@dataclass(frozen=True)
class Event:
    """It may leave this machine, so it holds only what the bus shows to all who can clone it."""

    event: EventName
    task_id: str | None
    kind: str
    """An escalation's kind, or the state of a task or a batch."""
    title: str
    batch: str | None = None
    """The name, if it stands for a whole batch."""
    is_mine: bool = True
    """False for a failure here of someone else's task."""

    def as_wanted(self, wanted: Container[EventName]) -> "Event | None":
        """Return it as a listener gets it. A task of ours that failed has also finished."""
        if self.event in wanted:
            return self
        if self.event is EventName.FAILED and self.is_mine and EventName.FINISHED in wanted:
            return replace(self, event=EventName.FINISHED)
        return None


@dataclass(frozen=True)
class Seen:
    commit: str | None = None
    """Answers up to this one are no news."""
    told: dict[str, float | None] = field(default_factory=dict)
    """The escalations and stalls that are no news, each with the time since when it is over."""
