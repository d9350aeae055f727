import json

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.task import RESULT_QUARANTINED
from a2a_tui.tasks import answer_as_person
from a2a_tui.tasks.cancel import cancel
from tests.quarantine.fakes import TOKEN, is_in_git, noise
from tests.support.world import shell

DRAFT = "a first draft"


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def held(ann, bob, runs):
    """Bob's task, whose result waits for Ann. Its lease is over at once."""
    ann.add_agent(command=shell(f"echo >> {runs}; echo {DRAFT}"), review=True, lease=0.5)
    task = bob.send()
    assert ann.drain()
    return task


def test_a_result_waits_through_restarts_and_is_published_as_it_was(world, ann, bob, held, runs):
    assert json.loads(world.read(f"processing/{held}.claim"))["lease_seconds"] is None
    assert "awaits your review" in ann.cli("work", "--drain").stderr
    bob.sync()
    for viewer in (ann, bob):
        shown = viewer.show(held)
        assert (shown.task.state, shown.task.problem) == ("working", RESULT_QUARANTINED)
        assert shown.response is None
    assert bob.escalations() == [] and not is_in_git(world.remote, DRAFT)

    case = ann.resolve("REVIEW", "publish")
    assert [action.name for action in case.actions] == ["withhold", "publish"]
    assert case.sides[0].text.strip() == DRAFT
    bob.sync()
    assert bob.show(held).response["result"]["text"].strip() == DRAFT
    assert runs.read_text() == "\n" and ann.escalations() == []


def test_a_withheld_result_becomes_an_error_even_if_decided_offline(world, ann, held):
    world.go_down()
    ann.resolve("REVIEW", "withhold")
    world.come_up()
    ann.sync()
    assert json.loads(world.read(f"outbox/res_{held}.json"))["error"]["code"] == -31004
    assert not is_in_git(world.remote, DRAFT)


def test_a_worker_killed_just_after_the_hold_leaves_the_agent_free(world, ann, held, runs):
    (parcel,) = ann.bus.spool.quarantined()
    ann.bus.runs.record(Run(parcel.nonce, held, "a-dead-worker", None))
    second = ann.send()
    assert ann.drain(jobs=None)
    assert {case.task_id for case in ann.escalations()} == {held, second}
    assert runs.read_text() == "\n\n"


@pytest.mark.parametrize("by", ["holder", "sender"])
def test_a_cancel_ends_the_hold(world, ann, bob, held, by):
    cancel((ann if by == "holder" else bob).bus, held)
    assert bob.escalations() == []
    assert ann.drain()
    assert ann.state(held) == "canceled" and ann.escalations() == []
    assert ann.bus.spool.all() == [] and not is_in_git(world.remote, DRAFT)


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ('echo "$KEY"', "result.text, line 1"),
        ('echo "$KEY" >&2; exit 1', "error.message"),
        ('printf "a\\n$KEY" > "$A2A_OUTPUT_DIR/run.log"', "run.log, line 2"),
    ],
)
def test_the_value_of_an_agents_variable_is_held(world, ann, monkeypatch, script, place):
    monkeypatch.setenv("KEY", secret := noise(20))
    ann.add_agent(command=shell(script), env=["KEY"])
    ann.send()
    assert ann.drain()
    monkeypatch.delenv("KEY")
    (case,) = ann.escalations()
    assert case.kind == "SECRET" and f"$KEY (****) in {place}" in case.detail
    assert not is_in_git(world.remote, secret) and not is_in_git(ann.root, secret)


def test_a_variable_that_is_no_secret_may_be_printed(ann, monkeypatch, tmp_path):
    monkeypatch.setenv("REGION", "europe-west-central")
    monkeypatch.setenv("KEY_FILE", str(tmp_path))
    ann.add_agent(command=shell("echo $REGION $KEY_FILE"), env=["REGION", "KEY_FILE"])
    task = ann.send()
    assert ann.drain() and ann.state(task) == "completed"


def test_an_answer_by_hand_is_held_and_says_so(world, ann):
    add_agent(ann.bus, "desk", AgentConfig(person=True))
    _, notice = answer_as_person.respond(ann.bus, ann.send(to="desk"), f"use {TOKEN}")
    assert notice.startswith("held, not sent") and not is_in_git(world.remote, TOKEN)
    assert [case.kind for case in ann.escalations()] == ["SECRET"]
