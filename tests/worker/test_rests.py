"""A handler answers retry-later: the task goes back, and the agent rests."""

import json
import re
import sys
import time

import pytest

from a2a_tui.admin.agents import end_rest
from a2a_tui.agents.manifests import list_agents
from a2a_tui.agents.rest_notices import timestamp
from a2a_tui.protocol.limits import LONGEST_REST, REST_ROUNDS
from a2a_tui.tasks.readiness import AgentResting
from a2a_tui.worker.events import TaskFinished, TaskStarted
from tests.support.first_release import FirstRelease
from tests.support.world import eventually, shell


def add_limited(participant, name="writer", **settings):
    """Returns the file of attempts, and one whose content the agent answers while it exists."""
    attempts, limit = (participant.root.with_suffix(end) for end in (".attempts", ".limit"))
    limit.write_text('{"status": "retry-later", "seconds": 3000, "message": "account org-7"}')
    script = f"echo $A2A_TASK_ID >> {attempts}; cat {limit} 2>/dev/null || echo done"
    participant.add_agent(name, shell(script), **settings)
    return attempts, limit


def test_ten_tasks_cost_one_attempt_and_everyone_sees_the_rest(world, ann, bob, monkeypatch):
    attempts, limit = add_limited(bob, jobs=3)
    bob.add_agent()
    for number in range(10):
        ann.send(to="writer", task_id=f"t{number}")
    other = ann.send()
    said = bob.cli("work", "--drain").stderr
    assert "writer gave t0 back, and is resting until" in said and "10 tasks left" in said
    assert "agent resume writer" in bob.cli("work", "--once").stderr
    assert attempts.read_text().split() == ["t0"]

    ann.sync()
    assert ann.states() == {f"t{n}": "submitted" for n in range(10)} | {other: "completed"}
    until = bob.bus.rests.of("writer").until
    assert 2800 < until - time.time() <= 3000
    monkeypatch.setenv("TZ", "XXX-5:30")
    words = "resting until (... )?" + time.strftime("%H:%M", time.gmtime(until + 5.5 * 3600))
    assert re.search(f"writer is {words} on bob's machine", ann.json("show", "t9")["problem"])
    assert re.search(rf"writer +elsewhere \({words}\)", ann.cli("agent", "list").stdout)
    listed = {agent["agent_id"]: agent["resting_until"] for agent in bob.json("agent", "list")}
    assert (listed["writer"], listed["echo"]) == (timestamp(until), None)
    assert "org-7" not in ann.git("log", "-p", "origin/main")
    assert not ann.escalations() and not bob.escalations()

    old = FirstRelease(world, "old")
    assert len(old.json("list")) == 11
    old.cli("audit")
    ann.cli("audit")

    limit.unlink()
    bob.cli("agent", "resume", "writer")
    assert not [path for path in world.paths() if "rests" in path]
    events = []
    assert bob.drain(jobs=3, on_event=events.append)
    kinds = [type(event) for event in events if isinstance(event, TaskStarted | TaskFinished)]
    assert kinds[:2] == [TaskStarted, TaskFinished], "one task goes first"
    assert re.search("SS", "".join("S" if kind is TaskStarted else "F" for kind in kinds))
    assert set(bob.states().values()) == {"completed"}
    assert not bob.bus.rests.all()


def test_a_running_worker_wakes_when_the_rest_ends(ann):
    mark = ann.root.with_suffix(".mark")
    source = f"""
import os
from a2a_tui.api import RetryLater, run_handler
def answer(job):
    if not os.path.exists({str(mark)!r}):
        os.mkdir({str(mark)!r})
        raise RetryLater("busy", seconds=1)
    return {{"text": "done"}}
run_handler(answer)
"""
    (script := mark.with_suffix(".py")).write_text(source)
    ann.add_agent(command=f"{sys.executable} {script}", env=["PYTHONPATH"])
    task = ann.send()
    ann.start("work")
    eventually(lambda: ann.state(task) == "completed")
    assert ann.world.subjects().count(f"Release {task}") == 1


def test_tasks_claimed_ahead_go_back_unrun(ann, monkeypatch):
    monkeypatch.setattr("a2a_tui.worker.slots.Slots.worth_claiming_ahead", lambda *_, **__: 6)
    attempts, _ = add_limited(ann)
    for number in range(8):
        ann.send(to="writer", task_id=f"t{number}")
    assert ann.drain()
    assert any(subject.startswith("Claim t0, t1") for subject in ann.world.subjects())
    assert attempts.read_text().split() == ["t0"]
    assert set(ann.states().values()) == {"submitted"}


def test_nothing_on_the_bus_stops_an_agent_here(ann, bob):
    add_limited(ann)
    task = ann.send(to="writer")
    ann.drain()
    soon = timestamp(time.time() + 600)
    notices = {
        "forged": {"by": "[b]\x1b[2J", "agents": {"echo": {"until": soon}}},
        "far": {"by": "x", "agents": {"writer": {"until": "9999-12-31T00:00:00Z"}}},
        "odd": {"by": "x", "agents": {"writer": {"until": "soon"}, "echo": {"until": ""}}},
        "broken": [],
    }
    plain = ann.world.plain_clone()
    for name, notice in notices.items():
        plain.write(f".a2a/rests/{name}.json", json.dumps(notice))
    plain.push()
    bob.add_agent()
    bob.add_agent("writer")
    other = ann.send()
    assert "on [b]\\x1b[2J's machine" in ann.show(other).task.problem
    assert bob.drain()
    assert bob.states() == {task: "completed", other: "completed"}


@pytest.mark.parametrize(
    ("fields", "seconds", "why"),
    [
        ({}, 60, ""),
        ({"status": "Retry_Later", "seconds": "900"}, 900, ""),
        ({"seconds": 1e30}, LONGEST_REST, ""),
        ({"seconds": -5}, 60, "-5 is ignored"),
        ({"seconds": True}, 60, "True is ignored"),
        ({"seconds": "nan"}, 60, "'nan' is ignored"),
    ],
)
def test_no_value_of_seconds_costs_the_task(ann, fields, seconds, why):
    result = json.dumps({"status": "retry-later"} | fields)
    ann.add_agent(command=shell(f"echo '{result}'; exit 75"))
    task = ann.send()
    assert ann.drain()
    rest = ann.bus.rests.of("echo")
    assert rest.until - rest.since == pytest.approx(seconds) and rest.why.endswith(why)
    assert ann.show(task).task.wait_reason == AgentResting.__name__


def test_after_five_rounds_a_person_is_asked_and_the_queue_goes_on(ann, bob):
    later = '{"status": "retry-later"}'
    bob.add_agent(command=shell(f"grep -q hard && echo '{later}' || echo done"))
    hard, easy = ann.send("hard"), ann.send("easy")

    def use_up_rounds():
        waits = []
        for _ in range(REST_ROUNDS):
            assert not bob.escalations()
            assert bob.drain()
            waits.append(round((rest := bob.bus.rests.of("echo")).until - rest.since))
            bob.bus.rests.wake("echo")
        return waits

    assert use_up_rounds() == [60, 300, 900, 3600, 3600]
    assert bob.drain()
    ann.sync()
    assert ann.states() == {hard: "submitted", easy: "completed"}
    assert "bob is asked" in ann.show(hard).task.problem
    first = bob.resolve("USAGE_LIMIT", "keep-trying")
    assert use_up_rounds()[0] == 60
    assert bob.resolve("USAGE_LIMIT", "cancel").id != first.id
    assert bob.drain() and bob.state(hard) == "canceled"
    assert not end_rest(bob.bus, "echo")
    assert not any(agent.rest for agent in list_agents(bob.bus))


def test_a_file_in_the_place_of_the_notices_stops_nothing(world, ann):
    plain = world.plain_clone()
    plain.write(".a2a/rests", "no folder")
    plain.push()
    add_limited(ann)
    task = ann.send(to="writer")
    assert ann.drain()
    assert f"inbox/{task}.json" in world.paths() and ann.is_clean
