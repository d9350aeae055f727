"""Run one handler process and read its result."""

import math
import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from a2a_tui.agents.handler import RETRY_LATER, RetryLater, TaskFailed
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.usage import Usage
from a2a_tui.sandbox.choose import choose, confined
from a2a_tui.sandbox.mechanism import Launch, Unenforceable
from a2a_tui.sandbox.policy import Policy
from a2a_tui.sandbox.refusals import Refusals
from a2a_tui.system.keeper_pool import spawn_kept
from a2a_tui.system.processes import Process, ask_to_end, end_group, end_marked, pump
from a2a_tui.system.signals import TERMINATED
from a2a_tui.text import one_line, size_in_words

_GRACE_SECONDS = 5
_QUOTED_BYTES = 2000
_SHUTDOWN_SECONDS = 2


class Log(Protocol):
    def write(self, chunk: bytes, /) -> object: ...


class LocalNote(bytes):
    """A line for the log alone. It tells of this machine's files, so no result may quote it."""


class Interrupted(Exception):
    """The handler was told to stop, and has."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    directory: Path
    environment: Mapping[str, str]
    stdin: Path
    timeout: float
    mark: str
    winds_down: bool = False
    """Whether it is told to stop before its children are, so that it can tell them itself."""
    policy: Policy | None = None
    """What it is confined to, if its agent has a sandbox."""
    called: str = "the agent"
    """What the message of a failure calls it."""

    def run(
        self,
        log: Log,
        stop: threading.Event,
        on_start: Callable[[int], None],
        on_usage: Callable[[Usage], None] = lambda usage: None,
    ) -> dict[str, Any]:
        """Return the handler's result. However it ends, its descendants are ended first."""
        launch = Launch(self.arguments, self.environment, self.directory)
        if self.policy is None:
            output = _Output(log, self.called)
            return output.result(self._run(launch, output, stop, on_start), on_usage)
        output = _Output(log, self.called, refusals := Refusals(self.policy))
        try:
            mechanism = choose(self.policy)
            with confined(replace(launch, log=output.note), self.policy, mechanism) as inside:
                status = self._run(inside, output, stop, on_start, mechanism.main_process)
        except Unenforceable as problem:
            message = f"{self.called} was not run, for lack of a sandbox: {problem}"
            raise TaskFailed(message) from None
        finally:
            for note in refusals.notes():
                output.note(note)
        try:
            return output.result(status, on_usage)
        except TaskFailed as failure:
            if lack := refusals.lack_of_memory(status, str(failure)):
                message = output.quoting_log(f"{self.called} {lack}")
                raise TaskFailed(message, failure.code) from None
            raise

    def _run(
        self,
        launch: Launch,
        output: "_Output",
        stop: threading.Event,
        on_start: Callable[[int], None],
        main_process: Callable[[int], int | None] = lambda pid: pid,
    ) -> int:
        with self.stdin.open("rb") as stdin:
            try:
                process = spawn_kept(
                    launch.arguments, launch.directory, launch.environment, stdin, self.mark
                )
            except OSError as error:
                program = os.path.basename(self.arguments[0])
                raise TaskFailed(f"cannot start {program}: {error.strerror}") from None
        with process:
            try:
                on_start(process.pid)
                status = self._pump(process, output, stop)
            except BaseException:
                if self.winds_down and process.poll() is None:
                    ask_to_end(main_process(process.pid) or process.pid)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_GRACE_SECONDS)
                end_marked(self.mark, _GRACE_SECONDS, leader=process.pid)
                raise
            end_group(process.pid, force=True)
        # A shutdown signals every process, in any order. That is no failure of the task.
        if status and stop.wait(_SHUTDOWN_SECONDS * (status in TERMINATED)):
            raise Interrupted
        return status

    def _pump(self, process: Process, output: "_Output", stop: threading.Event) -> int:
        deadline = time.monotonic() + self.timeout

        def check() -> None:
            if stop.is_set():
                raise Interrupted
            if time.monotonic() > deadline:
                message = f"{self.called} timed out after {self.timeout:g} s"
                raise TaskFailed(output.quoting_log(message), ErrorCode.TIMED_OUT)

        return pump(process, output.take_out, output.take_log, check)


class _Output:
    def __init__(self, log: Log, called: str, refusals: Refusals | None = None) -> None:
        self._log, self._called, self._refusals = log, called, refusals
        self._out = bytearray()
        self._logged = 0
        self._log_end = b""

    def take_out(self, chunk: bytes) -> None:
        self._out += chunk
        _check_flood(self._called, "stdout", len(self._out), limits.MESSAGE_BYTES)

    def take_log(self, chunk: bytes) -> None:
        self._logged += len(chunk)
        self._log_end = (self._log_end + chunk)[-_QUOTED_BYTES:]
        _check_flood(self._called, "stderr", self._logged, limits.LOG_BYTES)
        if self._refusals:
            self._refusals.take(chunk)
        with suppress(OSError):  # A full disk costs the log, not the task.
            self._log.write(chunk)

    def note(self, line: str) -> None:
        """Add a line of our own to the log."""
        with suppress(OSError):
            self._log.write(LocalNote(f"a2a-tui: {line}\n".encode(errors="replace")))

    def quoting_log(self, message: str) -> str:
        end = self._log_end.decode(errors="replace").strip()
        return f"{message}. Its log ends:\n{end}" if end else message

    def result(self, status: int, on_usage: Callable[[Usage], None]) -> dict[str, Any]:
        try:
            result = jsonfile.load_object(bytes(self._out))
        except jsonfile.Invalid:
            result = {"text": self._out.decode(errors="replace").removesuffix("\n")}
        if usage := Usage.read(result.get("usage")):
            on_usage(usage)
        if str(result.get("status")).strip().lower().replace("_", "-") == RETRY_LATER:
            raise _retry_later(result)
        if status == 0:
            return result
        match result:
            case {"error": {"code": int(code), "message": str(message)}}:
                raise TaskFailed(message, code)
        ending = f"exited with status {status}" if status > 0 else f"died of signal {-status}"
        raise TaskFailed(self.quoting_log(f"{self._called} {ending}"))


def _retry_later(result: Mapping[str, Any]) -> RetryLater:
    """Return what the result asks for. A wait that makes no sense must not cost the task."""
    said, given = one_line(str(result.get("message") or ""), 300), result.get("seconds")
    if given is None:
        return RetryLater(said)
    with suppress(ValueError):
        if 0 <= (seconds := float(str(given))) < math.inf:
            return RetryLater(said, seconds)
    problem = f'"seconds" must be a number from 0 up, so {one_line(repr(given), 40)} is ignored'
    return RetryLater(f"{said} ({problem})" if said else problem)


def _check_flood(called: str, stream: str, size: int, limit: int) -> None:
    if size > limit:
        message = f"{called} wrote more than {size_in_words(limit)} to {stream}"
        raise TaskFailed(f"{message}; large output belongs in files", ErrorCode.OUTPUT_REFUSED)
