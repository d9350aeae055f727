"""DUPLICATE_RESPONSE: two answers to one id."""

import pytest

from tests.escalations.judging import answerer, decide, hold, kept
from tests.support.world import response, shell

KIND, ACTIONS = "DUPLICATE_RESPONSE", ["keep", "replace"]
pytestmark = pytest.mark.parametrize("action", ACTIONS)


@pytest.fixture
def task(ann):
    ann.add_agent(command=shell("echo done; echo ours > $A2A_OUTPUT_DIR/ours.txt"))
    return ann.send()


def envelope(world, task):
    names = (path.removeprefix(f"outbox/{task}/") for path in world.paths())
    return [name for name in names if name in ("ours.txt", "theirs.txt")]


def answer_with_a_file(plain, task):
    plain.write(f"outbox/{task}/theirs.txt", "theirs")
    plain.answer(task)
    plain.commit()


def test_an_unpushed_answer_in_our_clone(world, ann, bob, task, action):
    bob.sync()
    answer_with_a_file(bob, task)
    ann.drain()
    ours = world.read(f"outbox/res_{task}.json")
    bob.sync()

    case = decide(world, ann, bob, KIND, action, ACTIONS)

    assert [side.author for side in case.sides] == ["ann", "plain"]
    assert all(side.time for side in case.sides)
    assert envelope(world, task) == ["ours.txt" if action == "keep" else "theirs.txt"]
    assert ({response(task), "theirs"} if action == "keep" else {ours, "ours"}) <= set(kept(world))


@pytest.mark.parametrize("merge_keeps", ["ours", "theirs"])
def test_an_answer_overwritten_inside_a_merge(world, ann, bob, task, action, merge_keeps):
    plain = world.plain_clone()
    answer_with_a_file(plain, task)
    ann.drain()
    plain.git("pull", "--no-rebase", "--no-edit", "-X", merge_keeps)
    plain.git("push")

    decide(world, ann, bob, KIND, action, ACTIONS)

    plain_wins = (merge_keeps == "ours") == (action == "keep")
    assert answerer(world, task) == ("plain" if plain_wins else "echo")
    assert envelope(world, task) == ["theirs.txt" if plain_wins else "ours.txt"]
    assert ("ours" if plain_wins else "theirs") in kept(world)
    assert ann.escalations() == []


def test_a_second_answer_under_another_extension(world, ann, bob, task, action):
    ann.drain()
    plain = world.plain_clone()
    plain.write(f"outbox/res_{task}.md", "# Mine")
    plain.push()
    decide(world, ann, bob, KIND, action, ACTIONS)
    extension = "json" if action == "keep" else "md"
    assert [p for p in world.paths() if "outbox/res_" in p] == [f"outbox/res_{task}.{extension}"]
    assert ann.escalations() == []


def test_an_answer_to_a_task_that_another_holds(world, ann, bob, task, action):
    hold(world.plain_clone(), task, lease_seconds=3600)
    ann.answer(task)
    decide(world, ann, bob, KIND, action, ACTIONS)
    assert bob.state(task) == ("working" if action == "keep" else "completed")
    assert (f"processing/{task}.claim" in world.paths()) == (action == "keep")


@pytest.mark.parametrize("is_put_back", [False, True])
def test_the_first_answer_is_the_safe_choice(world, ann, bob, task, action, is_put_back):
    ann.drain()
    plain = world.plain_clone()
    plain.write(f"outbox/res_{task}.json", response(task))
    plain.push()
    if is_put_back:
        plain.git("revert", "--no-edit", "HEAD")
        plain.git("push")
    offered = ACTIONS if is_put_back else ACTIONS[::-1]
    decide(world, ann, bob, KIND, action, offered)
    assert answerer(world, task) == ("echo" if action == offered[0] else "plain")
