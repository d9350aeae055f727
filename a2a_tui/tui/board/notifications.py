"""The console's calls for attention: which are due, and how a terminal is asked to show one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.notifications.event import Event, EventName, Seen
from a2a_tui.notifications.find_events import EventFinder
from a2a_tui.notifications.message import headline, line_of
from a2a_tui.text import one_line
from a2a_tui.tui.board.load_overview import Overview

_WANTED = (EventName.NEEDS_YOU, EventName.FINISHED, EventName.STALLED)
_NAMED_AT_ONCE = 3


@dataclass(frozen=True)
class Notification:
    text: str
    """For the desktop, which may keep it or pass it on, so it has nothing sealed."""
    toast: str | None = None
    row_key: str | None = None
    """The row of the task or the batch that has finished."""


class Notifier:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._seen: Seen | None = None

    def notifications(self, tip: Snapshot, overview: Overview) -> list[Notification]:
        """Return those due since the last call. Call it off the UI thread.

        `tip` was read before the overview, so the board already shows all that they tell.
        """
        if self._bus.as_of:
            return []
        finder = EventFinder(self._bus, tip, overview.escalations)
        if self._seen is None:
            self._seen = finder.now(_WANTED)
        events, self._seen = finder.since(self._seen, _WANTED)
        if len(events) > _NAMED_AT_ONCE:
            return [Notification(headline(events))]
        return [_notification(event, overview) for event in events]


def _notification(event: Event, overview: Overview) -> Notification:
    text, listing = line_of(event), overview.index.listing
    if event.event is EventName.NEEDS_YOU or not (line := listing.line(event.task_id or "")):
        return Notification(text)
    if event.batch:
        group = overview.batches.group_of(line)
        return Notification(text, text, group.key if group else None)
    task = listing[event.task_id or ""]
    return Notification(text, line_of(replace(event, title=one_line(task.title, 120))), task.id)


def desktop_notification(text: str, environment: Mapping[str, str]) -> str:
    """Return the escape sequence. It goes by TERM where it can, as SSH passes on nothing else."""
    term, text = environment.get("TERM", ""), one_line(text)
    if term.startswith("rxvt") or environment.keys() & {"KONSOLE_VERSION", "VTE_VERSION"}:
        sequence = f"\x1b]777;notify;a2a-tui;{text.replace(';', ',')}\x1b\\"
    else:
        # The fixed start matters: some terminals read OSC 9 with a digit as a command.
        sequence = f"\x1b]9;a2a-tui: {text}\x1b\\"
    if "TMUX" in environment or term.startswith("tmux"):
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
