"""HISTORY_REWRITTEN: nothing is written until a person restores or accepts."""

import pytest

from a2a_tui.bus.branch import HistoryRewritten
from a2a_tui.escalations.decide import preview
from a2a_tui.tasks.submit import send
from tests.escalations.judging import only
from tests.remotes.scenes import counting_agent, runs
from tests.support.world import git


def force_push(world, commits, *, diverge):
    plain = world.plain_clone()
    plain.git("reset", "--hard", f"HEAD~{commits}")
    if diverge:
        plain.drop("theirs", recipient_id="data_analyst")
        plain.commit()
    plain.git("push", "--force")
    git(world.remote, "config", "receive.denyNonFastForwards", "true")
    return plain.git("rev-parse", "HEAD")


def finish_a_task(world, clone):
    clone.add_agent(command=counting_agent(world))
    clone.send(task_id="lost")
    assert clone.drain()


def test_a_send_does_not_undo_a_rewind_unseen(world, far):
    far.send(task_id="withdrawn", to="data_analyst")
    tip = force_push(world, 1, diverge=False)
    assert "rewritten" in send(far.bus, "hello", to="data_analyst", task_id="new").notice
    assert git(world.remote, "rev-parse", "main") == tip
    far.resolve("HISTORY_REWRITTEN", "accept")
    far.sync()
    assert list(far.states()) == ["new"]
    assert "Send withdrawn" not in world.subjects()


@pytest.mark.parametrize("diverge", [False, True])
@pytest.mark.parametrize("action", ["restore", "accept"])
def test_every_clone_carries_on_after_the_decision(world, ann, bob, action, diverge):
    finish_a_task(world, ann)
    bob.sync()
    old, answer = ann.git("rev-parse", "HEAD"), world.read("outbox/res_lost.json")
    force_push(world, 3, diverge=diverge)
    for clone in (ann, bob):
        with pytest.raises(HistoryRewritten):
            clone.sync()
    effects = preview(ann.bus, only(ann, "HISTORY_REWRITTEN").id, action).effects
    assert any("“" in effect for effect in effects) == (action == "restore")
    ann.resolve("HISTORY_REWRITTEN", action)
    if action == "restore":
        bob.sync()  # The very commits are back, so there is nothing left to decide.
    else:
        bob.resolve("HISTORY_REWRITTEN", action)

    expected = {"theirs": "submitted"} if diverge else {}
    if action == "restore":
        expected["lost"] = "completed"
        assert world.read("outbox/res_lost.json") == answer
    for clone in (ann, bob):
        clone.sync()
        assert (clone.states(), clone.escalations()) == (expected, [])
        assert clone.is_clean
        assert clone.git("rev-parse", "HEAD") == git(world.remote, "rev-parse", "main")
    assert old in ann.git("for-each-ref", "refs/a2a/before-rewrite")
    assert runs(world) == ["lost"]


def test_a_decision_that_lands_unacknowledged_counts(world, ann):
    finish_a_task(world, ann)
    force_push(world, 3, diverge=True)
    with pytest.raises(HistoryRewritten):
        ann.sync()
    world.hook("reference-transaction", '[ "$1" = committed ] && kill $PPID; exit 0')
    ann.resolve("HISTORY_REWRITTEN", "restore")
    assert (ann.state("lost"), ann.escalations()) == ("completed", [])
