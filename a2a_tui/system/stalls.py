"""Run a process for as long as it gets on, and end it when it stalls."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from a2a_tui.system.processes import Take, end_group, pump, spawn_apart

_LEAST_BYTES = 1024
"""Less than this may be nothing but a server's keep-alive packets."""


def run_while_moving(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], take_err: Take, patience: float
) -> int:
    """Return its status, or raise `TimeoutError` if it does nothing for `patience` seconds.

    Output counts, and so do the bytes that it moves: git is silent while it copies a repository
    from a path, and until a packet of up to 64 KB is whole.
    """
    moved_at = looked_at = time.monotonic()
    counted = 0

    def take(chunk: bytes) -> None:
        nonlocal moved_at
        take_err(chunk)
        moved_at = time.monotonic()

    def check() -> None:
        nonlocal moved_at, looked_at, counted
        if (now := time.monotonic()) - max(looked_at, moved_at) < patience / 8:
            return
        looked_at, count = now, _bytes_moved(process.pid, command[0])
        if abs(count - counted) >= _LEAST_BYTES:
            moved_at, counted = now, count
        elif now - moved_at >= patience:
            raise TimeoutError

    with spawn_apart(command, cwd, env) as process:
        try:
            return pump(process, lambda _: None, take, check)
        except BaseException:
            end_group(process.pid)  # TERM lets it clean up.
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            end_group(process.pid, force=True)
            raise


def _bytes_moved(leader: int, program: str) -> int:
    """Return what a process and its helpers of the same name have read and written.

    Others are left out, since ssh chats on an idle connection. macOS keeps no such count.
    """
    import psutil

    total = 0
    with suppress(psutil.Error):
        for process in (psutil.Process(leader), *psutil.Process(leader).children(recursive=True)):
            with suppress(psutil.Error):
                if psutil.LINUX and process.name().startswith(program):
                    counters = process.io_counters()
                    total += counters.read_chars + counters.write_chars
    return total
