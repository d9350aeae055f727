"""The console through real ssh, whose client dies in the middle of a task."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from a2a_tui.admin.detached_worker import find_detached
from a2a_tui.queries.live_logs import running_here
from tests.support.gates import add_gated, no_detached_left
from tests.support.sshd import Sshd
from tests.support.world import PROGRAM, eventually


@pytest.fixture
def login(world, ann):
    """Gives a function that types once a text is shown. Leaving cuts the connection."""

    @contextmanager
    def session():
        env = {name: os.environ[name] for name in ("A2A_TUI_HOME", "GIT_CONFIG_GLOBAL", "PATH")}
        env |= {"TERM": "xterm-256color", "COLUMNS": 80, "LINES": 24}
        command = server.command(*PROGRAM, "--bus", ann.root, pty=True, env=env)
        screen = world.root / "screen"
        with (
            screen.open("wb") as output,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, bufsize=0) as client,
        ):

            def on_seeing(text, keys):
                eventually(lambda: text.encode() in screen.read_bytes())
                client.stdin.write(keys.encode())

            try:
                yield on_seeing
            finally:
                client.kill()

    with Sshd(world.root / "sshd") as server, no_detached_left(ann):
        server.require_pty()
        yield session


def test_an_embedded_worker_gives_back_and_a_detached_one_carries_on(world, ann, bob, login):
    gate = add_gated(ann)
    first = bob.send(to="slow")
    with login():
        eventually(lambda: running_here(ann.bus) == {first})
    eventually(lambda: not ann.bus.runs.has_live_worker())
    assert f"inbox/{first}.json" in world.paths()

    ann.cli("agent", "pause", "slow")
    with login() as on_seeing:
        on_seeing("Inbox", "w")
        on_seeing("What works here", "d")
        on_seeing("running since", "")
        worker = find_detached(ann.bus)
        ann.cli("agent", "resume", "slow")
        eventually(lambda: running_here(ann.bus) == {first})
    eventually(lambda: len(list((ann.bus.clone.state / "runs").glob("*.alive"))) == 1)
    second = bob.send(to="slow")
    gate.touch()
    answers = {f"outbox/res_{task}.json" for task in (first, second)}
    eventually(lambda: answers <= set(world.paths()))
    assert find_detached(ann.bus) == worker
    assert sum(subject.startswith("Release") for subject in world.subjects()) == 1
