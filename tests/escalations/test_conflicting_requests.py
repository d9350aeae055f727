"""CONFLICT_EXISTS in each of its shapes."""

import json

import pytest

from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import resolve
from tests.escalations.judging import answerer, decide, hold, kept, only, tip
from tests.support.world import request, response

KIND = "CONFLICT_EXISTS"
OPEN, FINISHED = ["keep", "keep-both", "replace"], ["keep", "keep-both"]
REMOVED = ["keep", "keep-both", "rerun"]


def titles(participant):
    return {participant.show(id).task.title: state for id, state in participant.states().items()}


@pytest.mark.parametrize("action", OPEN)
def test_two_offline_senders_chose_one_id(world, ann, bob, tmp_path, action):
    ann.add_agent()
    world.go_down()
    for sender, text in ((ann, "first"), (bob, "second")):
        (tmp_path / "data.txt").write_text(f"{text} data")
        sender.send(text, task_id="job", attachments=[tmp_path / "data.txt"])
    world.come_up()
    ann.sync()
    bob.sync()
    assert ann.drain() and ann.state("job") == "submitted"

    case = decide(world, ann, bob, KIND, action, OPEN)

    assert [side.author for side in case.sides] == ["ann", "bob"]
    assert all(side.time for side in case.sides)
    winner, loser = ("second", "first") if action == "replace" else ("first", "second")
    assert world.read("attachments/job/data.txt") == f"{winner} data"
    assert f"{loser} data" in kept(world) and len(kept(world)) == 2
    assert ann.drain()
    ran = [winner, loser] if action == "keep-both" else [winner]
    assert titles(ann) == dict.fromkeys(ran, "completed")


@pytest.mark.parametrize("action", OPEN)
def test_a_second_request_for_a_running_id(world, ann, bob, action):
    ann.send("first", task_id="job")
    first, plain = world.read("inbox/job.json"), world.plain_clone()
    hold(plain, "job", lease_seconds=None)
    plain.drop("job")
    plain.push()

    decide(world, ann, bob, KIND, action, OPEN)

    assert (first if action == "replace" else request("job")) in kept(world)
    assert (request("job") if action == "replace" else first) not in kept(world)
    assert (
        titles(ann)
        == {
            "keep": {"first": "working"},
            "keep-both": {"first": "working", "hello": "submitted"},
            "replace": {"hello": "submitted"},
        }[action]
    )


@pytest.mark.parametrize(("action", "in_our_clone"), [("keep", True), ("keep-both", False)])
def test_a_resent_request_is_never_run_silently(world, ann, bob, action, in_our_clone):
    ann.add_agent()
    task = ann.send()
    ann.drain()
    answer = world.read(f"outbox/res_{task}.json")
    plain = ann if in_our_clone else world.plain_clone()
    plain.write(f"inbox/{task}.json", (plain.root / f"archive/{task}.json").read_bytes())
    if not in_our_clone:
        plain.push()
    assert ann.drain()

    case = decide(world, ann, bob, KIND, action, FINISHED)

    assert case.detail.startswith("The same request")
    assert world.read(f"outbox/res_{task}.json") == answer
    assert len(ann.states()) == (2 if action == "keep-both" else 1)


@pytest.mark.parametrize("action", FINISHED)
def test_an_answer_whose_request_was_never_archived(world, ann, bob, action):
    task, plain = ann.send(), world.plain_clone()
    plain.write(f"outbox/res_{task}.json", response(task))
    plain.push()
    decide(world, ann, bob, KIND, action, FINISHED)
    assert f"archive/{task}.json" in world.paths()
    assert len(ann.states()) == (2 if action == "keep-both" else 1)


@pytest.mark.parametrize(
    ("how", "action"),
    [*(("revert", action) for action in REMOVED), ("rm", "keep"), ("rm", "rerun")],
)
def test_an_answer_that_was_removed(world, ann, bob, how, action):
    ann.add_agent(command="sh -c 'echo $A2A_RUN | tee $A2A_OUTPUT_DIR/out.txt'")
    task = ann.send()
    ann.drain()
    path, file = f"outbox/res_{task}.json", f"outbox/{task}/out.txt"
    before, plain = [world.read(path), world.read(file)], world.plain_clone()
    plain.git(*(["revert", "--no-commit", "HEAD"] if how == "revert" else ["rm", path]))
    plain.push()
    assert ann.drain() and path not in world.paths()

    decide(world, ann, bob, KIND, action, REMOVED)

    assert ann.drain() and ann.escalations() == []
    assert set(ann.states().values()) == {"completed"}
    if action == "rerun":
        assert set(before) <= set(kept(world)) and world.read(path) != before[0]
    else:
        assert [world.read(path), world.read(file)] == before


@pytest.mark.parametrize("commits", [False, True])
def test_an_answer_to_another_request_of_the_same_id_is_not_published(world, ann, bob, commits):
    bob.send("bob's question", task_id="job")
    ann.drop("job")
    ann.answer("job")
    if commits:
        ann.commit()
    ann.cli("sync")
    assert ann.state("job") == "submitted"

    decide(world, ann, bob, KIND, "replace", OPEN)
    decide(world, bob, ann, "DUPLICATE_RESPONSE", "replace", ["keep", "replace"])

    assert (world.read("archive/job.json"), answerer(world, "job")) == (request("job"), "plain")
    assert ann.escalations() == []


@pytest.mark.parametrize("action", ["keep", "replace"])
def test_an_unpushed_edit_of_a_manifest_that_also_changed_upstream(world, ann, bob, action):
    path = ".well-known/agents/echo.json"
    bob.add_agent()
    ann.sync()
    mine = json.dumps(json.loads(world.read(path)) | {"description": "mine"})
    bob.add_agent(description="theirs")
    theirs = world.read(path)
    ann.write(path, mine)
    ann.commit()
    decide(world, ann, world.join("cat"), KIND, action, ["keep", "replace"])
    assert [world.read(path), *kept(world)] == [theirs, mine][:: 1 if action == "keep" else -1]


def test_a_decision_on_a_state_that_has_changed_does_nothing(world, ann):
    ann.send(task_id="job")
    plain = world.plain_clone()
    hold(plain, "job")
    plain.drop("job")
    plain.push()
    ann.sync()
    case = only(ann, KIND)
    plain.answer("job", source="processing")
    plain.push()
    before = tip(world)
    with pytest.raises(StateChanged, match="state has changed"):
        resolve(ann.bus, case.id, "replace", "because")
    assert tip(world) == before


def test_long_offline_work_on_both_sides_needs_no_decision(world, ann, bob):
    world.go_down()
    for side in (ann, bob):
        for day in range(2):
            side.send(task_id=f"{side.bus.me}-sent-{day}")
            side.drop(by_hand := f"{side.bus.me}-by-hand-{day}")
            side.commit()
            side.answer(by_hand)
            side.commit()
    world.come_up()
    bob.add_agent()
    assert ann.sync() and bob.drain() and ann.sync()
    assert list(ann.states().values()) == ["completed"] * 8
    assert ann.escalations() == [] and ann.is_clean and bob.is_clean


@pytest.mark.parametrize("action", OPEN)
@pytest.mark.parametrize("queue", ["inbox", "processing"])
def test_another_request_written_into_our_checkout(world, ann, bob, queue, action):
    ann.add_agent()
    ann.send("first", task_id="job")
    ann.write(f"{queue}/job.json", request("job", recipient_id="echo"))
    assert ann.drain() and ann.state("job") == "submitted"

    decide(world, ann, bob, KIND, action, OPEN)

    assert ann.drain() and ann.escalations() == []
    ran = {"keep": ["first"], "keep-both": ["first", "hello"], "replace": ["hello"]}[action]
    assert titles(ann) == dict.fromkeys(ran, "completed")
