import psutil
import pytest

from a2a_tui.queries.live_logs import log_path
from tests.support.a2a_agent import stock_agent
from tests.support.world import eventually


def logged(participant, task, words):
    path = log_path(participant.bus, task)
    return path.exists() and words in path.read_text()


@pytest.mark.parametrize("step", ["first", "reply"])
def test_after_kill_9_the_remote_task_is_resumed_and_not_sent_again(ann, bob, remote, step):
    worker = bob.start("work")
    task = ann.send("hold" if step == "first" else "ask")
    if step == "reply":
        ann.cli("wait", task)
        task = ann.cli("answer", task, "hold").stdout.strip()
    eventually(lambda: logged(bob, task, "warming up"))
    descendants = psutil.Process(worker.pid).children(recursive=True)
    handlers = [p for p in descendants if "python" in p.name()]
    for process in (worker, *handlers):
        process.kill()
    worker.wait()
    sent = len(remote.messages)

    bob.start("work")
    eventually(lambda: logged(bob, task, "resuming"))
    remote.release.set()
    eventually(lambda: bob.state(task) == "completed")
    assert bob.show(task).response["result"] == {"text": "HOLD"}
    assert (len(remote.messages), remote.canceled) == (sent, [])


def test_an_outage_is_waited_out(ann, bob, remote):
    remote.is_down = True
    task = ann.send()
    bob.start("work")
    eventually(lambda: logged(bob, task, "HTTP 503; trying again"))
    remote.is_down = False
    eventually(lambda: bob.state(task) == "completed")
    assert len(remote.messages) == 1


def test_a_task_is_followed_through_a_broken_stream_and_an_outage(ann, bob, remote):
    remote.breaks_streams = True
    task = ann.send("hold")
    bob.start("work")
    eventually(lambda: logged(bob, task, "warming up"))
    remote.is_down = True
    eventually(lambda: logged(bob, task, "trying again"))
    remote.release.set()
    remote.is_down = False
    eventually(lambda: bob.state(task) == "completed")
    assert (bob.show(task).response["result"], len(remote.messages)) == ({"text": "HOLD"}, 1)


def test_an_outage_past_the_limit_fails_the_task(ann, bob, remote):
    bob.add_agent(command=None, a2a=remote.url, options={"retry_seconds": "0"})
    remote.is_down = True
    task = ann.send()
    bob.drain()
    assert "HTTP 503" in bob.show(task).response["error"]["message"]


def test_a_remote_that_restarts_and_forgets_fails_the_task(ann, bob):
    with stock_agent() as remote:
        bob.add_agent(command=None, a2a=remote.url)
        task = ann.send("ask")
        bob.drain()
    reply = bob.cli("answer", task, "blue").stdout.strip()
    with stock_agent(port=int(remote.url.rpartition(":")[2])) as fresh:
        bob.drain()
    assert "no longer knows the task" in bob.show(reply).response["error"]["message"]
    assert fresh.messages == []


def test_a_long_rate_limit_rests_the_agent(ann, bob, remote):
    remote.retry_after = "900"
    task = ann.send()
    assert bob.drain() and bob.state(task) == "submitted"
    rest = bob.bus.rests.of("echo")
    assert rest.until - rest.since == pytest.approx(900)


def test_a_429_for_a_request_too_large_fails_at_once(ann, bob, remote):
    remote.retry_after, remote.refusal = "900", "Request too large: limit 30, requested 45"
    task = ann.send()
    bob.drain()
    assert "would not help: Request too large" in bob.show(task).response["error"]["message"]
