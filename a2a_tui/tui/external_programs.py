"""Lend the terminal to the person's editor, pager or shell."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from textual.app import App, SuspendNotSupported

from a2a_tui.coding.ports import worktree_port
from a2a_tui.errors import BusError
from a2a_tui.protocol import jsonfile
from a2a_tui.system.signals import leaving_interrupts_to_children
from a2a_tui.text import inert

_HANG_UP_SECONDS = 1
_borrowers: set[int] = set()
"""The pid of the program that has the terminal, if one does."""


def editor() -> list[str]:
    return _chosen("VISUAL", "EDITOR") or ["vi"]


def pager() -> list[str]:
    return _chosen("PAGER") or ["less"]


def run_in_terminal(
    app: App[object],
    command: Sequence[str],
    worktree: Path | None = None,
    variables: Mapping[str, str] | None = None,
    greeting: str = "",
) -> int:
    """Run a program in the console's terminal, and return its exit status.

    Blocks the UI thread until the program ends. The worker carries on meanwhile.
    With `worktree`, it runs there and has that worktree's `A2A_PORT`.
    """
    try:
        if app.is_headless:
            return _run(command, worktree, variables or {})
        with app.suspend():
            if greeting:
                print(inert(greeting), file=sys.__stdout__, flush=True)
            return _run(command, worktree, variables or {})
    except SuspendNotSupported:
        raise BusError("this terminal cannot be lent to another program") from None


def edit_text(app: App[object], text: str, name: str = "text.md") -> str:
    return jsonfile.text_of(edit_bytes(app, text.encode(), name)).replace("\r\n", "\n")


def edit_bytes(app: App[object], content: bytes, name: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="a2a-tui-") as directory:
        path = Path(directory, name)
        path.write_bytes(content)
        if status := run_in_terminal(app, [*editor(), str(path)]):
            raise BusError(f"{editor()[0]} ended with status {status}, so the text is unchanged")
        return path.read_bytes()


def end_running_program() -> None:
    """Hang up on the program that has the terminal and on its children. Kill those that stay."""
    import psutil

    processes = []
    for pid in list(_borrowers):
        with suppress(psutil.Error):
            borrower = psutil.Process(pid)
            processes += [borrower, *borrower.children(recursive=True)]
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(signal.SIGHUP)
    deadline = time.monotonic() + _HANG_UP_SECONDS
    while _borrowers and time.monotonic() < deadline:
        time.sleep(0.02)
    if _borrowers:  # Otherwise what remains was started to outlive a hang-up, as by nohup.
        for process in processes:
            with suppress(psutil.Error):
                process.kill()


def _run(command: Sequence[str], worktree: Path | None, variables: Mapping[str, str]) -> int:
    reserved: AbstractContextManager[dict[str, str]] = nullcontext({})
    if worktree:
        reserved = worktree_port(worktree, may_be_in_use=True)
    try:
        with (
            reserved as port,
            leaving_interrupts_to_children(),
            subprocess.Popen(
                command, cwd=worktree, env={**os.environ, **variables, **port}
            ) as process,
        ):
            _borrowers.add(process.pid)
            try:
                return process.wait()
            finally:
                _borrowers.discard(process.pid)
    except OSError:
        return 127  # As a shell says it. Raising would leave the console suspended.


def _chosen(*variables: str) -> list[str]:
    name = next((name for name in variables if os.environ.get(name, "").strip()), None)
    try:
        return shlex.split(os.environ[name]) if name else []
    except ValueError as error:
        raise BusError(f"${name} cannot be split like a shell line: {error}") from None
