import time

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.errors import InputError, RemoteUnreachable, StateChanged
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import answer_as_person, claim
from a2a_tui.tasks.answer_as_person import Move
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.publish import publish
from a2a_tui.tasks.submit import reply

PM = "product_manager"


def needs(who):
    who.sync()
    return [(case.kind, case.task_id) for case in who.escalations()]


@pytest.fixture
def task(ann, bob):
    task_id = bob.send("Write the brief", to=PM, task_id="brief")
    ann.sync()
    return task_id


def test_a_person_delegates_asks_and_answers_from_the_command_line(ann, bob, task, tmp_path):
    bob.add_agent("counter", "echo 42")
    assert (needs(ann), needs(bob)) == ([("FOR_PERSON", task)], [])
    assert "a2a-tui answer brief TEXT" in ann.cli("escalations").stdout
    ann.cli("answer", task, "Count them", "--delegate", "counter")
    bob.drain()
    ((kind, step),) = needs(ann)
    assert (kind, ann.show(step).task.relation) == ("FOR_PERSON", "continuation")
    ann.cli("answer", task, "For whom?", "--ask")
    assert (needs(ann), needs(bob)) == ([], [("QUESTION", step)])
    bob.cli("answer", task, "The board")
    assert needs(bob) == []
    (brief := tmp_path / "brief.md").write_text("# 42")
    ann.sync()
    assert "Done" in ann.cli("answer", task, "Done", "--attach", brief, "--wait").stderr
    assert needs(ann) == needs(bob) == []
    outcome = follow(bob.bus, task).detail
    assert (outcome.task.state, outcome.task.processed_by) == ("completed", PM)
    assert [file.read() for file in outcome.artifacts] == [b"# 42"]
    assert "awaits no answer" in ann.cli("answer", task, "Again", status=1).stderr
    assert ann.is_clean


def test_a_claim_outlasts_three_leases_and_every_worker(ann, bob, task):
    add_agent(ann.bus, PM, AgentConfig(person=True, lease=0.05))
    (before,) = ann.escalations()
    ann.cli("claim", task)
    assert needs(bob) == []
    time.sleep(0.15)
    assert ann.drain()
    assert (needs(bob), bob.state(task)) == ([], "working")
    assert [case.id for case in ann.escalations()] == [before.id]
    ann.cli("claim", task, "--release")
    assert ann.state(task) == "submitted"
    assert ann.is_clean


def test_only_one_of_two_people_gets_the_task(ann, bob, task):
    add_agent(bob.bus, PM, AgentConfig(person=True))
    answer_as_person.claim(bob.bus, task)
    with pytest.raises(StateChanged, match="already held"):
        answer_as_person.respond(ann.bus, task, "Mine")
    assert needs(ann) == []


def test_the_holder_hears_of_a_cancel(ann, bob, task):
    answer_as_person.claim(ann.bus, task)
    cancel(bob.bus, task)
    assert needs(ann) == [("FOR_PERSON", task)]
    assert "A cancel was asked" in ann.escalations()[0].detail
    assert "canceled" in answer_as_person.give_back(ann.bus, task)
    assert (needs(bob), bob.state(task)) == ([], "canceled")


def test_an_answer_to_a_task_that_was_taken_away_is_kept(ann, bob, task):
    answer_as_person.claim(ann.bus, task)
    cancel(bob.bus, task)
    bob.resolve("STALE_CLAIM", "cancel")
    ann.sync()
    _, notice = answer_as_person.respond(ann.bus, task, "An hour's work")
    assert "awaits a decision" in notice
    assert needs(bob) == [("DUPLICATE_RESPONSE", task)]


def test_offline_a_held_task_is_answered_and_no_other_is_claimed(world, ann, bob, task):
    answer_as_person.claim(ann.bus, task)
    other = ann.send(to=PM)
    world.go_down()
    assert "not delivered yet" in answer_as_person.respond(ann.bus, task, "Done")[1]
    with pytest.raises(RemoteUnreachable):
        answer_as_person.claim(ann.bus, other)
    world.come_up()
    assert needs(ann) == [("FOR_PERSON", other)]
    assert (needs(bob), bob.state(task)) == ([], "completed")


def test_declining_and_leaving_a_question_unanswered(ann, bob, task):
    answer_as_person.respond(ann.bus, task, "Why?", move=Move.ASK)
    bob.sync()
    bob.resolve("QUESTION", "cancel")
    assert (needs(bob), follow(bob.bus, task).detail.task.state) == ([], "canceled")
    with pytest.raises(InputError, match="no open question"):
        reply(bob.bus, task, "Because")
    other = ann.send(to=PM)
    answer_as_person.respond(ann.bus, other, "No time", move=Move.DECLINE)
    assert ann.state(other) == "rejected"
    assert ann.show(other).response["error"]["message"] == "declined by ann: No time"


def test_a_refused_answer_claims_nothing(ann, task):
    for text, options in (" ", {}), ("x", {"move": Move.DELEGATE, "to": "nobody"}):
        with pytest.raises(InputError):
            answer_as_person.respond(ann.bus, task, text, **options)
    with pytest.raises(InputError, match="not for a person"):
        answer_as_person.claim(ann.bus, ann.send(to="data_analyst"))
    add_agent(ann.bus, PM, AgentConfig(person=True, trust=["carol"]))
    with pytest.raises(InputError, match=r"awaits approval\. It is from bob"):
        answer_as_person.claim(ann.bus, task)
    assert set(ann.states().values()) == {"submitted"}


def test_a_dropped_request_is_taken_and_only_its_own_nonce_publishes(ann):
    ann.drop("dropped", recipient_id=PM)
    nonce = claim.take(ann.bus, "dropped", PM, lease=60)
    assert needs(ann) == []
    with pytest.raises(InputError, match="no such open claim"):
        publish(ann.bus, "dropped", "../other", {}, {})
    assert publish(ann.bus, "dropped", nonce, {}, {"a.txt": Blob.of(b"a")}) is None
    assert ann.state("dropped") == "completed"
    assert ann.is_clean
