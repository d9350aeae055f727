"""Run `python -m a2a_tui` in a process that is forked with the common imports done.

They are most of what a short command costs. The process has its own environment, directory and
streams, and ends as any Python does. Only its parent, and what /proc shows of how it was started,
differ from a fresh one's.
"""

import atexit
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

_READ_AT_START = ("PYTHON", "PYDANTIC", "LANG", "LC_", "LD_", "SSL_", "TZ")
_lock, _control = threading.Lock(), None


def _read_at_start():
    variables = {name: os.environ[name] for name in os.environ if name.startswith(_READ_AT_START)}
    return {"PYDANTIC_DISABLE_PLUGINS": "__all__"} | variables


_USUAL = _read_at_start()
for _name in "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED":  # No test has these.
    _USUAL.pop(_name, None)


def can_fork():
    """Not once a test has set a variable that only a starting interpreter would heed."""
    return sys.platform == "linux" and _read_at_start() == _USUAL


def run_forked(arguments, cwd):
    """Do as `subprocess.run` does with `capture_output` and `text`."""
    (line, theirs), (out, their_out), (err, their_err) = Pipe(), os.pipe(), os.pipe()
    with line, open(out) as stdout, open(err) as stderr, ThreadPoolExecutor(1) as thread:
        with theirs, open(their_out, "wb"), open(their_err, "wb"):
            socket.send_fds(_server(), [b"."], [theirs.fileno(), 0, their_out, their_err])
        line.send((arguments, os.path.abspath(cwd), dict(os.environ), _umask()))
        pid = line.recv()
        try:
            errors = thread.submit(stderr.read)
            said = stdout.read(), errors.result()
            return subprocess.CompletedProcess(arguments, line.recv(), *said)
        except BaseException:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise


def _umask():
    """Read it without setting it, which another thread might notice."""
    return int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8)


def _server():
    global _control
    with _lock:
        if _control is None:
            ours, theirs = socket.socketpair()
            with theirs:
                # Python sets up its streams by their kind, and a command's will be pipes.
                server = subprocess.Popen(
                    [sys.executable, "-m", __name__, str(theirs.fileno())],
                    cwd=Path(__file__).parents[2],
                    env=_USUAL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                )
            assert ours.recv(1), server.communicate()[1].decode()
            atexit.register(lambda: (ours.close(), server.kill(), server.wait()))
            _control = ours
    return _control


def _serve(control):
    """Return in a new process for each command, with its connection and its streams."""
    control.send(b".")
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if os.fork() == 0:
            control.close()
            return Connection(descriptors[0]), descriptors[1:]
        for descriptor in descriptors:
            os.close(descriptor)
    sys.exit()


def _become_the_command(line, streams):
    """Fork once more, so that a parent is there to tell how the command ended."""
    arguments, cwd, environment, umask = line.recv()
    if pid := os.fork():
        for stream in streams:
            os.close(stream)
        line.send(pid)
        line.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    line.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[0], sys.argv[1:] = cwd, arguments
    runpy.run_module("a2a_tui", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    import tests.support.warm_imports  # noqa: F401

    _become_the_command(*_serve(socket.socket(fileno=int(sys.argv[1]))))
