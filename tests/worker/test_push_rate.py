"""A bus's push rate, and the turns that workers take."""

import heapq
import json
import threading
import time
from contextlib import contextmanager
from itertools import pairwise

import pytest

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.bus.push_turns import Ledger, Pace, Turns, pushes_since
from a2a_tui.bus.transaction import poll
from a2a_tui.errors import InputError
from a2a_tui.git.transport import Remote
from a2a_tui.protocol.layout import POLICY
from a2a_tui.tasks import submit
from a2a_tui.tasks.bus_policy import push_rate_advice, read_policy, set_push_rate
from a2a_tui.tasks.cancel import cancel
from a2a_tui.worker.worker import Until, Worker
from tests.support.world import eventually, shell
from tests.worker.test_pushes_per_task import count_pushes, most_claims_at_once


def rota(workers, interval, minutes, send_every=None):
    """The pushes of workers that always have something to push, on a clock of their own."""
    ledgers, seen, pushes = [Ledger() for _ in range(workers)], [0] * workers, []
    due = [(0.1 * number, number) for number in range(workers)] + [(0, -1)] * bool(send_every)
    heapq.heapify(due)
    while (turn := heapq.heappop(due))[0] < 60 * minutes:
        now, who = turn
        pushes.append(turn)
        if who < 0:
            heapq.heappush(due, (now + send_every, who))
            continue
        names = [None if by in (who, -1) else str(by) for _, by in pushes[seen[who] :]]
        ledgers[who].add(names, now, interval, rounds=4)
        seen[who] = len(pushes)
        heapq.heappush(due, (now + 0.2 + ledgers[who].wait_after_push(interval), who))
    return [push for push in pushes if push[0] > 60 * minutes / 2]


@pytest.mark.parametrize("workers", [1, 3, 20])
@pytest.mark.parametrize("send_every", [None, 12])
def test_workers_share_the_rate_evenly_and_make_up_for_people(workers, send_every):
    pushes = rota(workers, interval=5, minutes=120, send_every=send_every)
    assert 11 <= len(pushes) / 60 <= 12.1
    shares = [sum(by == who for _, by in pushes) for who in range(workers)]
    assert min(shares) >= 0.7 * sum(shares) / workers


def test_turns_do_not_meet():
    times = [at for at, _ in rota(10, interval=5, minutes=20)]
    assert min(later - earlier for earlier, later in pairwise(times)) > 1


def test_a_flood_of_pushes_by_made_up_workers_delays_a_turn_only_so_long(ann):
    set_push_rate(ann.bus, 2)
    turns = ann.bus.turns
    turns.note_exchange()
    flood = turns._read()
    flood.add([f"worker-{n}" for n in range(2000)], time.monotonic(), 30, rounds=4)
    turns._write(flood)
    turns.note_exchange(took_turn=True)
    assert 290 < turns.seconds_to_turn() <= 300


def use_up_the_burst(participant):
    """As if the clone had just pushed, on a bus whose rate was spent."""
    now, turns = time.monotonic(), participant.bus.turns
    turns._write(Ledger(participant.bus.branch.tip(), now, backlog=4 * turns.interval))
    turns.note_exchange(took_turn=True)


@contextmanager
def working(participant):
    worker = Worker(participant.bus)
    (thread := threading.Thread(target=worker.run)).start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()


def test_the_rate_is_on_the_bus_and_can_be_lifted(ann, bob):
    ann.cli("policy", "--push-rate", "6", "--auto-requeue", "2")
    bob.sync()
    assert bob.json("policy") == {"auto_requeue": 2, "push_rate": 6}
    with pytest.raises(InputError, match="from 2 to 600"):
        set_push_rate(bob.bus, 1)
    use_up_the_burst(bob)
    assert open_bus(bob.root).turns.seconds_to_turn() > 5  # For any process of the clone.
    set_push_rate(bob.bus, 0)
    assert (bob.bus.turns.seconds_to_turn(), bob.bus.turns.pace()) == (0, Pace())


def test_an_absurd_rate_is_bounded_and_voids_no_other_setting(world, ann):
    plain = world.plain_clone()
    for written, rate in [(1e-9, 2), (10**400, 600), (-1, 0), ("slow", 0), (True, 0), ([], 0)]:
        plain.write(POLICY, json.dumps({"auto_requeue": 2, "push_rate": written}))
        plain.push()
        ann.bus.branch.catch_up(patience=5)
        assert (ann.bus.turns.rate, read_policy(ann.bus.tip()).auto_requeue) == (rate, 2)


def test_a_rate_is_offered_for_github_until_someone_chooses(ann):
    def advice(url):
        ann.bus.clone.remote.url = url
        return push_rate_advice(ann.bus)

    real = ann.bus.remote_url
    for url in ("git@github.com:a/b.git", "https://GitHub.com/a/b", "ssh://ssh.github.com:443/a/b"):
        assert "policy --push-rate 6" in advice(url)
    assert not any(map(advice, ("https://github.com.example/a", "/srv/github.com/a", real)))
    set_push_rate(ann.bus, 0)
    assert advice("git@github.com:a/b.git") is None


def test_the_commits_of_one_push_count_once(ann, bob):
    ann.add_agent()
    before = ann.bus.branch.tip()
    bob.world.go_down()
    bob.send(), bob.send()
    bob.world.come_up()
    bob.sync()
    Worker(ann.bus, jobs=2, until=Until.ONE_TASK)._turn(fetch=True)
    assert pushes_since(ann.bus.repository, ann.bus.branch.tip(), before) == [None, "ann"]


def test_a_lone_task_on_a_quiet_bus_waits_for_no_turn(ann, bob, monkeypatch):
    ann.add_agent()
    set_push_rate(ann.bus, 2)
    ann.drain()
    task = bob.send()
    monkeypatch.setattr(Worker, "_look", lambda _: pytest.fail("it waited for a turn"))
    monkeypatch.setattr("a2a_tui.worker.worker._LONGEST_POLL", 0.01)
    assert ann.drain() and ann.state(task) == "completed"


@pytest.mark.parametrize("jobs", [1, None], ids=["one slot", "one for each agent"])
def test_each_push_carries_many_tasks_which_run_one_at_a_time(world, ann, jobs):
    ann.add_agent(command=shell(f"mkdir {world.root}/slot && rmdir {world.root}/slot"))
    world.go_down()
    tasks = [ann.send() for _ in range(12)]
    world.come_up()
    set_push_rate(ann.bus, 30)
    pushes = count_pushes(world)
    assert ann.drain(jobs=jobs)
    assert ann.states() == dict.fromkeys(tasks, "completed")
    assert pushes() <= 6 and most_claims_at_once(world) >= 4


def test_a_result_waits_for_its_turn_but_not_against_a_person(world, ann, bob, monkeypatch):
    monkeypatch.setattr("a2a_tui.worker.worker._LONGEST_POLL", 0.2)
    ann.add_agent(command=shell(f"until test -e {world.root}/go; do sleep 0.05; done"), lease=1)
    set_push_rate(ann.bus, 2)
    task = bob.send()
    with working(ann) as worker:
        eventually(lambda: worker.running)
        # Any observer goes by the claim's own lease, which now outlasts the wait for a turn.
        assert json.loads(world.read(f"processing/{task}.claim"))["lease_seconds"] == 120
        use_up_the_burst(ann)
        pushes = count_pushes(world)
        (world.root / "go").touch()
        eventually(ann.bus.spool.names)
        poll(ann.bus, patience=30)
        status = ann.cli("work", "--status", status=1).stdout
        assert "waiting for a turn to push: 1 task" in status
        cancel(bob.bus, task)
        eventually(lambda: f"archive/{task}.json" in world.paths(), timeout=15)
    assert pushes() == 2


def test_a_lease_is_renewed_out_of_turn(world, ann):
    ann.add_agent(command="sleep 600", lease=1.5)
    task = ann.send()
    with working(ann) as worker:
        eventually(lambda: worker.running)
        with ann.bus.clone.lock(30):
            (execution,) = worker._active.running.values()
            execution.renewed_at += 600
        set_push_rate(ann.bus, 2)
        use_up_the_burst(ann)
        execution.renewed_at -= 600
        worker.wake()
        path = f"processing/{task}.claim"
        eventually(lambda: json.loads(world.read(path))["lease_seconds"] >= 120, timeout=15)


def test_a_row_of_sends_is_slowed_down_or_rides_with_the_worker(world, ann, monkeypatch):
    set_push_rate(ann.bus, 2)
    pushes, waits = count_pushes(world), []
    monkeypatch.setattr("a2a_tui.tasks.sync.sleep", waits.append)
    for _ in range(6):  # Each as a process of its own would.
        assert submit.send(open_bus(ann.root), "hello", to="echo").delivered
    assert waits[:5] == [0] * 5 and 10 < waits[5] <= 30
    alive = ann.bus.runs.show_alive("worker")
    later = [submit.send(ann.bus, "hello", to="echo") for _ in range(2)]
    assert all(not (s.delivered or s.refused) and "worker's next push" in s.notice for s in later)
    ann.bus.runs.retire("worker", alive)
    ann.sync()
    assert pushes() == 7
    assert all(f"inbox/{sent.id}.json" in world.paths() for sent in later)


def test_the_readers_of_a_clone_share_their_fetches(ann, monkeypatch):
    fetches, fetch = [], Remote.fetch
    monkeypatch.setattr(Remote, "fetch", lambda *given: fetches.append(1) or fetch(*given))
    poll(ann.bus, patience=5), poll(ann.bus, patience=5)
    assert len(fetches) == 2
    set_push_rate(ann.bus, 2)
    fetches.clear()
    poll(open_bus(ann.root), patience=5), poll(open_bus(ann.root), patience=5)
    assert not fetches


def test_workers_take_turns_only_after_a_lost_race_against_another_worker(ann, bob):
    bob.add_agent()
    turns = ann.bus.turns
    turns.note_lost_race()
    bob.send()
    ann.sync()
    turns.note_exchange(took_turn=True)
    assert (turns.interval, turns.pace()) == (0, Pace())
    for _ in range(5):
        turns.note_race(2)
    turns.note_lost_race()
    bob.drain()
    ann.bus.branch.catch_up(patience=5)
    turns.note_exchange(took_turn=True)
    assert turns.pace() == Pace(gap=16, workers=2, shortest_lease=0)


def test_a_worker_that_another_outran_gives_way_and_loses_nothing(world, ann, bob, monkeypatch):
    ann.add_agent()
    bob.add_agent("other")
    theirs, ours = bob.send(to="other"), ann.send()
    push, rivals = Remote.push, [bob.drain]

    def outrun_once(*given):
        while rivals:
            rivals.pop()()
        return push(*given)

    gave_way, give_way = [], ann.bus.turns.give_way
    monkeypatch.setattr(Remote, "push", outrun_once)
    monkeypatch.setattr("a2a_tui.bus.push_turns._LONGEST_WAIT_IN_CROWD", 0.3)
    ann.bus.turns.give_way = lambda **how: gave_way.append(give_way(**how)) or gave_way[-1]
    assert ann.drain() and gave_way[0]
    assert ann.states() == {theirs: "completed", ours: "completed"}
    assert ann.is_clean and not ann.bus.runs.all()


def test_a_worker_in_a_crowd_neither_gives_way_to_a_person_nor_makes_up_for_them(ann, bob):
    bob.add_agent()
    turns = ann.bus.turns
    turns.note_race(2)
    turns.note_lost_race()
    bob.send(), bob.drain()
    ann.bus.branch.catch_up(patience=5)
    assert turns.give_way()
    backlog = turns._read().backlog
    for _ in range(3):
        bob.send()
        ann.bus.branch.catch_up(patience=5)
        assert not turns.give_way()
    assert turns._read().backlog <= backlog


def test_with_no_rate_a_row_of_sends_leaves_gaps_only_while_a_task_runs(ann, bob, monkeypatch):
    waits = []
    monkeypatch.setattr("a2a_tui.tasks.sync.sleep", waits.append)
    monkeypatch.setattr(Turns, "race_seconds", 10)
    first, *_ = [ann.send() for _ in range(7)]
    assert waits == [0] * 7
    bob.sync()
    bob.move(first, "inbox", "processing")
    bob.sync()
    waits.clear()
    for _ in range(12):
        assert submit.send(ann.bus, "hello", to="echo").delivered
    assert waits[:5] == [0] * 5 and 0 < waits[-1] <= 3


@pytest.mark.parametrize(("lease", "seconds"), [(3, 1), (180, 60), (300, 180)])
def test_a_renewal_waits_for_a_turn_only_while_two_minutes_are_left(ann, lease, seconds):
    ann.add_agent(command="sleep 600", lease=lease)
    ann.send()
    with working(ann) as worker:
        eventually(lambda: worker.running)
        with ann.bus.clone.lock(30):
            active = worker._active
            later = active.until_urgent() - active.until_renewal()
    assert later == pytest.approx(seconds - lease / 3, abs=0.9)


def test_a_worker_waits_in_line_while_those_ahead_of_it_keep_landing(ann):
    turns = ann.bus.turns
    for _ in range(3):
        turns.note_race(0.5)
    turns.note_lost_race()

    def lands(*names):
        ledger = turns._read()
        ledger.workers |= dict.fromkeys(names, time.monotonic())
        turns._write(ledger)

    lands("first", "second", "idle")
    turns.note_exchange(took_turn=True)
    assert turns.give_way(has_lost=False) and 3 < turns.seconds_to_turn() <= 4
    lands("first")
    assert turns.give_way(has_lost=False) and 2 < turns.seconds_to_turn() <= 3
    lands("second")
    assert turns.give_way(has_lost=False)
    assert not turns.give_way(has_lost=False)  # The line no longer moves.

    turns.note_exchange(took_turn=True)
    lands("first", "second")
    assert not turns.give_way(has_lost=False)  # Nobody waits for the idle one a second time.
