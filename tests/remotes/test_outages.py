"""A remote that is down or slow, and pushes whose outcome is unknown."""

import socket

import pytest

from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.tasks.submit import send
from tests.remotes.scenes import counting_agent, runs
from tests.support.world import eventually, git

# The serving process ends once the ref has moved, before it can report.
HANG_UP = '[ "$1" = committed ] && kill $PPID; exit 0'


@pytest.fixture
def gate(world, far):
    """Holds the next push on the server, its objects received, until it is opened."""
    git(world.remote, "config", "receive.keepAlive", "0")
    opened = world.remote / "open"
    wait = "for _ in $(seq 2000); do [ -e open ] || sleep 0.05; done"
    yield lambda: world.hook("pre-receive", f"touch held; {wait}"), opened.touch
    opened.touch()


def test_a_send_is_queued_while_the_remote_is_down(world, server, far):
    server.stop()
    sent = send(far.bus, "hello", to="data_analyst", task_id="t")
    assert (sent.delivered, sent.refused, far.bus.link().state) == (False, False, "offline")
    assert far.escalations() == []
    server.start()
    far.sync()
    assert "inbox/t.json" in world.paths()
    assert far.bus.link().state == "synced"


def test_a_silent_remote_times_out_and_is_given_longer_next_time(server, far, monkeypatch):
    server.stop()
    monkeypatch.setenv("A2A_TUI_GIT_TIMEOUT", "0.2")
    with socket.create_server(("127.0.0.1", server.port)):
        for seconds in ("0.2", "0.4"):
            with pytest.raises(RemoteUnreachable, match=f"no answer within {seconds} s"):
                far.sync()


@pytest.mark.parametrize("value", ["soon", "0", "nan", "inf"])
def test_a_senseless_timeout_is_named(ann, monkeypatch, value):
    monkeypatch.setenv("A2A_TUI_GIT_TIMEOUT", value)
    with pytest.raises(InputError, match="A2A_TUI_GIT_TIMEOUT"):
        ann.sync()


def test_pushes_that_land_and_are_never_acknowledged(world, far):
    far.add_agent(command=counting_agent(world))
    world.hook("reference-transaction", HANG_UP)
    assert send(far.bus, "hello", to="echo", task_id="t").delivered
    assert far.drain()
    assert runs(world) == ["t"]
    assert world.subjects()[-3:] == ["Send t", "Claim t", "Processed t"]
    assert far.escalations() == []


def test_a_claim_that_lands_after_its_worker_gave_up_is_not_stranded(world, far, gate, monkeypatch):
    far.add_agent(command=counting_agent(world))
    far.send(task_id="t")
    close, reopen = gate
    close()
    with monkeypatch.context() as patch:
        patch.setenv("A2A_TUI_GIT_TIMEOUT", "0.5")
        worker = far.start("work")
    eventually(lambda: (world.remote / "held").exists() and far.bus.link().state == "offline")
    worker.kill()
    worker.wait()
    assert not (world.root / "runs").exists()
    reopen()
    eventually(lambda: "Claim t" in world.subjects())
    assert far.drain()
    assert runs(world) == ["t"]
    assert (far.state("t"), far.escalations()) == ("completed", [])


def test_a_send_that_lands_late_is_not_sent_twice(world, far, gate, monkeypatch):
    close, reopen = gate
    close()
    with monkeypatch.context() as patch:
        patch.setenv("A2A_TUI_GIT_TIMEOUT", "0.5")
        sent = send(far.bus, "hello", to="data_analyst", task_id="t")
        while not (world.remote / "held").exists():
            with pytest.raises(RemoteUnreachable):
                far.sync()
    assert (sent.delivered, sent.refused) == (False, False)
    reopen()
    eventually(lambda: "Send t" in world.subjects())
    far.sync()
    assert world.subjects()[1:] == ["Send t"]
    assert far.bus.spool.names() == []
