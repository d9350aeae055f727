"""The one worker of a clone that belongs to no terminal: start it, find it, stop it."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.queries.live_logs import last_lines
from a2a_tui.system.locks import is_locked, locked, try_lock
from a2a_tui.system.processes import ask_to_end, spawn_daemon

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Detached:
    pid: int
    machine: str
    since: float
    jobs: int | None


def find_detached(bus: Bus) -> Detached | None:
    """Return the detached worker, if one runs.

    Its note counts only while it is locked, so a killed worker is never taken for alive.
    """
    note = read_state(_note_path(bus)) if is_locked(_note_path(bus)) else None
    return Detached(**note) if note else None


def worker_log(bus: Bus) -> Path:
    return bus.clone.state / "worker.log"


@contextmanager
def serving(bus: Bus, jobs: int | None) -> Iterator[None]:
    """Make this process the detached worker."""
    # A lock apart from the note's, which everyone who looks takes for an instant.
    if (seat := try_lock(bus.clone.state / "worker.lock")) is None:
        raise BusError("a detached worker already runs on this bus; see `a2a-tui work --status`")
    try:
        me = Detached(os.getpid(), socket.gethostname(), time.time(), jobs)
        write_state(_note_path(bus), vars(me))
        with locked(_note_path(bus), _PATIENCE_SECONDS):
            try:
                yield
            finally:
                _note_path(bus).unlink(missing_ok=True)
    finally:
        os.close(seat)


def ended_abruptly(bus: Bus) -> bool:
    """Return whether the last detached worker was killed, or its machine went down."""
    return _note_path(bus).exists() and find_detached(bus) is None


def start_detached(bus: Bus, jobs: int | None = None) -> Detached:
    """Start the detached worker unless it runs already, and return it once it runs."""
    bus.config()  # A fault in it is best told to the person who is still here.
    with locked(bus.clone.state / "worker-start.lock", _PATIENCE_SECONDS):
        if found := find_detached(bus):
            return found
        # -P keeps the current directory, which may be the bus, off the import path.
        command = [sys.executable, "-P", "-m", "a2a_tui", "--bus", str(bus.root), "work"]
        command += ["--service", *(["--jobs", str(jobs)] if jobs else [])]
        has_ended = spawn_daemon(command, worker_log(bus))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := find_detached(bus)):
            if has_ended.wait(0.05) or time.monotonic() > deadline:
                said = " ".join(last_lines(worker_log(bus), 1)) or f"see {worker_log(bus)}"
                raise BusError(f"the detached worker did not start: {said}")
        return found


def stop_detached(bus: Bus) -> bool:
    """Stop the detached worker and wait until it has given its tasks back.

    Return False if none ran.
    """
    if (found := find_detached(bus)) is None:
        return False
    if found.machine != socket.gethostname():
        raise BusError(f"the detached worker runs on {found.machine}; stop it there")
    ask_to_end(found.pid)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while find_detached(bus) == found:
        if time.monotonic() > deadline:
            raise BusError("the detached worker is still winding up; a second stop ends it at once")
        time.sleep(0.05)
    return True


def _note_path(bus: Bus) -> Path:
    return bus.clone.state / "detached.json"
