"""Turn an error that nobody foresaw into one line, and a report that has the traceback."""

import os
import platform
import sys
import tempfile
import time
import traceback
from contextlib import suppress

from a2a_tui import __version__
from a2a_tui.cli.output import say
from a2a_tui.text import one_line

_KEPT_REPORTS = 20


def report_crash(error: BaseException) -> None:
    """Save the traceback where only this user can read it, and say where."""
    summary = one_line("".join(traceback.format_exception_only(error)), 160)
    heading = f"a2a-tui {__version__}, Python {platform.python_version()}, {sys.platform}\n\n"
    path = _save(heading + "".join(traceback.format_exception(error)))
    where = f"The details are in {path}" if path else "No report could be saved"
    say(f"a2a-tui: an unexpected error occurred ({summary}). {where}")


def _save(report: str) -> str | None:
    # The state folder may itself be the cause, so the temporary one is tried next.
    for is_in_state in (True, False):
        with suppress(Exception):
            folder = _reports_folder() if is_in_state else None
            prefix = time.strftime("a2a-tui-%Y%m%d-%H%M%S-")
            descriptor, path = tempfile.mkstemp(".txt", prefix, folder)
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(report)
            return path
    return None


def _reports_folder() -> str:
    from a2a_tui.local.directories import state_home

    (folder := state_home() / "reports").mkdir(parents=True, exist_ok=True)
    for old in sorted(folder.iterdir(), reverse=True)[_KEPT_REPORTS - 1 :]:
        old.unlink(missing_ok=True)
    return str(folder)
