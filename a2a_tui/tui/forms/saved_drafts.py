"""What a person has typed into a form, kept on this machine until it is sent."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.safe_names import digest


@dataclass(frozen=True)
class Draft:
    parent_id: str | None = None
    """Or the name under which another form keeps its text."""
    recipient: str = ""
    capability: str = ""
    text: str = ""
    files: str = ""
    scope: str = ""
    way: str = ""
    """Empty unless the person has chosen one."""
    batch: str = ""
    priority: str = "normal"
    after: str = ""
    also: str = ""
    seal: bool = False
    readers: str = ""


def load_draft(bus: Bus, parent_id: str | None) -> Draft | None:
    """Return the saved draft, or None if there is none that this form can use."""
    draft = read_state_as(_path(bus, parent_id), Draft)
    return draft if draft and draft.parent_id == parent_id else None


def save_draft(bus: Bus, draft: Draft) -> None:
    """Save the draft. Called on every change, so that a dropped connection costs no word."""
    if not (draft.text or draft.files):
        delete_draft(bus, draft)
        return
    with suppress(OSError):
        write_state(_path(bus, draft.parent_id), vars(draft))


def delete_draft(bus: Bus, draft: Draft) -> None:
    _path(bus, draft.parent_id).unlink(missing_ok=True)


def _path(bus: Bus, parent_id: str | None) -> Path:
    return bus.clone.state / "drafts" / f"{digest(parent_id or '')}.json"
