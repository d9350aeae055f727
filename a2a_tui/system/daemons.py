"""A process that outlives the one that starts it, and its login."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def spawn_daemon(command: Sequence[str], log: Path) -> threading.Event:
    """The event is set if it ends while this process lives."""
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
