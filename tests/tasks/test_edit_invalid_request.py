import pytest

from a2a_tui.errors import InputError, StateChanged
from a2a_tui.tasks.edit_invalid_request import find_broken, mend
from tests.support.world import request

GOOD = request("x", recipient_id="echo", sender_id="me")
BAD = GOOD[:-2] + ",\n}"


@pytest.fixture
def me(world):
    owner = world.init("me")
    owner.add_agent(trust=[])
    return owner


def mended(me, task_id="x", text=GOOD):
    return mend(me.bus, find_broken(me.bus, task_id), text.encode())


def pushed(world, me, name, text):
    plain = world.plain_clone()
    plain.write(f"inbox/{name}", text)
    plain.push()
    me.sync()


def waits_for_approval(me):
    me.drain()
    return me.states() == {"x": "submitted"} and [e.kind for e in me.escalations()] == ["APPROVAL"]


CASES = [("x.json", "x", BAD), ("x.json.txt", "x.json", GOOD), ("copy.json", "copy", GOOD)]


@pytest.mark.parametrize(("name", "task_id", "text"), CASES, ids=[case[0] for case in CASES])
def test_the_owners_own_file_runs_once_mended(me, name, task_id, text):
    me.write(f"inbox/{name}", text)
    assert mended(me, task_id) == "x"
    me.drain()
    assert me.states() == {"x": "completed"}
    assert me.is_clean


@pytest.mark.parametrize(("name", "task_id", "text"), CASES, ids=[case[0] for case in CASES])
def test_mending_a_partners_request_lends_it_no_trust(world, me, name, task_id, text):
    pushed(world, me, name, text)
    mended(me, task_id)
    assert waits_for_approval(me)
    assert me.is_clean
    me.cli("audit")


def test_nor_does_mending_it_in_the_checkout(world, me):
    pushed(world, me, "x.json", BAD)
    me.write("inbox/x.json", GOOD)
    assert waits_for_approval(me)


def test_nor_does_mending_a_file_that_git_brought(me):
    me.write("inbox/x.json", BAD)
    me.git("hash-object", "-w", "inbox/x.json")
    mended(me)
    assert waits_for_approval(me)


def test_a_mend_overwrites_nothing(world, me):
    taken = me.send(task_id="taken")
    pushed(world, me, "x.json", BAD)
    broken = find_broken(me.bus, "x")
    with pytest.raises(InputError, match="in use"):
        mend(me.bus, broken, request(taken).encode())
    with pytest.raises(InputError, match="only an invalid"):
        find_broken(me.bus, taken)
    mended(me)
    with pytest.raises(StateChanged):
        mend(me.bus, broken, request("x").encode())
    assert world.read("inbox/x.json") == GOOD
