"""How things stood when this clone last talked to its remote."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from a2a_tui.bus.back_off import Outage
from a2a_tui.bus.clone import Clone
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state, read_state_as, write_state

LinkState = Literal["local", "synced", "offline", "refused", "unknown"]


@dataclass(frozen=True)
class Link:
    state: LinkState
    detail: str = ""
    synced_at: float = 0.0
    checkout_note: str | None = None
    """Why the working tree does not show the tip."""
    outage: Outage | None = None
    """Why the clone keeps away from the remote, and until when."""


def read_link(clone: Clone) -> Link:
    link = read_state_as(clone.state / "link.json", Link) or Link("unknown")
    note = read_state_as(clone.private / "checkout.json", dict[str, str | None]) or {}
    state = link.state if clone.remote else "local"
    link = replace(link, state=state, checkout_note=note.get("note"))
    outage = clone.back_off.status() if clone.back_off else None
    if outage and (outage.seconds_left or state == "offline"):
        return replace(link, state="offline", detail=str(outage), outage=outage)
    return link


def note_link(clone: Clone, state: LinkState, detail: str = "") -> None:
    path = clone.state / "link.json"
    synced_at = time.time() if state == "synced" else read_link(clone).synced_at
    with suppress(OSError):
        write_state(path, {"state": state, "detail": detail, "synced_at": synced_at})


def note_checkout(clone: Clone, reason: str | None) -> None:
    path = clone.private / "checkout.json"
    if read_state(path).get("note") != reason:
        with suppress(OSError):
            write_state(path, {"note": reason})
