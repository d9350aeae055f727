"""What a person has typed into the form, and sending it."""

from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.operations.send import Sent, iterate, send
from a2a_tui.tui.sending.paths import attachment_paths


@dataclass(frozen=True)
class Draft:
    parent_id: str | None = None
    recipient: str = ""
    capability: str = ""
    text: str = ""
    files: str = ""


def send_draft(bus: Bus, draft: Draft) -> Sent:
    attachments = attachment_paths(draft.files)
    text = draft.text.strip()
    if not text and not attachments:
        raise InputError("Write what you want done, or name a file.")
    if draft.parent_id is not None:
        return iterate(bus, draft.parent_id, text, attachments=attachments)
    return send(
        bus,
        text,
        method=draft.capability.strip() or None,
        to=draft.recipient or None,
        attachments=attachments,
    )
