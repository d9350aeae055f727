"""A bare remote and its participants, each with a real clone."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.admin.agents import add_agent
from a2a_tui.escalations.decide import list_escalations, resolve
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tasks import submit
from a2a_tui.tasks.sync import sync
from a2a_tui.worker.worker import Until, Worker
from tests.support.fork_server import can_fork, run_forked

REFERENCE_BUS = Path(__file__).parents[3] / "shared" / "reference-bus"
needs_reference_bus = pytest.mark.skipif(not REFERENCE_BUS.is_dir(), reason="no reference bus")
PROGRAM = [sys.executable, "-m", "a2a_tui"]


def git(directory, *arguments, check=True):
    identity = ["-c", "user.name=plain", "-c", "user.email=plain@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=directory, capture_output=True, text=True
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout.strip()


def run_program(words, cwd, may_fork=True):
    if may_fork and can_fork():
        return run_forked(["a2a_tui", *words], cwd)
    return subprocess.run([*PROGRAM, *words], capture_output=True, text=True, cwd=cwd)


def shell(script):
    """The command of an agent that runs this script."""
    return f"sh -c {shlex.quote(script)}"


def eventually(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def request(task_id, **fields):
    base = {"jsonrpc": "2.0", "method": "task.enqueue", "params": {"raw_prompt": "hello"}}
    base |= {"id": task_id, "sender_id": "plain", "timestamp": "2026-05-20T12:00:00Z"}
    return json.dumps(base | fields, indent=2)


def response(task_id, text="by hand"):
    outcome = {"result": {"text": text}, "error": None}
    return json.dumps({"jsonrpc": "2.0", **outcome, "id": task_id, "processed_by": "plain"})


class Plain:
    """What someone with only git and a text editor does in a clone."""

    def __init__(self, root):
        self.root = root

    def git(self, *arguments, check=True):
        return git(self.root, *arguments, check=check)

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def drop(self, task_id, **fields):
        self.write(f"inbox/{task_id}.json", request(task_id, **fields))

    def move(self, task_id, source, target):
        (self.root / source / f"{task_id}.json").rename(self.root / target / f"{task_id}.json")

    def answer(self, task_id, text="by hand", source="inbox"):
        self.write(f"outbox/res_{task_id}.json", response(task_id, text))
        self.move(task_id, source, "archive")

    def commit(self, message="Work by hand"):
        self.git("add", "-A")
        self.git("commit", "-m", message)

    def push(self, message="Work by hand"):
        self.commit(message)
        self.git("push")

    @property
    def is_clean(self):
        return self.git("status", "--porcelain") == ""


class Participant(Plain):
    """A clone that a2a-tui works in: through its operations, or as a process."""

    def __init__(self, world, bus):
        super().__init__(bus.root)
        self.world, self.bus = world, bus

    def add_agent(self, name="echo", command="cat", **settings):
        add_agent(self.bus, name, AgentConfig(command=command, **{"trust": ["anyone"]} | settings))

    def send(self, text="hello", to="echo", **options):
        return submit.send(self.bus, text, to=to, **options).id

    def sync(self):
        return sync(self.bus)

    def drain(self, **options):
        return Worker(self.bus, until=Until.DRAINED, **options).run()

    def show(self, task_id):
        return task_detail(self.bus, task_id)

    def state(self, task_id):
        return self.show(task_id).task.state

    def states(self):
        return {task.id: task.state for task in all_tasks(self.bus)}

    def escalations(self):
        return list_escalations(self.bus)

    def resolve(self, kind, action):
        (found,) = [item for item in self.escalations() if item.kind == kind]
        resolve(self.bus, found.id, action, "because")
        return found

    def cli(self, *arguments, status=0):
        return self.world.cli("--bus", self.root, *arguments, status=status)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def start(self, *arguments):
        return self.world.start("--bus", self.root, *arguments)


class World:
    def __init__(self, root, forks=False):
        self.root, self._forks = root, forks
        self.remote = root / "remote.git"
        self._processes = []
        git(root, "init", "--quiet", "--bare", str(self.remote))

    def init(self, name):
        bus = init_and_join.init_bus(self.root / name, str(self.remote), name)
        git(self.remote, "symbolic-ref", "HEAD", "refs/heads/main")
        return Participant(self, bus)

    def init_local(self, name):
        return Participant(self, init_and_join.init_bus(self.root / name, None, name))

    def join(self, name):
        return Participant(self, init_and_join.join_bus(str(self.remote), self.root / name, name))

    def plain_clone(self, name="plain"):
        git(self.root, "clone", "--quiet", str(self.remote), name)
        return Plain(self.root / name)

    def subjects(self):
        return git(self.remote, "log", "--format=%s", "--reverse").splitlines()

    def paths(self):
        return git(self.remote, "ls-tree", "-r", "--name-only", "HEAD").splitlines()

    def read(self, path):
        return git(self.remote, "show", f"HEAD:{path}")

    def go_down(self):
        self.remote.rename(self.root / "remote.down")

    def come_up(self):
        (self.root / "remote.down").rename(self.remote)

    def hook(self, name, script):
        path = self.remote / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def cli(self, *arguments, status=0, cwd=None):
        done = run_program(list(map(str, arguments)), cwd or self.root, self._forks)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments):
        with (self.root / f"process-{len(self._processes)}.log").open("w") as log:
            command = [*PROGRAM, *map(str, arguments)]
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.root)
        self._processes.append(process)
        return process

    def close(self):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
