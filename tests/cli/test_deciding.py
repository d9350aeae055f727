"""Deciding from the command line: output, JSON and exit statuses."""

import json

import pytest

from a2a_tui.cli.main import main
from tests.escalations.judging import only, tip


@pytest.fixture
def run(capsys):
    def run(participant, *arguments, status=0):
        assert main(["--bus", str(participant.root), *arguments]) == status
        return capsys.readouterr()

    return run


def test_a_conflict_is_listed_compared_previewed_and_decided(world, ann, bob, run):
    ann.send("first", task_id="job")
    bob.drop("job")
    bob.sync()
    ann.sync()
    (entry,) = ann.json("escalations")
    assert list(entry) == ["id", "task_id", "kind", "detail", "actions"]
    assert entry["id"] == only(bob, "CONFLICT_EXISTS").id
    assert entry["actions"] == ["keep", "keep-both", "replace"]
    compared = [" ".join(line.split()) for line in run(ann, "escalations", "job").out.splitlines()]
    assert {'- "raw_prompt": "first"', '+ "raw_prompt": "hello"'} <= set(compared)

    before, keep = tip(world), ["--action", "keep", "--reason", "mine"]
    assert "move " in run(ann, "resolve", entry["id"], "--action", "keep", "--dry-run").out
    both = run(ann, "resolve", entry["id"], "--action", "keep-both", "--dry-run").out
    assert "write inbox/" in both and "keeps the original" in both
    assert ".a2a" not in both and "Set aside" not in both
    assert "Nothing has been decided" in run(ann, "audit", "decisions").out
    assert "export --json" in run(ann, "audit", "--json", "decisions", status=2).err
    assert "--reason" in run(ann, "resolve", entry["id"], "--action", "keep", status=2).err
    assert entry["id"] in run(ann, "resolve", "job", *keep, status=2).err
    assert "no escalation's id" in run(ann, "resolve", entry["id"][0], *keep, status=2).err
    wrong = ["--action", "requeue", "--reason", "x"]
    assert "keep, keep-both" in run(ann, "resolve", entry["id"], *wrong, status=2).err
    world.go_down()
    run(ann, "resolve", entry["id"], *keep, status=1)
    world.come_up()
    assert tip(world) == before

    assert "Keep the queued one" in run(ann, "resolve", entry["id"][:6], *keep).err
    assert "ann already decided" in run(bob, "resolve", entry["id"], *keep, status=1).err
    assert "job" not in [
        e["task_id"]
        for e in json.loads(run(bob, "escalations", "--json").out)
        if e["kind"] == "CONFLICT_EXISTS"
    ]


def test_the_verbs_that_act_on_a_task(ann, run):
    ann.add_agent()
    task = ann.send(to=None)
    assert "it has: data_analyst, echo" in run(ann, "assign", task, "nobody", status=2).err
    run(ann, "assign", task[:8], "echo")
    run(ann, "cancel", "unknown", status=2)
    run(ann, "reject", task, "--reason", "not now")
    assert "not now" in ann.show(task).response["error"]["message"]
    run(ann, "cancel", task, status=1)
    run(ann, "assign", task, "echo", status=1)
    again = run(ann, "retry", task).out.strip()
    assert ann.show(again).task.recipient_id == "echo"
    assert run(ann, "cancel", again).out == ""
    assert ann.state(again) == "canceled"


def test_a_mistyped_recipient_gets_the_nearest_name(ann, run):
    ann.add_agent("reviewer")
    assert "Is it reviewer?" in run(ann, "send", "hello", "--to", "reveiwer").err
    assert "Is it" not in run(ann, "send", "hello", "--to", "xyz").err


def test_an_outage_is_told_without_the_lines_that_git_always_adds(world, ann, run):
    world.go_down()
    said = run(ann, "send", "hello").err
    assert "does not appear to be a git repository" in said and "access rights" not in said
