"""kill -9 at each step of a task, and what the next command makes of it."""

import itertools
import os

import pytest

from a2a_tui.worker import crash_recovery
from a2a_tui.worker.worker import Until, Worker
from tests.faults.dying import dies
from tests.faults.witness import assert_answered_once, assert_in_order, is_running
from tests.support.world import eventually

STRIDE = int(os.environ.get("A2A_TUI_KILL_STRIDE", "13"))
"""Set it to 1 to die before every single change to the disk."""


@pytest.mark.parametrize(
    ("when", "step", "runs"),
    [
        ("before", "bus.working_tree.claim_rename:rename_no_replace", 1),
        ("after", "bus.working_tree.claim_rename:rename_no_replace", 1),
        ("before", "bus.working_tree.checkout:write_files", 1),
        ("after", "bus.working_tree.checkout:write_files", 1),
        ("after", "git.index:IndexCopy.swap_in", 1),
        ("before", "local.spool:Spool.put", 2),
        ("after", "local.spool:Spool.put", 1),
        ("before", "local.spool:Spool.remove", 1),
    ],
)
def test_the_next_pass_finishes_the_task(world, ann, witness, when, step, runs):
    task = ann.send()
    assert dies(ann, (when, step), "work", "--drain")
    assert Worker(ann.bus, until=Until.ONE_TASK).run()
    assert len(witness.pids(task)) == runs
    assert_answered_once(world, witness, task)
    assert_in_order(world, ann)


def test_a_worker_may_die_before_any_change_to_the_disk(world, ann, witness):
    for change in itertools.count(0, STRIDE):
        task = ann.send(task_id=f"change-{change}")
        has_died = dies(ann, change, "work", "--drain")
        assert ann.drain()
        assert_answered_once(world, witness, task)
        assert_in_order(world, ann)
        if not has_died:
            break
    assert change > 40


def test_a_send_that_dies_goes_out_whole_or_not_at_all(world, ann, witness):
    for change in itertools.count(0, STRIDE):
        task = f"change-{change}"
        has_died = dies(ann, change, "send", "hello", "--to", "echo", "--id", task)
        is_listed = task in ann.states()
        assert ann.drain()
        assert len(witness.pids(task)) == is_listed
        assert_in_order(world, ann)
        if not has_died:
            break
    assert is_listed and change > 10


@pytest.mark.parametrize("push", ["Claim", "Processed"])
@pytest.mark.parametrize("fate", ["is lost", "has landed", "lands later"])
def test_a_worker_dies_during_a_push(world, ann, witness, push, fate):
    task = ann.send()
    reached, go = world.root / "reached", world.root / "go"
    world.hook(
        "post-receive" if fate == "has landed" else "pre-receive",
        f"read old new ref; [ -e {reached} ] && exit 0\n"
        f"git log -1 --format=%s $new | grep -q ^{push} || exit 0\n"
        f"echo $PPID > {reached}.new; mv {reached}.new {reached}\n"
        f"for _ in $(seq 2400); do [ -e {go} ] && break; sleep 0.05; done\n"
        f"exit {int(fate == 'is lost')}",
    )
    worker = ann.start("work")
    eventually(reached.exists)
    worker.kill()
    worker.wait()
    if fate == "lands later":
        ann.sync() if push == "Claim" else ann.states()
    go.touch()
    eventually(lambda: not is_running(int(reached.read_text())))
    assert ann.drain()
    assert len(witness.pids(task)) == 1
    assert_answered_once(world, witness, task)
    assert_in_order(world, ann)


def test_a_half_updated_checkout_is_not_taken_for_a_plain_agents_work(world, ann, bob, witness):
    task = ann.send()
    bob.sync()
    assert dies(ann, ("before", "local.spool:Spool.put"), "work", "--drain")
    assert dies(bob, ("after", "bus.working_tree.checkout:write_files"), "sync")
    assert dies(ann, ("after", "worker.active_runs:ActiveRuns.after_turn"), "work", "--drain")
    assert f"inbox/{task}.json" in world.paths()
    (bob.root / ".git/index.lock").write_text("a git command of the user's")
    bob.sync()
    assert f"inbox/{task}.json" in world.paths()
    (bob.root / ".git/index.lock").unlink()
    bob.sync()
    assert bob.is_clean and bob.state(task) == "submitted"


def test_a_reader_frees_the_index_for_plain_git(ann, witness):
    ann.send()
    assert dies(ann, ("after", "bus.working_tree.checkout:write_files"), "work", "--drain")
    assert (ann.root / ".git/index.lock").exists()
    ann.cli("list")
    assert ann.is_clean and not (ann.root / ".git/index.lock").exists()


def test_a_reader_frees_a_ref_that_was_being_moved(ann, bob):
    bob.send()
    assert dies(ann, ("before", "git.repository:Repository.set_ref"), "sync")
    # No kill can be aimed at the inside of libgit2, so its lock file is made here.
    lock = ann.root / ".git" / f"{ann.bus.clone.ref_intent.read_text().split()[0]}.lock"
    lock.touch()
    ann.cli("list")
    assert not lock.exists()


def test_what_kills_leave_lying_about_is_cleared(world, ann, witness, monkeypatch):
    task, state = ann.send(), ann.bus.clone.state
    assert dies(ann, ("before", "local.spool:Spool.put"), "work", "--drain")
    assert any(path.is_dir() for path in (state / "runs").iterdir())
    assert list(state.glob("runs/*.alive"))
    (state / "runs" / ("0" * 32) / "work").mkdir(parents=True)
    for directory in (state / "spool", state / "runs", ann.bus.clone.private):
        (directory / ".0123456789ab.tmp").write_text("half")
    ann.git("update-ref", "refs/a2a/fetch-0123456789ab", "HEAD")
    assert ann.drain()
    assert_answered_once(world, witness, task)
    assert_in_order(world, ann)
    assert list(world.root.rglob(".*.tmp")) == []
    assert ann.git("for-each-ref", "refs/a2a/fetch-*"), "it might be a live fetch's"
    monkeypatch.setattr(crash_recovery, "ABANDONED_SECONDS", 0)
    assert ann.drain()
    assert not ann.git("for-each-ref", "refs/a2a/fetch-*")
