"""People and editor agents with only git, in a clone of their own and in ours."""

import json

import pytest

from tests.support.world import request, response


@pytest.fixture(params=["remote", "no remote"])
def me(request, world):
    participant = world.init("ann") if request.param == "remote" else world.init_local("ann")
    participant.add_agent()
    return participant


def test_from_their_own_clone_they_send_and_answer(world, ann):
    ann.add_agent()
    ours = ann.send(to="plain")
    plain = world.plain_clone()
    plain.drop("req-98765", recipient_id="echo", unknown_key=[1])
    plain.answer(ours)
    plain.push()

    assert ann.drain()

    plain.git("pull")
    answer = json.loads((plain.root / "outbox/res_req-98765.json").read_text())
    assert answer["result"]["unknown_key"] == [1]
    assert ann.show(ours).response["result"] == {"text": "by hand"}
    assert ann.escalations() == []


@pytest.mark.parametrize("commits", [False, True])
def test_inside_our_clone_they_send_and_answer(me, commits):
    ours = me.send(to="plain")
    me.drop("theirs", recipient_id="echo")
    me.answer(ours)
    if commits:
        me.commit()
    assert not me.show("theirs").task.delivered

    assert me.drain()

    assert me.states() == {ours: "completed", "theirs": "completed"}
    assert me.show(ours).task.delivered
    assert me.is_clean


def test_their_uncommitted_claim_is_published_and_never_run_by_us(me):
    task = me.send()
    me.move(task, "inbox", "processing")
    assert me.drain()
    assert me.state(task) == "working"
    assert me.bus.tip().blob(f"processing/{task}.json")

    me.answer(task, source="processing")
    me.commit()
    me.sync()
    assert me.show(task).task.processed_by == "plain"
    assert me.is_clean


def test_moving_a_claimed_file_back_releases_it(me):
    task = me.send()
    me.move(task, "inbox", "processing")
    me.sync()
    me.move(task, "processing", "inbox")
    assert me.drain()
    assert me.show(task).task.processed_by == "echo"


def test_their_unpushed_commit_is_replayed_on_a_moved_tip(world, ann, bob):
    ann.drop("theirs")
    ann.commit("My request")
    other = bob.send()
    ann.sync()
    assert world.subjects()[-2:] == [f"Send {other}", "My request"]
    assert ann.git("log", "-1", "--format=%an") == "plain"
    assert ann.is_clean


def test_their_unpushed_work_outside_the_bus_is_neither_published_nor_touched(world, ann):
    ann.add_agent()
    ann.write("private.txt", "mine")
    ann.drop("theirs", recipient_id="echo")
    ann.commit()
    head = ann.git("rev-parse", "HEAD")

    assert ann.drain() and ann.drain()

    assert "outbox/res_theirs.json" in world.paths()
    assert "private.txt" not in world.paths()
    assert ann.git("rev-parse", "HEAD") == head
    assert "unpushed commits" in ann.bus.link().checkout_note
    assert ann.escalations() == []


@pytest.mark.parametrize("commits", [False, True])
def test_their_answer_in_our_clone_never_replaces_one_published_first(world, ann, bob, commits):
    task = ann.send()
    bob.add_agent()
    bob.drain()
    ann.answer(task)
    if commits:
        ann.commit()

    ann.sync()
    bob.sync()

    assert json.loads(world.read(f"outbox/res_{task}.json"))["processed_by"] == "echo"
    assert [item.kind for item in bob.escalations()] == ["DUPLICATE_RESPONSE"]
    assert ann.escalations() == bob.escalations()
    assert ann.is_clean


def test_an_answer_overwritten_on_disk_is_found_by_sync(me):
    task = me.send()
    me.drain()
    me.write(f"outbox/res_{task}.json", response(task))
    me.sync()
    assert me.show(task).task.processed_by == "echo"
    me.resolve("DUPLICATE_RESPONSE", "replace")
    assert me.show(task).task.processed_by == "plain"
    assert me.escalations() == [] and me.is_clean


def test_a_request_that_first_appears_in_the_archive_is_honest(me):
    me.write("archive/old.json", request("old"))
    me.write("outbox/res_old.md", "# Done")
    me.commit()
    me.sync()
    assert me.show("old").response["result"] == {"text": "# Done"}
    assert me.escalations() == []


def test_a_dropped_request_takes_its_attachments_along(me):
    listed = [{"name": "a.txt", "path": "attachments/with/a.txt"}]
    me.drop("with", params={"attachments": listed})
    assert "is missing" in me.sync().invalid[0]
    me.write("attachments/with/a.txt", "data")
    me.sync()
    assert me.bus.tip().blob("attachments/with/a.txt").read() == b"data"


def test_a_half_written_drop_waits_and_goes_once_whole(me):
    whole = request("slow", recipient_id="echo")
    me.write("inbox/slow.json", whole[:40])
    assert me.drain()
    assert me.state("slow") == "invalid"
    me.write("inbox/slow.json", whole)
    assert me.drain()
    assert me.state("slow") == "completed"
