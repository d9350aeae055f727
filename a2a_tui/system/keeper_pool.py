"""Start a process under a keeper, so that none of its descendants outlives it."""

import atexit
import errno
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self

from a2a_tui.system import keeper
from a2a_tui.system.processes import MARK, end_marked, keeper_name, spawn_apart


def spawn_kept(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes], mark: str
) -> "KeptProcess | subprocess.Popen[bytes]":
    """Start a process under a keeper, with `mark` for `end_marked`. Only Linux has keepers."""
    env = {**env, MARK: mark}
    if sys.platform == "linux" and (free := _free_keeper()):
        return KeptProcess(free, command, cwd, env, stdin)
    return spawn_apart(command, cwd, env, stdin)


class _Keeper:
    def __init__(self) -> None:
        self.line, theirs = socket.socketpair()
        for end in self.line, theirs:
            end.settimeout(None)  # A program that embeds us may have set a default.
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__],
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def dismiss(self) -> None:
        self.line.close()
        self.process.kill()
        self.process.wait()


_idle: list[_Keeper] = []
"""Keepers are used again, because starting one costs more than a short task does."""


def _free_keeper() -> _Keeper | None:
    """Return an idle keeper or a new one, or None if this system cannot run one."""
    with suppress(IndexError):
        while (idle := _idle.pop()).process.poll() is not None:
            idle.dismiss()
        return idle
    try:
        new = _Keeper()
    except FileNotFoundError:  # Our Python was removed by an upgrade.
        return None
    try:
        keeper.receive(new.line)
    except EOFError:
        new.dismiss()
        return None
    return new


@atexit.register
def _dismiss_idle() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().dismiss()


os.register_at_fork(after_in_child=_idle.clear)


class KeptProcess:
    """A keeper's child, used like a `Popen`. Leaving its `with` block kills all that it left."""

    def __init__(
        self,
        free: _Keeper,
        command: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        stdin: IO[bytes],
    ) -> None:
        self.returncode: int | None = None
        self._keeper, self._mark = free, env[MARK]
        self._has_leftovers = True
        with ExitStack() as on_failure:
            on_failure.callback(free.dismiss)
            with ExitStack() as theirs:
                self.stdout, out = _pipe(on_failure, theirs)
                self.stderr, err = _pipe(on_failure, theirs)
                socket.send_fds(free.line, [b"."], [stdin.fileno(), out, err])
            self.pid = self._start(command, cwd, env)
            on_failure.pop_all()

    def _start(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> int:
        encode = os.fsencode
        variables = {encode(name): encode(value) for name, value in env.items()}
        name, words = encode(keeper_name(self._mark)), list(map(encode, command))
        keeper.send(self._keeper.line, (name, words, encode(cwd.absolute()), variables))
        try:
            answer = keeper.receive(self._keeper.line)
        except EOFError:
            end_marked(self._mark, 0)
            raise OSError(errno.ECHILD, "the process that was to start it was killed") from None
        if isinstance(answer, int):
            return answer
        raise ValueError(answer) if isinstance(answer, str) else OSError(*answer)

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float) -> int:
        if self.returncode is None:
            line = self._keeper.line
            line.settimeout(timeout)
            try:
                self.returncode, self._has_leftovers = keeper.receive(line)
            except (TimeoutError, BlockingIOError):
                raise subprocess.TimeoutExpired(str(self.pid), timeout) from None
            except EOFError:  # Someone killed the keeper, so `__exit__` will kill the process.
                self.returncode = -signal.SIGKILL
            finally:
                line.settimeout(None)
        assert self.returncode is not None
        return self.returncode

    def terminate(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(self.pid, signal.SIGTERM)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.stdout, self.stderr:
            if self._kill_leftovers():
                _idle.append(self._keeper)
            else:
                end_marked(self._mark, 0, leader=self.pid)
                self._keeper.dismiss()

    def _kill_leftovers(self) -> bool:
        """Return whether the keeper confirms that no descendant is left."""
        line = self._keeper.line
        with suppress(subprocess.TimeoutExpired, TimeoutError, EOFError):
            self.wait(keeper.KILL_SECONDS)
            if self._has_leftovers:
                line.settimeout(2 * keeper.KILL_SECONDS)
                keeper.send(line, "kill")
                self._has_leftovers = keeper.receive(line)
                line.settimeout(None)
        return not self._has_leftovers


def _pipe(readers: ExitStack, writers: ExitStack) -> tuple[IO[bytes], int]:
    reading, writing = os.pipe()
    writers.callback(os.close, writing)
    return readers.enter_context(open(reading, "rb", buffering=0)), writing
