"""What a person has typed into the form: keeping it, and sending it."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.local.notes import read_note, write_note
from a2a_tui.operations.send import Sent, iterate, send
from a2a_tui.protocol.names import digest
from a2a_tui.tui.sending.paths import attachment_paths


@dataclass(frozen=True)
class Draft:
    parent_id: str | None = None
    recipient: str = ""
    capability: str = ""
    text: str = ""
    files: str = ""
    scope: str = ""


def kept_draft(bus: Bus, parent_id: str | None) -> Draft | None:
    note = read_note(_path(bus, parent_id))
    return Draft(**note) if note else None


def keep_draft(bus: Bus, draft: Draft) -> None:
    """Called on every change, so that a dropped connection costs no word."""
    if not (draft.text or draft.files):
        drop_draft(bus, draft)
        return
    with suppress(OSError):
        write_note(_path(bus, draft.parent_id), vars(draft))


def drop_draft(bus: Bus, draft: Draft) -> None:
    _path(bus, draft.parent_id).unlink(missing_ok=True)


def _path(bus: Bus, parent_id: str | None) -> Path:
    return bus.clone.state / "drafts" / f"{digest(parent_id or '')}.json"


def send_draft(bus: Bus, draft: Draft) -> Sent:
    attachments = attachment_paths(draft.files)
    text = draft.text.strip()
    if not text and not attachments:
        raise InputError("Write what you want done, or name a file.")
    if draft.parent_id is not None:
        return iterate(bus, draft.parent_id, text, attachments=attachments)
    try:
        scope = shlex.split(draft.scope.replace("\\", "/").replace(",", " "))
    except ValueError:
        raise InputError("A quotation mark in the scope is not closed.") from None
    return send(
        bus,
        text,
        method=draft.capability.strip() or None,
        to=draft.recipient or None,
        params={"scope": scope} if scope else None,
        attachments=attachments,
    )
