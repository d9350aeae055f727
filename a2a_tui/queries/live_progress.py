"""What each task that runs on this machine is doing now. It reads local files, and not the bus."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.coding.files_so_far import files_so_far
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local import progress_file
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.live_logs import last_lines, log_path, runs_here
from a2a_tui.system.files import regular_files
from a2a_tui.text import counted, listed, one_line

_SCAN_EVERY = 5
_SCAN_SECONDS = 0.2
"""No further worktree is scanned in a look that has taken this long."""
_PAUSE_PER_SCAN_SECOND = 20
_MOST_OUTPUT_FILES = 10_000
_LOG_LINES = 5
_OWN_NOTE = "a2a-tui: "


@dataclass(frozen=True)
class Progress:
    task_id: str
    action: str
    """By the assistant's own events, or else the last line of the log. It is inert."""
    silent_seconds: int
    files: Sequence[str] | None
    """Those changed in its repository, or else those in its output folder. None if not known."""
    usage: Usage | None
    """So far, with its earlier runs."""

    @property
    def silence(self) -> str:
        """Such as "silent 40s". It is coarse, so that a quiet screen has little to repaint."""
        seconds = self.silent_seconds
        if seconds < 60:
            return f"silent {seconds // 10 * 10}s" if seconds >= 10 else ""
        return f"silent {seconds // 60}m" if seconds < 7200 else f"silent {seconds // 3600}h"

    @property
    def facts(self) -> list[str]:
        """Its silence, files and usage in brief, where there is something to say."""
        files = counted(len(self.files), "file") if self.files else ""
        return list(filter(None, (self.silence, files, self.usage.brief if self.usage else "")))

    @property
    def in_full(self) -> dict[str, str]:
        """The same under labels, with its action and the names of its files."""
        files = self.files or ()
        told = {
            "now": " ".join(filter(None, (self.action, self.silence and f"({self.silence})"))),
            "changed": f"{counted(len(files), 'file')}: {listed(files, 8)}" if files else "",
            "so far": self.usage.words if self.usage else "",
        }
        return {label: words for label, words in told.items() if words}

    def as_json(self) -> dict[str, Any]:
        return {
            "task_id": self.task_id,
            "action": self.action,
            "silent_seconds": self.silent_seconds,
            "changed_files": self.files,
            "usage": self.usage.as_json() if self.usage else None,
        }


def progress_here(bus: Bus, task_id: str | None = None) -> dict[str, Progress]:
    """Return the progress of every task that runs here, or of one, scanning each worktree now."""
    runs = [run for run in _runs(bus) if task_id in (None, run.task_id)]
    return {run.task_id: _progress(bus, run, _files(bus, run)) for run in runs}


class ProgressWatch:
    """For looking every second. Scanning worktrees gets about a twentieth of the time at most."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scans: dict[str, tuple[float, list[str] | None]] = {}
        self._paused_until = 0.0

    def look(self, bus: Bus) -> dict[str, Progress]:
        with self._lock:
            runs = _runs(bus)
            never = (-float("inf"), None)
            self._scans = {run.nonce: self._scans.get(run.nonce, never) for run in runs}
            if time.monotonic() >= self._paused_until:
                self._scan(bus, sorted(runs, key=lambda run: self._scans[run.nonce][0]))
            return {r.task_id: _progress(bus, r, self._scans[r.nonce][1]) for r in runs}

    def _scan(self, bus: Bus, stalest_first: list[Run]) -> None:
        began = now = time.monotonic()
        for run in stalest_first:
            if now - began > _SCAN_SECONDS or now - self._scans[run.nonce][0] < _SCAN_EVERY:
                break
            self._scans[run.nonce] = now, _files(bus, run)
            now = time.monotonic()
        self._paused_until = now + (now - began) * _PAUSE_PER_SCAN_SECOND


def action_of(bus: Bus, run: Run, *, with_own_notes: bool = True) -> str:
    """Return what a run says that it is doing, or else the last line of its log.

    Our own notes in the log tell of this machine's files.
    """
    directory, log = bus.runs.scratch(run.nonce), log_path(bus, run.task_id)
    if (report := progress_file.read_report(directory)) and report.action:
        return report.action
    # The log also has the task's earlier runs.
    if _changed_at(log) < _changed_at(directory / "request.json"):
        return ""
    lines = filter(str.strip, reversed(last_lines(log, _LOG_LINES)))
    said = (line for line in lines if with_own_notes or not line.startswith(_OWN_NOTE))
    return one_line(next(said, "").removeprefix(_OWN_NOTE))


def _runs(bus: Bus) -> list[Run]:
    return [] if bus.as_of else runs_here(bus)


def _files(bus: Bus, run: Run) -> list[str] | None:
    directory = bus.runs.scratch(run.nonce)
    if (changed := files_so_far(directory)) is not None:
        return changed
    with suppress(OSError):  # Its files come and go.
        found = islice(regular_files(directory / "output"), _MOST_OUTPUT_FILES)
        return [name for name, _ in found] or None
    return None


def _progress(bus: Bus, run: Run, files: list[str] | None) -> Progress:
    directory, log = bus.runs.scratch(run.nonce), log_path(bus, run.task_id)
    report = progress_file.read_report(directory)
    began, logged = _changed_at(directory / "request.json"), _changed_at(log)
    heard = max(began, logged, _changed_at(directory / progress_file.NAME))
    usage, now = bus.spending.on_task(run.task_id), report and bus.spending.of_run(report)
    if now:  # That it is not over makes no figure "so far" partial.
        now = replace(now, partial=False)
        usage = now if usage is None else usage + now
    silent = max(0, int(time.time() - heard)) if heard else 0
    return Progress(run.task_id, action_of(bus, run), silent, files, usage or None)


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0
