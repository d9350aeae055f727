"""Remotes, clones and processes for one measurement."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from a2a_tui.admin import init_and_join
from a2a_tui.admin.agents import add_agent
from a2a_tui.bus.new_request import compose
from a2a_tui.local.config import AgentConfig
from a2a_tui.system.locks import locked
from a2a_tui.tasks.post import post, post_together
from benchmarks.buses import build_remote

PROGRAM = Path(sys.executable).with_name("a2a-tui")
HANDLER = "wc -c"


def run(*command, cwd=None, stdin=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-2000:]}")
    return done.stdout


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


class Stage(ExitStack):
    def __init__(self, per_connection=0.0, per_round_trip=0.0):
        """With no delay, remotes are paths."""
        super().__init__()
        self.root = Path(tempfile.mkdtemp(prefix="a2a-benchmark-"))
        self.callback(shutil.rmtree, self.root, ignore_errors=True)
        self._base = str(self.root)
        if per_connection or per_round_trip:
            script = Path(__file__).with_name("server.py")
            command = [sys.executable, script, self.root, per_connection, per_round_trip]
            server = self.enter_context(running(*command, stdout=subprocess.PIPE))
            self._base = f"git://127.0.0.1:{int(server.stdout.readline())}"

    def remote(self, name, finished=0):
        """The URL of a bus with so many finished tasks."""
        build_remote(self.root / f"{name}.git", finished, waiting=0)
        return f"{self._base}/{name}.git"

    def join(self, url, name, handler=None):
        bus = init_and_join.join_bus(url, Path(tempfile.mkdtemp(dir=self.root)), name)
        if handler:
            add_agent(bus, "counter", AgentConfig.of(command=handler, trust=["sender"]))
        return bus

    def worker(self, bus, *flags):
        return self.enter_context(running(PROGRAM, "--bus", bus.root, "work", *flags))

    def connections(self, kind):
        log = self.root / "connections"
        return log.read_text().split().count(kind) if log.exists() else 0


@contextmanager
def running(*command, stdout=subprocess.DEVNULL):
    process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def enqueue(bus, count, *, as_batch=False):
    """Send so many tasks in one push: each in a commit of its own, or all in one."""
    fields = {"method": "count", "params": {"raw_prompt": "hello"}, "recipient_id": "counter"}
    requests = [compose(bus.me, fields, {}) for _ in range(count)]
    sent = (post_together if as_batch else post)(bus, requests)
    assert all(item.delivered for item in sent), sent[0].notice
    return [item.id for item in sent]


def await_repack(bus):
    with locked(bus.clone.private / "repack.lock", 600):
        pass


def answers(remote):
    """How many responses a bare repository's tip holds."""
    return run("git", "-C", remote, "ls-tree", "main:outbox").count(b"\tres_")
