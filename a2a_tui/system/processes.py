"""Start a process apart from our terminal, read its output, and end it with its descendants.

A handler that is ended gets TERM, and then KILL. On Linux its keeper holds all its descendants. On
macOS, or if the keeper was killed, they are found by their session, their parents and `A2A_RUN` in
their environment, so one that has shed all three escapes.
"""

import hashlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import psutil

MARK = "A2A_RUN"
"""An environment variable by which a handler's processes are found, wherever they moved."""
Take = Callable[[bytes], None]
_TURN_SECONDS = 0.1
_DRAIN_SECONDS = 0.2


def spawn_apart(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: IO[bytes] | int = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """Start a process in a new session.

    A session of its own has no terminal to prompt on, and outlives a kill of our group.
    """
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def spawn_in_background(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], lock: int, niceness: int = 19
) -> subprocess.Popen[bytes]:
    """Start a process, by default at the lowest priority, with no tie to our output.

    It holds `lock` until it ends.
    """
    return subprocess.Popen(
        ["nice", "-n", str(niceness), *command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=[lock],
    )


def run_apart(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, timeout: float | None
) -> subprocess.CompletedProcess[bytes]:
    process = spawn_apart(command, cwd, env, subprocess.PIPE if stdin else subprocess.DEVNULL)
    try:
        out, err = process.communicate(stdin or None, timeout)
    except (subprocess.TimeoutExpired, KeyboardInterrupt) as interruption:
        # TERM lets git remove its lock files; KILL would leave them on a path remote.
        end_group(process.pid)
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=1)
        if isinstance(interruption, KeyboardInterrupt):
            raise
        raise TimeoutError(f"no answer within {timeout:g} s") from None
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def kill_with_children(pid: int) -> None:
    """Kill a child of ours that shares our process group, and all that it has started."""
    import psutil

    with suppress(psutil.Error):
        for process in (*psutil.Process(pid).children(recursive=True), psutil.Process(pid)):
            with suppress(psutil.Error):
                process.kill()


def end_group(leader: int, *, force: bool = False) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL if force else signal.SIGTERM)


def end_marked(mark: str, grace: float, leader: int | None = None) -> None:
    """TERM every process of a run, then KILL those still alive after `grace` seconds."""
    import psutil

    doomed = _processes_of(mark, leader)
    # Parents first, or a shell that waits for a child would end before it could run its trap.
    for process in sorted(doomed, key=lambda each: (start_time(each.pid) or 0, each.pid)):
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + grace
    while any(map(_is_alive, doomed)) and time.monotonic() < deadline:
        time.sleep(0.02)
    deadline = time.monotonic() + 3
    while time.monotonic() < deadline:
        doomed = set(filter(_is_alive, doomed | _processes_of(mark, leader)))
        if not doomed:
            return
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def keeper_name(mark: str) -> str:
    """Return the process name of the keeper that holds this run. Linux allows 15 characters."""
    return f"a2a-{hashlib.sha256(mark.encode()).hexdigest()[:11]}"


def await_keeper(mark: str, timeout: float) -> None:
    """Wait until the keeper of a dead worker's run has killed what the handler left."""
    import psutil

    name, deadline = keeper_name(mark), time.monotonic() + timeout
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while process.name() == name and _is_alive(process) and time.monotonic() < deadline:
                time.sleep(0.01)


def start_time(pid: int) -> float | None:
    """Return when a process started.

    With the pid, this identifies a process even after the number is reused.
    """
    import psutil

    try:
        return psutil.Process(pid).create_time()
    except psutil.Error:
        return None


def oldest_child(pid: int) -> int | None:
    import psutil

    with suppress(psutil.Error, ValueError):
        return min((each.create_time(), each.pid) for each in psutil.Process(pid).children())[1]
    return None


def _processes_of(mark: str, leader: int | None) -> set["psutil.Process"]:
    import psutil

    found, keeper = set(), keeper_name(mark)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.name() == keeper:
                found |= set(process.children(recursive=True))
            elif os.getsid(pid) == leader or process.environ().get(MARK) == mark:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid()}


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def spawn_daemon(command: Sequence[str], log: Path) -> threading.Event:
    """Start a daemon, and return an event that is set if it ends while this process lives."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    has_ended = threading.Event()

    def reap() -> None:
        process.wait()
        has_ended.set()

    threading.Thread(target=reap, name="reaper", daemon=True).start()
    return has_ended


def ask_to_end(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)


class Process(Protocol):
    @property
    def stdout(self) -> IO[bytes] | None: ...
    @property
    def stderr(self) -> IO[bytes] | None: ...
    def poll(self) -> int | None: ...
    def wait(self, timeout: float, /) -> int: ...


def pump(process: Process, take_out: Take, take_err: Take, check: Callable[[], None]) -> int:
    """Read until it ends, and return its status. `check` is called often, and may raise."""
    with selectors.DefaultSelector() as selector:
        for pipe, take in (process.stdout, take_out), (process.stderr, take_err):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, take)
        # Not until the pipes close: a child left in the background keeps them open.
        while (status := process.poll()) is None:
            if selector.get_map():
                _read_ready(selector, _TURN_SECONDS)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TURN_SECONDS)
            if process.poll() is None:
                check()
        deadline = time.monotonic() + _DRAIN_SECONDS
        while selector.get_map() and _read_ready(selector, 0) and time.monotonic() < deadline:
            pass
    return status


def _read_ready(selector: selectors.BaseSelector, timeout: float) -> bool:
    ready = selector.select(timeout)
    for key, _ in ready:
        if chunk := os.read(key.fd, 1 << 20):
            key.data(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)
