"""The file in which a running handler says what it is doing, and what it has spent so far."""

import os
from contextlib import suppress
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import write_state
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.usage import Usage
from a2a_tui.system.untrusted_files import read_inside
from a2a_tui.text import one_line

VARIABLE = "A2A_PROGRESS_FILE"
NAME = "progress/progress.json"
"""In the run's own directory. It has a folder to itself, which a sandbox leaves writable."""
_LARGEST = 2**16


@dataclass(frozen=True)
class SessionUsage:
    """Figures that an assistant gives only for its whole conversation, earlier runs included."""

    id: str
    usage: Usage
    is_resumed: bool
    forked_from: str = ""
    """The session whose figures it began with, if that has another id."""


@dataclass(frozen=True)
class Report:
    action: str = ""
    usage: Usage | None = None
    session: SessionUsage | None = None


class Reporter:
    """Keeps this handler's progress file up to date. A fault costs the report, not the task."""

    def __init__(self) -> None:
        self.last = Report()

    def write(self, report: Report) -> None:
        if report == self.last or not (path := os.environ.get(VARIABLE)):
            return
        self.last, session = report, report.session
        note = {"action": report.action, "usage": report.usage and report.usage.as_json()}
        if session:
            usage = session.usage.as_json()
            note["session"] = {"id": session.id, "usage": usage, "resumed": session.is_resumed}
            note["forked_from"] = session.forked_from
        with suppress(OSError):
            write_state(Path(path), note)


def read_report(run_directory: Path) -> Report | None:
    """Return what the handler last said, or None if it has said nothing that can be read."""
    try:
        if len(data := read_inside(run_directory, NAME, _LARGEST + 1)) > _LARGEST:
            return None
        note = jsonfile.load_object(data)
    except (OSError, jsonfile.Invalid):
        return None
    action, session = note.get("action"), None
    match note.get("session"):
        case {"id": str(id), "usage": given, "resumed": bool(is_resumed)}:
            forked_from = str(note.get("forked_from") or "")
            session = SessionUsage(id, Usage.read(given) or Usage(), is_resumed, forked_from)
    action = one_line(action) if isinstance(action, str) else ""
    return Report(action, Usage.read(note.get("usage")), session)
