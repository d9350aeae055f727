"""Pause, concurrency, the detached worker and the follower."""

import os
import signal
import threading
from contextlib import contextmanager

from a2a_tui.admin.agents import change_jobs
from a2a_tui.admin.detached_worker import find_detached
from a2a_tui.queries.live_logs import last_lines, running_here
from a2a_tui.worker.events import BusChanged
from a2a_tui.worker.read_only_worker import Follower
from a2a_tui.worker.worker import Worker
from tests.support.gates import add_gated, no_detached_left
from tests.support.world import eventually


@contextmanager
def at_work(worker):
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()


def after_two_more_fetches(bus, worker):
    for _ in range(3):
        before = bus.link().synced_at
        worker._is_fetch_due = True
        worker.wake()
        eventually(lambda before=before: bus.link().synced_at > before)


def test_a_paused_agent_claims_nothing_even_when_added_again(ann):
    ann.add_agent()
    task = ann.send()
    ann.cli("agent", "pause", "echo")
    assert "still paused" in ann.cli("agent", "add", "echo", "--command", "cat").stderr
    assert ann.drain()
    assert ann.state(task) == "submitted"
    ann.cli("agent", "resume", "echo")
    assert ann.drain()
    assert ann.state(task) == "completed"
    assert "no agent named nobody" in ann.cli("agent", "pause", "nobody", status=2).stderr


def test_agents_run_side_by_side_each_within_its_limit_across_workers(ann):
    add_gated(ann, "one")
    add_gated(ann, "two", jobs=2)
    ones = {ann.send(to="one") for _ in range(2)}
    twos = {ann.send(to="two") for _ in range(3)}
    with at_work(Worker(ann.bus, None)) as worker:
        eventually(lambda: len(worker.running) == 3)
        assert (len(ones & set(worker.running)), len(twos & set(worker.running))) == (1, 2)
        assert ann.drain(jobs=5, agents=["two"])
        assert list(ann.states().values()).count("working") == 3
        change_jobs(ann.bus, "one", 1)
        eventually(lambda: ones <= set(worker.running))


def test_an_idle_worker_emits_nothing(ann):
    ann.add_agent()
    events = []
    with at_work(Worker(ann.bus, None, events.append)) as worker:
        eventually(lambda: BusChanged() in events)
        events.clear()
        after_two_more_fetches(ann.bus, worker)
        assert events == []


def test_a_follower_sees_changes_and_writes_nothing(world, ann, bob):
    ann.add_agent()
    ann.drop("dropped")
    events = []
    with at_work(Follower(ann.bus, events.append)) as follower:
        eventually(lambda: BusChanged() in events)
        events.clear()
        task = bob.send()
        subjects = world.subjects()
        eventually(lambda: task in ann.states() and BusChanged() in events)
        after_two_more_fetches(ann.bus, follower)
    assert world.subjects() == subjects
    assert "inbox/dropped.json" not in world.paths()
    assert ann.state(task) == "submitted"


def test_detach_status_stop_and_a_kill(ann):
    gate = add_gated(ann)
    task = ann.send("a long job", to="slow")
    with no_detached_left(ann):
        ann.cli("work", "--detach")
        eventually(lambda: running_here(ann.bus) == {task})
        assert "a long job" in ann.cli("work", "--status").stdout
        assert "already runs" in ann.cli("work", "--service", status=1).stderr
        ann.cli("work", "--stop")
        assert ann.state(task) == "submitted"

        ann.cli("work", "--detach")
        eventually(lambda: running_here(ann.bus))
        os.kill(find_detached(ann.bus).pid, signal.SIGKILL)
        eventually(lambda: not find_detached(ann.bus))
        assert "was killed" in ann.cli("work", "--status", status=1).stdout
        gate.touch()
        assert ann.drain()
    assert ann.state(task) == "completed"


def test_the_end_of_a_log_is_inert_and_reads_as_a_terminal_drew_it(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"old\n" * 9999 + b"10%\r90%\r\n\x1b[31mred\x1b[0m\n\x1b]0;title\x07\xff\n")
    assert last_lines(log, 3) == ["90%", "red", "\\x1b]0;title\\x07\ufffd"]
