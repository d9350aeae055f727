"""The top line: which bus, whether it is in sync, what runs and what needs a person."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static

from a2a_tui.bus.remote_status import Link
from a2a_tui.bus.task_moves import holder_here
from a2a_tui.git.transfer_faults import Cause
from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line
from a2a_tui.tui.state_labels import age

_SEPARATOR = Text(" · ", "dim")
_SHORTEST_TITLE = 8
_OUTAGES = {
    Cause.RATE_LIMIT: ("rate-limited", "yellow"),
    Cause.SERVER_ERROR: ("remote in trouble", "yellow"),
    Cause.SIGN_IN: ("sign-in failed", "bold red"),
}


@dataclass(frozen=True)
class Status:
    title: str
    link: Link | None
    local_agents: Sequence[str]
    paused_agents: int
    resting_agents: int
    open_tasks: Sequence[Task]
    running_here: int
    is_detached: bool
    gateways: int
    is_read_only: bool
    as_of: str | None
    worker_failure: str | None
    escalations: int
    deciding_key: str
    marked: int = 0
    awaits_turn: bool = False


def status_line(status: Status, width: int) -> Text:
    """Return the top line, fitted to the width.

    The bus's name gives way first, then the counts: the call for a person is never cut.
    """
    call = []
    if count := status.escalations:
        words = f" {count} need{'s' if count == 1 else ''} you ({status.deciding_key}) "
        call = [Text(words, "bold reverse yellow")]
    if status.marked:
        call.insert(0, Text(f" {status.marked:,} marked ", "bold reverse blue"))
    if status.as_of:
        parts = [Text(f" as of {status.as_of} ", "bold reverse magenta"), Text("Esc: the present")]
    else:
        parts = [Text(*part) for part in (_sync(status.link), _worker(status), *_counts(status))]
    while True:
        rest = _SEPARATOR.join([Text(), *parts, *call])
        if rest.cell_len + _SHORTEST_TITLE <= width or len(parts) == 1:
            break
        parts.pop()
    title = Text(one_line(status.title), "bold")
    title.truncate(max(_SHORTEST_TITLE, width - rest.cell_len), overflow="ellipsis")
    return Text.assemble(title, rest)


def warnings(status: Status) -> list[str]:
    """Return the causes of failure that the top line has no room for."""
    found = [status.worker_failure]
    if link := status.link:
        detail = link.outage.words if link.outage else link.detail
        found += [detail if link.state in ("offline", "refused") else None, link.checkout_note]
    return [one_line(cause, 300) for cause in found if cause and not status.as_of]


def _sync(link: Link | None) -> tuple[str, str]:
    if link is None or link.state == "unknown":
        return "connecting…", "dim"
    if link.state == "local":
        return "no remote", ""
    if link.state == "synced":
        since = age(link.synced_at, time.time())
        return "synced" if since in ("", "now") else f"synced {since} ago", "green"
    if outage := link.outage:
        words, style = _OUTAGES.get(outage.cause, ("offline", "bold red"))
        return f"{words}, next try {outage.clock}", style
    return "offline" if link.state == "offline" else "remote refuses", "bold red"


def _worker(status: Status) -> tuple[str, str]:
    if status.worker_failure:
        return "worker stopped", "bold red"
    if status.is_read_only:
        return "read-only", "bold magenta"
    if status.is_detached:
        return "detached worker", "cyan"
    if not (agents := status.local_agents):
        return "no agent runs here", "dim"
    who = one_line(agents[0], 20) if len(agents) == 1 else f"{len(agents)} agents"
    busy = status.running_here
    return (f"{who}: {busy} running", "yellow") if busy else (f"{who} idle", "")


def _counts(status: Status) -> list[tuple[str, str]]:
    tasks = [t for t in status.open_tasks if not t.is_quarantined]
    is_host = not (status.is_detached or status.is_read_only)
    # By the holder, since our own claim is on the bus before its handler starts and after it ends.
    ours = {holder_here(agent) for agent in status.local_agents} if is_host else set()
    elsewhere = sum(task.state is State.WORKING and task.holder not in ours for task in tasks)
    is_synced = status.link and status.link.state == "synced"
    unsent = "waiting for a turn to push" if status.awaits_turn and is_synced else "not delivered"
    counts = (
        (sum(not task.delivered for task in tasks), unsent, "yellow"),
        (elsewhere, "running elsewhere" if is_host else "running", ""),
        (len(status.open_tasks) - len(tasks), "held", "yellow"),
        (status.paused_agents, "paused", "magenta"),
        (status.resting_agents, "resting", "yellow"),
        (status.gateways, "gateway" if status.gateways == 1 else "gateways", "cyan"),
    )
    return [(f"{count} {words}", style) for count, words, style in counts if count > 0]


class Header(VerticalGroup):
    DEFAULT_CSS = """
    Header {
        #status-line { height: 1; padding: 0 1; background: $panel; }
        #warnings { max-height: 3; padding: 0 1; color: $text-warning; display: none; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._status, self._banner = Static(id="status-line"), Static(id="warnings")
        self._line = Text()
        self._causes: Sequence[str] = []

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._banner

    def show(self, line: Text, causes: Sequence[str]) -> None:
        if line != self._line:
            self._status.update(line, layout=False)
        if causes != self._causes:
            self._banner.display = bool(causes)
            self._banner.update(Content("\n".join(causes)))
        self._line, self._causes = line, causes
