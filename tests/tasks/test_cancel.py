"""cancel, reject, retry and timeouts."""

import shlex
import sys

import psutil
import pytest

from a2a_tui.errors import InputError, StateChanged
from a2a_tui.escalations.decide import reject
from a2a_tui.tasks import leases
from a2a_tui.tasks.bus_policy import set_auto_requeue
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.submit import retry
from tests.escalations.judging import answerer, decide, hold
from tests.support.world import eventually, shell

STUBBORN = """
import os, signal, sys, time
def note(name):
    open(os.path.join(sys.argv[1], name), "w").close()
signal.signal(signal.SIGTERM, lambda *_: note(f"term-{os.getpid()}"))
if os.fork() == 0 and os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
note(f"pid-{os.getpid()}")
time.sleep(200)
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("act", "state"), [(cancel, "canceled"), (reject, "rejected")])
def test_a_queued_task_ends_in_one_commit_and_can_be_retried(world, ann, bob, tmp_path, act, state):
    ann.add_agent(command=shell("cat $A2A_INPUT_DIR/a.txt"))
    (tmp_path / "a.txt").write_text("attached")
    task = ann.send(attachments=[tmp_path / "a.txt"])
    with pytest.raises(InputError, match="has not finished"):
        retry(ann.bus, task)
    act(bob.bus, task[:8])
    assert world.subjects()[-2:] == [f"Send {task}", f"Processed {task}"]
    assert (bob.state(task), answerer(world, task)) == (state, "bob")
    with pytest.raises(StateChanged, match=f"already finished: {state}"):
        act(ann.bus, task)

    again = retry(bob.bus, task).id
    assert ann.drain()
    assert ann.show(again).request["retry_of"] == task
    assert ann.show(again).response["result"] == {"text": "attached"}


def test_a_cancel_from_another_clone_ends_the_whole_process_tree(world, ann, bob, tmp_path):
    """One child ignores TERM; another also leaves the session and loses its parent."""
    bob.add_agent(command=shlex.join([sys.executable, "-c", STUBBORN, str(tmp_path)]))
    task = ann.send()
    worker = bob.start("work", "--once")
    eventually(lambda: len(list(tmp_path.glob("pid-*"))) == 3)
    pids = [int(path.name[4:]) for path in tmp_path.glob("pid-*")]
    with pytest.raises(StateChanged, match="cancel it instead"):
        reject(ann.bus, task)

    assert "is asked to stop" in cancel(ann.bus, task)

    assert worker.wait(60) == 0
    assert all(has_ended(pid) and (tmp_path / f"term-{pid}").exists() for pid in pids)
    ann.sync()
    assert ann.state(task) == "canceled"
    assert ann.show(task).response["error"]["message"] == "canceled by ann"
    assert not [path for path in world.paths() if path.startswith(".a2a/cancel")]


def test_a_result_published_first_wins(world, ann):
    task, plain = ann.send(), world.plain_clone()
    hold(plain, task, lease_seconds=3600)
    cancel(ann.bus, task)
    plain.git("pull")
    plain.answer(task, source="processing")
    plain.push()
    ann.sync()
    assert (ann.state(task), ann.escalations()) == ("completed", [])


@pytest.mark.parametrize("action", ["cancel", "requeue"])
@pytest.mark.parametrize("claim", [{}, {"lease_seconds": 3600}], ids=["plain", "dead"])
def test_a_holder_who_does_not_stop_is_escalated(world, ann, bob, monkeypatch, claim, action):
    monkeypatch.setattr(leases, "_CANCEL_PATIENCE_SECONDS", 0)
    ann.add_agent()
    set_auto_requeue(ann.bus, 3)
    task = ann.send()
    hold(world.plain_clone(), task, **claim)
    cancel(bob.bus, task)
    assert ann.drain() and ann.state(task) == "working"
    decide(world, ann, bob, "STALE_CLAIM", action, ["cancel", "requeue"])
    assert ann.drain()
    assert ann.state(task) == ("canceled" if action == "cancel" else "completed")


def test_a_timeout_fails_the_task_and_the_queue_goes_on(ann):
    ann.add_agent("slow", "sleep 200", timeout=0.2)
    ann.add_agent()
    slow, quick = ann.send(to="slow"), ann.send()
    assert ann.drain()
    assert ann.states() == {slow: "failed", quick: "completed"}
    assert "0.2" in ann.show(slow).response["error"]["message"]
