"""Run `python -m` in a process that is forked from a server with the imports done.

They are most of what a short command costs. The process has its own environment, directory and
streams, and ends as any Python does. Only its parent, and what /proc shows of how it was started,
differ from a fresh one's.
"""

import atexit
import gc
import importlib
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

COMMON = "tests.support.warm_imports"
_READ_AT_START = ("PYTHON", "PYDANTIC", "LANG", "LC_", "LD_", "SSL_", "TZ")
_lock = threading.Lock()


def _read_at_start(env):
    variables = {name: env[name] for name in env if name.startswith(_READ_AT_START)}
    return {"PYDANTIC_DISABLE_PLUGINS": "__all__"} | variables


_USUAL = _read_at_start(os.environ)
for _name in "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED":  # No test has these.
    _USUAL.pop(_name, None)


def can_fork():
    """Not once a test has set a variable that only a starting interpreter would heed."""
    return sys.platform == "linux" and _read_at_start(os.environ) == _USUAL


class Forked:
    """As much of a `Popen` as tests use."""

    def __init__(self, line, stdout):
        self._line, self.stdout, self.returncode = line, stdout, None
        self.pid = line.recv()

    def wait(self):
        if self.returncode is None:
            self.returncode = self._line.recv()
        return self.returncode

    def kill(self):
        if self.returncode is None and not self._line.poll():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


@contextmanager
def forked(words, cwd, env=os.environ, imports=(COMMON,), stdin=0, stderr=2):
    """`words` are a module and its arguments. The process is killed if it outlasts the block."""
    with _lock:
        server = _server(imports, tuple(sorted(_read_at_start(env).items())))
    (line, theirs), (out, their_out) = Pipe(), os.pipe()
    with line, open(out) as stdout:
        with theirs, open(their_out, "wb"):
            socket.send_fds(server, [b"."], [theirs.fileno(), stdin, their_out, stderr])
        line.send((list(map(str, words)), os.path.abspath(cwd), dict(env), _umask()))
        process = Forked(line, stdout)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def run_forked(words, cwd, **options):
    """Do as `subprocess.run` does with `capture_output` and `text`."""
    err, their_err = os.pipe()
    with (
        open(err) as stderr,
        ThreadPoolExecutor(1) as thread,
        open(their_err, "wb") as theirs,
        forked(words, cwd, stderr=their_err, **options) as process,
    ):
        theirs.close()
        errors = thread.submit(stderr.read)
        said = process.stdout.read(), errors.result()
        return subprocess.CompletedProcess(words, process.wait(), *said)


def _umask():
    """Read it without setting it, which another thread might notice."""
    return int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8)


@cache
def _server(imports, variables):
    ours, theirs = socket.socketpair()
    with theirs:
        # Python sets up its streams by their kind, and a command's will be pipes.
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(theirs.fileno()), *imports],
            cwd=Path(__file__).parents[2],
            env=dict(variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
        )
    assert ours.recv(1), server.communicate()[1].decode()
    atexit.register(lambda: (ours.close(), server.kill(), server.wait()))
    return ours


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
    (module, *arguments), cwd, environment, umask = line.recv()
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
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for _name in sys.argv[2:]:
        importlib.import_module(_name)
        if _name.endswith(".__main__"):  # It is to run, and only what it imports is to stay.
            del sys.modules[_name]
    assert len(os.listdir("/proc/self/task")) == 1, "a fork would lose a thread"
    gc.freeze()
    _become_the_command(*_serve(socket.socket(fileno=int(sys.argv[1]))))
