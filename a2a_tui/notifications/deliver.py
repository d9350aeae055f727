"""Give a message to a target. As a program, it delivers one backlog and records the outcome.

A worker starts that program and need not wait for it, so no target can hold up its work or its
end, and a message that is under way when the worker goes is not sent twice.
"""

import json
import os
import shlex
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from a2a_tui import extras
from a2a_tui.errors import BusError
from a2a_tui.notifications.message import for_chat, message_of
from a2a_tui.notifications.targets import Target, Targets, masked
from a2a_tui.system.processes import end_group, pump, spawn_apart
from a2a_tui.text import one_line

TIMEOUT_SECONDS = 60
_KEPT_BYTES = 2000


class NotDelivered(BusError):
    pass


def deliver(target: Target, message: dict[str, Any], timeout: float = TIMEOUT_SECONDS) -> None:
    """Raise BusError unless the target took the message."""
    if target.url:
        extras.require("notify", "apprise")
        title, body = for_chat(f"a2a-tui: {message['bus']}"), for_chat(message["text"])
        command = _program("a2a_tui.notifications.apprise_url")
        status, said = _run(command, {"url": target.url, "title": title, "body": body}, timeout)
        why = said or "the service did not take it"
    else:
        status, said = _run(shlex.split(target.command or ""), message, timeout)
        why = f"the command exited with status {status}" + (f": {said}" if said else "")
    if status:
        raise NotDelivered(why)


def delivering_command(targets: Targets, name: str, bus: str) -> list[str]:
    """Return the program that delivers a backlog. It must be handed the target's lock."""
    module = "a2a_tui.notifications.deliver"
    return [*_program(module), str(targets.config_file), str(targets.state), name, bus]


def _program(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def _run(command: list[str], given: dict[str, Any], timeout: float) -> tuple[int, str]:
    """Return the command's exit status, and the last line of its errors."""
    errors, deadline = bytearray(), time.monotonic() + timeout

    def keep(chunk: bytes) -> None:
        errors[:] = (errors + chunk)[-_KEPT_BYTES:]

    def check() -> None:
        if time.monotonic() > deadline:
            raise NotDelivered(f"it did not answer within {timeout:g} s")

    with tempfile.TemporaryFile() as stdin:
        stdin.write(json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n")
        stdin.seek(0)
        # Never in the bus's checkout, where a partner decides what a relative path leads to.
        directory = Path.home() if Path.home().is_dir() else Path("/")
        try:
            process = spawn_apart(command, directory, os.environ, stdin)
        except OSError as error:
            raise NotDelivered(f"{command[0]} cannot be run: {error.strerror}") from None
    with process:
        try:
            status = pump(process, lambda chunk: None, keep, check)
        except BaseException:
            end_group(process.pid, force=True)
            raise
    last = errors.decode(errors="replace").strip().rpartition("\n")[2]
    return status, one_line(masked(last))


def _deliver_backlog(targets: Targets, name: str, bus: str) -> None:
    backlog = targets.backlog(name)
    try:
        deliver(targets.get(name), message_of(bus, backlog.events, backlog.unlisted))
        backlog = backlog.delivered()
    except (BusError, OSError) as error:
        backlog = replace(backlog, error=str(error), tried_at=time.time())
    if targets.has(name):
        targets.keep(name, backlog)


if __name__ == "__main__":
    _deliver_backlog(Targets(Path(sys.argv[1]), Path(sys.argv[2])), *sys.argv[3:])
