"""Redirecting a task: who follows it to its new id, and what the races come to."""

import asyncio
import json
import sys

import pytest

from a2a_tui import api
from a2a_tui.errors import InputError
from a2a_tui.queries.batches import read_batch
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.queries.wait import follow, wait
from a2a_tui.tasks.steer import steer
from tests.support.first_release import FirstRelease
from tests.support.world import eventually

HANDLER = """
import json, os, pathlib, sys, time
params, out = json.load(sys.stdin)["params"], pathlib.Path(os.environ["A2A_OUTPUT_DIR"])
text, here = params["raw_prompt"], pathlib.Path(sys.argv[1])
if text == "slow":
    (out / "draft.txt").write_text("half")
    (here / "started").touch()
    while not (here / "gate").exists():
        time.sleep(0.05)
given = sorted(os.listdir(os.environ["A2A_INPUT_DIR"]))
print(json.dumps({"text": text, "given": given, "region": params.get("region")}))
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "handler.py").write_text(HANDLER)
    return f"{sys.executable} -S {tmp_path / 'handler.py'} {tmp_path}"


def answer_to(participant, task):
    return wait(participant.bus, task, 30).detail.response["result"]


def test_a_running_task_goes_on_with_its_files_and_its_followers(ann, bob, tmp_path, command):
    bob.add_agent(command=command, trust=["ann"])
    (attached := tmp_path / "a.txt").write_text("a")
    task = ann.send("slow", attachments=[attached], params={"region": "eu"}, batch="b")
    later = ann.send("later", after=[task], batch="b")
    bob.start("work")
    eventually((tmp_path / "started").exists)

    new = ann.cli("steer", task[:8], "quick").stdout.strip()

    assert answer_to(ann, task) == {"text": "quick", "given": ["a.txt"], "region": "eu"}
    assert [file.read() for file in ann.show(new).artifacts] == [b"half"]
    assert answer_to(ann, later)["text"] == "later"
    assert read_batch(ann.bus, "b").progress == "2/2 completed"
    assert ann.json("show", task)["last_id"] == new
    assert [t.shown_state for t in all_tasks(ann.bus) if t.id == task] == ["steered"]
    assert not ann.escalations()


async def test_an_editor_steers_a_task_and_waits_for_it_by_its_old_id(ann, tmp_path, command):
    from tests.mcp.editor import Editor  # Skips without the extra.

    ann.add_agent(command=command, trust=["anyone"])
    ann.start("work")
    async with Editor(ann) as call:
        task = (await call("send_task", text="slow", to="echo"))["id"]
        await asyncio.to_thread(eventually, (tmp_path / "started").exists)
        notes = {"name": "notes.md", "text": "Be brief"}
        new = (await call("steer_task", id=task, text="quick", files=[notes]))["id"]
        assert "quick" in json.dumps(await call.answer(task))
    assert new != task
    assert answer_to(ann, new) == {"text": "quick", "given": ["notes.md"], "region": None}


def test_two_steers_wait_in_line_for_a_run_that_finishes_all_the_same(ann, bob, command, tmp_path):
    bob.add_agent(command=command)
    task = ann.send("slow")
    later = ann.send("later", after=[task])
    plain = ann.world.plain_clone()
    plain.move(task, "inbox", "processing")
    plain.push()

    first = steer(ann.bus, task, "first")
    second = steer(bob.bus, task, "second").id  # Bob runs the agent, and has not fetched.
    assert "held by hand" in first.notice
    assert bob.drain()
    assert bob.show(second).task.wait_label == "steering"
    assert "MISSING_CONTEXT" not in [found.kind for found in bob.escalations()]

    plain.git("pull")
    plain.answer(task, "unsteered", source="processing")
    plain.push()
    assert bob.drain()
    assert answer_to(ann, task)["text"] == "second"
    subjects = ann.world.subjects()
    assert subjects.index(f"Processed {second}") < subjects.index(f"Processed {later}")

    late = steer(ann.bus, task, "too late")
    assert "sent as an iteration" in late.notice
    assert ann.show(late.id).task.parent_id == follow(ann.bus, task).last_id == second


def test_offline_a_waiting_task_is_steered_and_still_waits(world, ann, command):
    ann.add_agent(command=command)
    ann.add_agent("paused", command, paused=True)
    before = ann.send("before", to="paused")
    task = ann.send("slow", after=[before])
    with pytest.raises(InputError, match="say what"):
        steer(ann.bus, task, " ")
    world.go_down()
    new = api.Bus(ann.root).steer(task, "instead")
    assert not new.delivered
    world.come_up()
    assert ann.drain()
    assert (ann.show(task).task.shown_state, ann.state(new.id)) == ("steered", "submitted")
    ann.cli("agent", "resume", "paused")
    assert ann.drain()
    assert answer_to(ann, task)["text"] == "instead"


@pytest.mark.parametrize("trust", ["anyone", "ann"])
def test_a_strangers_steer_stands_for_nothing(ann, bob, command, trust):
    ann.add_agent(command=command, trust=[trust])
    task = ann.send("mine", batch="b")
    later = ann.send("later", after=[task])

    theirs = steer(bob.bus, task, "theirs")

    assert "will not take this answer" in theirs.notice
    assert ann.drain()
    assert ann.state(theirs.id) == ("completed" if trust == "anyone" else "submitted")
    assert follow(ann.bus, task).last_id == task
    assert ann.show(later).task.wait_label == "blocked"
    assert read_batch(ann.bus, "b").failed == 1
    assert [t.shown_state for t in all_tasks(ann.bus) if t.id == task] == ["canceled"]


def test_a_steer_with_a_secret_is_held_and_stops_nothing(ann, command):
    ann.add_agent(command=command)
    task = ann.send("mine")
    held = steer(ann.bus, task, "use ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5")
    assert held.refused
    assert ann.state(task) == "submitted"


def test_a_worker_of_the_first_release_stops_and_goes_on(world, ann, command, tmp_path):
    old = FirstRelease(world, "old")
    old.cli("agent", "add", "echo", "--command", command, "--trust", "ann")
    ann.sync()
    task = ann.send("slow")
    with old.working():
        eventually((tmp_path / "started").exists)
        new = steer(ann.bus, task, "quick").id
        assert answer_to(ann, task)["text"] == "quick"
    assert json.loads(world.read(f"outbox/res_{new}.json"))["processed_by"] == "echo"
