"""STALE_CLAIM, leases and automatic requeueing."""

import signal
import time

import pytest

from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import resolve
from a2a_tui.local import lease_clock
from a2a_tui.tasks.bus_policy import set_auto_requeue
from tests.escalations.judging import answerer, decide, hold, kept, only, tip
from tests.support.world import eventually, shell

KIND, HOUR = "STALE_CLAIM", 3600


class Clock:
    """This machine's two clocks, as sightings read them."""

    jumped = passed = 0

    def time(self):
        return time.time() + self.passed + self.jumped

    def monotonic(self):
        return time.monotonic() + self.passed


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(lease_clock, "time", clock := Clock())
    return clock


@pytest.fixture
def task(ann):
    ann.add_agent()
    return ann.send()


@pytest.mark.parametrize("action", ["requeue", "cancel"])
def test_a_dead_holder(world, ann, bob, task, clock, action):
    hold(world.plain_clone(), task, lease_seconds=HOUR, claimed_at="2026-05-20T12:00:00Z")
    assert ann.sync() and bob.sync() and ann.escalations() == []
    clock.passed += HOUR
    assert ann.drain() and ann.state(task) == "working"
    case = decide(world, ann, bob, KIND, action, ["requeue", "cancel"])
    assert (case.sides[1].author, case.sides[1].time) == ("far@away", "2026-05-20T12:00:00Z")
    assert ann.drain()
    assert ann.state(task) == ("completed" if action == "requeue" else "canceled")


def test_a_renewal_that_arrives_before_the_decision_stops_it(world, ann, task, clock):
    hold(plain := world.plain_clone(), task, lease_seconds=HOUR, renewal=0)
    ann.sync()
    clock.passed += HOUR
    case, path = only(ann, KIND), f"processing/{task}.claim"
    plain.write(path, world.read(path).replace('"renewal": 0', '"renewal": 1'))
    plain.push()
    before = tip(world)
    with pytest.raises(StateChanged):
        resolve(ann.bus, case.id, "requeue", "because")
    assert tip(world) == before and ann.escalations() == []


def test_a_late_result_is_kept_and_never_overwrites(world, ann, bob, tmp_path):
    started, gate = tmp_path / "started", tmp_path / "gate"
    script = f"touch {started}; until [ -e {gate} ]; do sleep 0.05; done; echo late"
    bob.add_agent("slow", shell(script), capabilities=["job"], lease=1, timeout=200)
    task = ann.send(to=None, method="job")
    worker = bob.start("work", "--once")
    try:
        eventually(started.exists)
        worker.send_signal(signal.SIGSTOP)

        def is_requeued():
            try:
                return ann.sync() and ann.escalations() and ann.resolve(KIND, "requeue")
            except StateChanged:  # A last renewal was still on its way.
                return False

        eventually(is_requeued)
        ann.add_agent(capabilities=["job"])
        assert ann.drain()
    finally:
        gate.touch()
        worker.send_signal(signal.SIGCONT)
    assert worker.wait(60) == 0

    assert answerer(world, task) == "echo"
    decide(world, ann, bob, "DUPLICATE_RESPONSE", "keep", ["keep", "replace"])
    assert any('"late' in text for text in kept(world))


def test_automatic_requeueing_stops_at_its_cap(world, ann, clock):
    set_auto_requeue(ann.bus, 2)
    task, plain = ann.send(), world.plain_clone()
    for expected in ("submitted", "submitted", "working"):
        hold(plain, task, lease_seconds=HOUR)
        ann.sync()
        clock.passed += HOUR
        assert ann.drain() and ann.state(task) == expected
    assert only(ann, KIND).task_id == task


def test_automatic_requeueing_spares_a_second_copy_in_the_inbox(world, ann, task, clock):
    set_auto_requeue(ann.bus, 2)
    hold(plain := world.plain_clone(), task, lease_seconds=HOUR)
    plain.drop(task)
    plain.push()
    ann.sync()
    clock.passed += HOUR
    assert ann.drain() and tip(world) == plain.git("rev-parse", "HEAD")


@pytest.mark.parametrize("claim", [{}, {"lease_seconds": None}], ids=["plain", "person"])
def test_a_claim_by_hand_never_expires(world, ann, task, clock, claim):
    set_auto_requeue(ann.bus, 5)
    hold(world.plain_clone(), task, **claim)
    for _ in range(3):
        assert ann.drain()
        clock.passed += 24 * HOUR
    assert (ann.state(task), ann.escalations()) == ("working", [])


@pytest.mark.parametrize("date", ["2001-01-01T00:00:00Z", "2090-01-01T00:00:00Z"])
def test_only_time_that_passed_here_ages_a_claim(world, ann, task, clock, monkeypatch, date):
    set_auto_requeue(ann.bus, 5)
    with monkeypatch.context() as theirs:
        theirs.setenv("GIT_AUTHOR_DATE", date)
        theirs.setenv("GIT_COMMITTER_DATE", date)
        hold(world.plain_clone(), task, lease_seconds=HOUR, claimed_at=date)
    for clock.jumped in (0, 9 * HOUR, -9 * HOUR):
        assert ann.drain()
        assert (ann.state(task), ann.escalations()) == ("working", [])
    clock.passed += HOUR
    assert ann.drain() and ann.state(task) == "completed"
