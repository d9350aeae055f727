import os

from a2a_tui.bus.branch import Branch
from a2a_tui.bus.push_turns import Pace, Turns
from a2a_tui.system.locks import locked
from a2a_tui.worker import slots
from a2a_tui.worker.worker import Until, Worker
from tests.support.world import eventually, shell


def count_pushes(world):
    world.hook("pre-receive", f"echo >> {world.root}/pushes")
    return lambda: len((world.root / "pushes").read_text())


def most_claims_at_once(world):
    held = most = 0
    for subject in world.subjects():
        held += subject.count(",") + 1 if subject.startswith("Claim ") else 0
        held -= subject.startswith(("Processed ", "Release "))
        most = max(most, held)
    return most


def test_a_task_takes_one_push_and_nothing_is_hoarded(world, ann, monkeypatch):
    monkeypatch.setattr(Branch, "push_seconds", property(lambda _: 0, lambda *_: None), False)
    ann.add_agent()
    tasks = [ann.send() for _ in range(10)]
    pushes = count_pushes(world)
    ann.drain()
    assert ann.states() == dict.fromkeys(tasks, "completed")
    assert (pushes(), most_claims_at_once(world)) == (11, 1)
    assert ann.is_clean and ann.git("rev-parse", "HEAD") == ann.bus.tip().commit


def test_the_checkout_of_a_running_worker_catches_up(ann, bob):
    ann.add_agent()
    ann.start("work")
    for _ in range(2):
        task = bob.send()
        eventually((ann.root / f"outbox/res_{task}.json").exists)
    ann.drop("dropped", recipient_id="echo")
    eventually((ann.root / "archive/dropped.json").exists)
    eventually(lambda: ann.is_clean)


def test_a_hurried_worker_leaves_a_plain_agents_task_alone(world, ann):
    ann.add_agent()
    ann.send(task_id="t")
    ann.move("t", "inbox", "processing")
    Worker(ann.bus)._turn(fetch=True, skip_checkout=True)
    assert "processing/t.claim" not in world.paths()


def crowded_worker(participant, monkeypatch):
    """As if so many others pushed that its own pushes were far apart."""
    monkeypatch.setattr(Turns, "pace", lambda _: Pace(gap=600, workers=2))
    return Worker(participant.bus, until=Until.DRAINED)


def test_tasks_claimed_ahead_still_run_one_at_a_time(world, ann, monkeypatch):
    ann.add_agent(command=shell(f"mkdir {world.root}/slot && sleep 0.1 && rmdir {world.root}/slot"))
    tasks = [ann.send() for _ in range(12)]
    crowded_worker(ann, monkeypatch).run()
    assert ann.states() == dict.fromkeys(tasks, "completed")
    assert 1 < most_claims_at_once(world) <= 7


def test_a_task_claimed_ahead_goes_back_if_it_waits_long(world, ann, monkeypatch):
    monkeypatch.setattr(slots.Slots, "_patience", property(lambda _: 0.2, lambda *_: None), False)
    released = f"git -C {world.remote} log --format=%s | grep -q ^Release"
    ann.add_agent(command=shell(f"grep -q slow || exit 0; until {released}; do sleep 0.1; done"))
    tasks = [ann.send(text) for text in ("quick", "quick", "slow", *["quick"] * 6)]
    crowded_worker(ann, monkeypatch).run()
    assert ann.states() == dict.fromkeys(tasks, "completed")


def test_loose_objects_are_packed_and_stay_readable(ann):
    def loose():
        return int(ann.git("count-objects").split()[0])

    task = ann.send(to="nobody")
    unreachable = [ann.bus.repository.write("blob", os.urandom(20)) for _ in range(2500)]
    ann.git("config", "gc.auto", "0")
    ann.cli("sync")
    with locked(ann.bus.clone.private / "repack.lock", 60):
        assert loose() > 2500
    ann.git("config", "--unset", "gc.auto")
    ann.cli("sync")
    with locked(ann.bus.clone.private / "repack.lock", 120):
        assert loose() == 0
    assert all(map(ann.bus.repository.read, unreachable))
    assert ann.state(task) == "submitted"
