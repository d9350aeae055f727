"""The top line: which bus, whether it is in sync, what runs here and what needs a person."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from a2a_tui.bus.link import Link
from a2a_tui.text import one_line
from a2a_tui.tui.words import age

_SEPARATOR = (" · ", "dim")


@dataclass(frozen=True)
class Status:
    title: str
    link: Link | None
    local_agents: Sequence[str]
    running: int
    worker_failure: str | None
    escalations: int


def status_line(status: Status, width: int) -> Text:
    """The bus's name gives way first, so that the call for a person is never cut."""
    rest = Text.assemble(_SEPARATOR, _sync(status.link), _SEPARATOR, _worker(status))
    if count := status.escalations:
        call = f" {count} need{'s' if count == 1 else ''} you (c) "
        rest = Text.assemble(rest, _SEPARATOR, (call, "bold reverse yellow"))
    title = Text(one_line(status.title), "bold")
    title.truncate(max(8, width - rest.cell_len), overflow="ellipsis")
    return Text.assemble(title, rest)


def warnings(status: Status) -> list[str]:
    """The causes that the top line has no room for."""
    found = [status.worker_failure]
    if link := status.link:
        found += [link.detail if link.state in ("offline", "refused") else None, link.checkout_note]
    return [one_line(warning, 300) for warning in found if warning]


def _sync(link: Link | None) -> tuple[str, str]:
    if link is None or link.state == "unknown":
        return "connecting…", "dim"
    if link.state == "local":
        return "no remote", ""
    if link.state == "synced":
        since = age(link.synced_at, time.time())
        return "synced" if since in ("", "now") else f"synced {since} ago", "green"
    return "offline" if link.state == "offline" else "remote refuses", "bold red"


def _worker(status: Status) -> tuple[str, str]:
    if status.worker_failure:
        return "worker stopped", "bold red"
    agents = status.local_agents
    if not agents:
        return "no agent runs here", "dim"
    who = one_line(agents[0], 20) if len(agents) == 1 else f"{len(agents)} agents"
    return (f"{who}: {status.running} running", "yellow") if status.running else (f"{who} idle", "")
