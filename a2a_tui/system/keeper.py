"""The keeper: a program that starts a command, and kills whatever that command leaves running.

It is a Linux child subreaper, so a descendant that loses its parent becomes its child, however it
detached itself. It runs one command at a time, so all its children are that command's.
`keeper_pool.py` starts it, with a socket as stdin. It runs without site-packages, to start quickly.
"""

import marshal
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from typing import Any

KILL_SECONDS = 10
"""How long it goes on killing before it gives up."""

_ORPHAN_GRACE_SECONDS = 2
_IDLE_NAME = b"a2a-keeper"
_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_LENGTH_BYTES = 4


def send(line: socket.socket, message: Any) -> None:
    """Send one message. If the other side is gone, the next `receive` says so."""
    data = marshal.dumps(message)
    with suppress(ConnectionError):
        line.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)


def receive(line: socket.socket) -> Any:
    """Return the next message, or raise EOFError if the other side is gone."""
    return marshal.loads(_read(line, int.from_bytes(_read(line, _LENGTH_BYTES))))


def _read(line: socket.socket, size: int) -> bytes:
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (chunk := line.recv(size - len(data))):
            data += chunk
    if len(data) < size:
        raise EOFError
    return data


def _serve(line: socket.socket) -> None:
    import ctypes  # Here, so that importing this module does not load it.

    prctl = ctypes.CDLL(None).prctl
    if prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) != 0:
        return
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # It must outlast a shutdown's signals. A handler, unlike SIG_IGN, is not inherited.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, frame: None)
    send(line, "ready")
    while not _has_children():
        prctl(_PR_SET_NAME, _IDLE_NAME)
        streams = socket.recv_fds(line, 1, 3)[1]
        name, command, cwd, env = receive(line)
        prctl(_PR_SET_NAME, name)
        try:
            process = _start(command, cwd, env, streams)
        except OSError as error:
            send(line, (error.errno, error.strerror))
        except ValueError as error:
            send(line, str(error))
        else:
            send(line, process.pid)
            _keep(line, process)


def _start(
    command: list[bytes], cwd: bytes, env: dict[bytes, bytes], streams: list[int]
) -> subprocess.Popen[bytes]:
    stdin, out, err = streams
    try:
        return subprocess.Popen(
            command, cwd=cwd, env=env, stdin=stdin, stdout=out, stderr=err, start_new_session=True
        )
    finally:
        for stream in streams:
            os.close(stream)


def _keep(line: socket.socket, process: subprocess.Popen[bytes]) -> None:
    while (ended := os.wait())[0] != process.pid:
        pass
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    has_leftovers = _has_children()
    send(line, (process.returncode, has_leftovers))
    if not has_leftovers:
        return
    try:
        receive(line)  # The word to kill. Until then they may be winding down after a TERM.
    except EOFError:
        deadline = time.monotonic() + _ORPHAN_GRACE_SECONDS
        while _has_children() and time.monotonic() < deadline:
            time.sleep(0.02)
    _kill_descendants()
    send(line, _has_children())


def _kill_descendants() -> None:
    """Kill our children, then theirs as they become ours, until none is left."""
    deadline = time.monotonic() + KILL_SECONDS
    while _has_children() and time.monotonic() < deadline:
        # Newest first, to catch one that forks and exits over and over.
        pids = (int(name) for name in reversed(os.listdir("/proc")) if name.isdigit())
        killed = [_kill(pid) for pid in pids if _is_child(pid)]
        if killed and not any(killed):
            return
        time.sleep(0.001)


def _kill(child: int) -> bool:
    """Kill a child and its group. False if it runs as another user."""
    # Its number is not reused until we reap it, and no stranger can join a group in its session.
    with suppress(OSError):
        if (group := os.getpgid(child)) != os.getpgrp():
            os.killpg(group, signal.SIGKILL)
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    return True


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _has_children() -> bool:
    """Reap those that have ended, and say whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(socket.socket(fileno=0))
    os._exit(0)  # The worker waits for this at its own exit, and there is nothing to flush.
