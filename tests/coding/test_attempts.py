"""One prompt to several agents."""

import json

import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.compare_attempts import plan_pick
from a2a_tui.errors import StateChanged
from a2a_tui.protocol.attempt import compete
from a2a_tui.queries.batches import read_batch
from a2a_tui.tasks import submit
from tests.coding.project import Project
from tests.support.world import eventually


def test_attempts_go_in_one_push_and_only_they_may_overlap(world, ann, bob):
    project = Project(world.root / "code", ann)
    for name in ("one", "two"):
        project.add_agent(name, f"echo {name} >> a.txt")
    sending = ("send", "Add a line", "--to", "one", "--also", "two", "--scope", "a.txt")
    done = ann.cli(*sending, "--id", "t")
    assert done.stdout.split() == ["t", "t-2"] and "overlap" not in done.stderr
    assert "reads like" not in done.stderr
    first, second = (ann.show(id) for id in ("t", "t-2"))
    assert first.task.batch == second.task.batch is not None
    assert (first.task.name, second.task.name) == ("one", "two")

    # Bob copies all that marks an attempt, with Ann's name too, or says that he carries one on.
    bob.sync()
    later = {"timestamp": "2099-01-01T00:00:00Z", "recipient_id": "two"}
    claims = {
        "copy": {"sender_id": "bob"},
        "as-ann": {},
        "retry": {"sender_id": "bob", "retry_of": "t"},
    }
    for id, fields in claims.items():
        file = world.root / f"{id}.json"
        file.write_text(json.dumps(first.request | later | fields | {"id": id}))
        submit.send_files(bob.bus, [file])
    ann.sync()
    ann.cli("agent", "trust", "two", "bob", "ann")
    assert ann.drain(jobs=1)  # So the second starts when the first already has a branch.
    states = ann.states()
    assert states == dict.fromkeys(claims, "submitted") | {"t": "completed", "t-2": "completed"}
    for id in ("copy", "retry"):
        assert "the branch a2a/t-2" in ann.show(id).task.problem

    revision = submit.iterate(ann.bus, "t", "Once more").id
    project.send("Another task", "other", to="one")
    assert ann.drain()
    found = {branch.task_id: branch for branch in code_review.branches(ann.bus)}
    met = {frozenset(c.task_ids) for branch in found.values() for c in branch.collisions}
    assert met == {frozenset((id, "other")) for id in ("t", "t-2", revision)}
    assert compete(found[revision].attempt, found["t-2"].attempt)
    assert not compete(found[revision].attempt, found["t"].attempt)
    assert found["other"].attempt is None


def test_a_sender_cannot_pass_off_different_tasks_as_attempts(project, dev, world):
    project.add_agent()
    scope = {"scope": ["a.txt"]}
    sent = submit.send_attempts(dev.bus, ["coder", "coder"], "true", params=scope)
    assert [dev.show(each.id).task.name for each in sent] == ["coder", "coder (2)"]
    changed = {"id": "x", "params": scope | {"raw_prompt": "false"}}
    changed["timestamp"] = "2099-01-01T00:00:00Z"
    (file := world.root / "x.json").write_text(json.dumps(dev.show(sent[0].id).request | changed))
    submit.send_files(dev.bus, [file])
    assert [(case.kind, case.task_id) for case in dev.escalations()] == [("OVERLAP", "x")]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--also", "b"], "needs --to"),
        (["--to", "a", "--also", " "], "needs an agent"),
        (["--to", "a", *["--also", "b"] * 20], "the limit is 20"),
    ],
)
def test_senseless_attempts_are_refused(dev, flags, words):
    assert words in dev.cli("send", "hello", *flags, status=2).stderr
    assert dev.states() == {}


def test_picking_ends_the_others_and_loses_nothing(project, dev, world):
    project.add_agent("good", "echo good >> a.txt", check="true")
    project.add_agent("bad", "echo bad > b.txt; echo bad > new", check="false")
    project.add_agent("slow", f"echo unfinished > a.txt; touch {world.root}/began; sleep 600")
    agents = ["good", "bad", "slow", "absent"]
    batch = submit.send_attempts(dev.bus, agents, "Do it", task_id="t")[0].batch
    dev.start("work", "--jobs", "3")
    eventually(lambda: (world.root / "began").exists())
    eventually(lambda: dev.state("t") == dev.state("t-2") == "completed")
    rows = dev.json("code", "compare", "t-3")
    assert [(r["agent"], r["state"], r["check"], r["added"], r["removed"]) for r in rows] == [
        ("good", "completed", "passed", 1, 0),
        ("bad", "completed", "failed", 2, 20),
        ("slow", "working", None, 1, 20),
        ("absent", "submitted", None, None, None),
    ]
    assert [row["seconds"] is None for row in rows] == [False, False, False, True]

    assert "good's attempt is picked" in dev.cli("code", "pick", "t").stderr
    assert [branch.task_id for branch in code_review.branches(dev.bus)] == ["t"]
    assert project.refs_holding("unfinished") and project.refs_holding("bad")
    assert dev.state("t-3") == dev.state("t-4") == "canceled" and dev.escalations() == []
    assert "2 dropped" in dev.cli("wait", "--batch", batch).stderr
    assert read_batch(dev.bus, batch).failed_ids() == []
    with pytest.raises(StateChanged, match="bad's attempt was discarded"):
        plan_pick(dev.bus, "t-2")
    again = plan_pick(dev.bus, "t")
    assert not (again.to_cancel or again.to_discard)
