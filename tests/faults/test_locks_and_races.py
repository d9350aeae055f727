"""Processes that share a clone or a task: locks, races and leases."""

import fcntl
import os
import time

import pytest

from a2a_tui.admin.agents import set_paused
from a2a_tui.bus.clone import CloneBusy
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.local.run_journal import Runs
from a2a_tui.system.files import remove_abandoned_writes, replacing
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import AgentPaused, Ready
from tests.faults.dying import dies
from tests.faults.witness import assert_answered_once, assert_in_order, is_answered
from tests.support.world import eventually, shell


def test_eight_clones_go_for_one_task(world, ann, witness, monkeypatch):
    clones = [world.join(f"clone-{number}") for number in range(8)]
    for clone in clones:
        clone.add_agent(command=witness.command)
    task, arrivals = ann.send(), world.root / "arrivals"
    arrivals.mkdir()
    # No claim lands until all eight are on their way.
    world.hook(
        "pre-receive",
        f"touch {arrivals}/$$\n"
        f"for _ in $(seq 400); do [ $(ls {arrivals} | wc -l) -ge 8 ] && break; sleep 0.2; done",
    )
    monkeypatch.setenv("A2A_TUI_GIT_TIMEOUT", "120")
    workers = [clone.start("work", "--once") for clone in clones]
    assert [worker.wait(200) for worker in workers] == [0] * 8
    assert len(os.listdir(arrivals)) >= 8
    assert sum(" started " in log.read_text() for log in world.root.glob("process-*.log")) == 1
    assert len(witness.pids(task)) == 1
    assert_answered_once(world, witness, task)
    assert all(clone.is_clean for clone in clones)


def test_a_console_a_cron_pass_and_commands_share_one_clone(world, ann, witness):
    console = ann.start("work", "--jobs", "2")
    eventually(ann.bus.runs.has_live_worker)
    tasks = [ann.send() for _ in range(4)]
    commands = [("work", "--once"), ("work", "--drain"), ("sync",), ("list",), ("escalations",)]
    commands += [("send", "hi", "--to", "echo", "--id", task, "--wait") for task in "ab"]
    processes = [ann.start(*command) for command in commands]
    tasks += ["a", "b"]
    while len(tasks) < 20 and any(process.poll() is None for process in processes):
        tasks.append(ann.send())
        time.sleep(0.1)
    assert [process.wait(120) for process in processes] == [0] * len(processes)
    eventually(lambda: all(is_answered(world, task) for task in tasks))
    console.terminate()
    assert console.wait(60) == 0
    ann.sync()
    for task in tasks:
        assert len(witness.pids(task)) == 1
        assert_answered_once(world, witness, task)
    assert_in_order(world, ann)


def test_a_pass_does_not_fail_for_a_result_that_another_worker_saves_as_it_ends(
    world, ann, monkeypatch
):
    hook, retire = world.remote / "hooks/pre-receive", ann.bus.runs.retire
    ann.add_agent(command=shell(f"echo 'exit 1' > {hook}; chmod +x {hook}; echo hi"))

    def retire_beside_another(*arguments):
        ann.send()
        ann.cli("work", "--once", status=1)  # Its result is refused, and stays in the spool.
        retire(*arguments)

    monkeypatch.setattr(ann.bus.runs, "retire", retire_beside_another)
    assert ann.drain()
    assert [parcel.kind for parcel in ann.bus.spool.parcels()] == ["result"]


def test_an_agent_that_is_resumed_during_a_look_at_the_queue_gets_its_task(ann, monkeypatch):
    ann.add_agent()
    set_paused(ann.bus, "echo", True)
    task, read, draft = ann.send(), ann.bus.config, Draft(ann.bus.tip())

    def read_and_resume():
        racing.undo()
        config = read()
        set_paused(ann.bus, "echo", False)
        return config

    with monkeypatch.context() as racing:
        racing.setattr(ann.bus, "config", read_and_resume)
        assert isinstance(Inbox(ann.bus, draft).of(task), AgentPaused)
    assert isinstance(Inbox(ann.bus, draft).of(task), Ready)


def test_a_live_lock_is_never_stolen_and_a_dead_one_blocks_nobody(world, ann):
    gate, reached = world.root / "gate", world.root / "reached"
    gate.touch()
    hook = world.hook("post-receive", f"touch {reached}; while [ -e {gate} ]; do sleep 0.05; done")
    holder = ann.start("send", "hello", "--id", "first")
    try:
        eventually(reached.exists)
        hook.unlink()
        os.utime(ann.bus.clone.private / "transaction.lock", (0, 0))
        with pytest.raises(CloneBusy):
            transact(ann.bus, carry_only, patience=0.3)
        assert "first" in ann.states(), "a reader needs no lock"
        holder.kill()
        holder.wait()
        transact(ann.bus, carry_only, patience=0)  # Though the holder's git is still running.
    finally:
        gate.unlink()
    assert world.subjects().count("Send first") == 1


def test_a_worker_that_is_probed_as_it_starts_still_counts_as_alive(tmp_path):
    runs = Runs(tmp_path)
    with (tmp_path / "new.alive").open("w") as probe:
        fcntl.flock(probe, fcntl.LOCK_SH)
        descriptor = runs.show_alive("new")
    assert runs.is_alive("new")
    runs.retire("new", descriptor)
    assert not runs.has_live_worker()


def test_clearing_up_spares_a_write_that_is_under_way(tmp_path):
    with replacing(tmp_path / "parcel") as file:
        file.write(b"first")
        file.flush()
        remove_abandoned_writes(tmp_path, empty_for=0)
    assert (tmp_path / "parcel").read_bytes() == b"first"


def test_a_dead_holders_result_comes_too_late_to_overwrite(world, ann, bob, witness):
    ann.add_agent(command=witness.command, lease=0.3)
    task = ann.send()
    assert dies(ann, ("before", "bus.task_moves:finish"), "work", "--drain")
    bob.sync()
    eventually(bob.escalations)
    bob.resolve("STALE_CLAIM", "requeue")
    bob.add_agent(command=witness.command)
    assert bob.drain() and ann.drain()
    assert_answered_once(world, witness, task)
    assert [found.kind for found in ann.escalations()] == ["DUPLICATE_RESPONSE"]


def test_a_task_that_waits_for_three_leases_keeps_its_claim(world, ann, bob, witness):
    ann.add_agent(command=witness.command, lease=1)
    witness.hold()
    task, worker = ann.send(), ann.start("work", "--once")
    witness.started(task)
    eventually(lambda: world.subjects().count("Renew leases") >= 9)
    bob.sync()
    assert bob.state(task) == "working"
    witness.release()
    assert worker.wait(60) == 0
    assert len(witness.pids(task)) == 1
    assert_answered_once(world, witness, task)
