"""The tasks that run in this clone, under any of its workers, and the ends of their logs."""

import os
import re
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.text import inert

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_LONGEST_LINE = 400


def log_path(bus: Bus, task_id: str) -> Path:
    """Return the path of a task's log, which stays on the machine that ran it."""
    return bus.clone.state / "logs" / f"{path_key(task_id)}.log"


def running_here(bus: Bus) -> set[str]:
    return {run.task_id for run in runs_here(bus)}


def runs_here(bus: Bus) -> list[Run]:
    runs = bus.runs.all()
    alive = set(filter(bus.runs.is_alive, {run.worker for run in runs}))
    return [run for run in runs if run.worker in alive and run.pid]


def last_lines(path: Path, count: int) -> list[str]:
    """Return a log's last lines, inert, at a cost that does not grow with the log."""
    try:
        with path.open("rb") as log:
            size, wanted = log.seek(0, os.SEEK_END), count * _LONGEST_LINE
            log.seek(max(0, size - wanted))
            lines = log.read(wanted).decode(errors="replace").removesuffix("\n").split("\n")
    except FileNotFoundError:
        return []
    if size > wanted and len(lines) > 1:
        del lines[0]  # Its start was not read.
    return [_as_last_drawn(line) for line in lines[-count:]] if size else []


def _as_last_drawn(line: str) -> str:
    """Return a line as a terminal would leave it, after a progress bar has redrawn it."""
    line = line.rstrip("\r").rpartition("\r")[2]
    return inert(_COLOUR.sub("", line)[:_LONGEST_LINE]).expandtabs(4)
