"""One typed answer to why a task waits, which costs nothing until something changes."""

import random

import pytest

from a2a_tui.admin.agents import set_paused, set_trust
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.bus.new_request import compose
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.decide import approve, assign
from a2a_tui.protocol.overlap import meeting
from a2a_tui.queries.task_list import all_tasks, open_tasks
from a2a_tui.tasks import readiness
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.inbox import Inbox, assess
from a2a_tui.tasks.overlap import PathIndex, Work
from a2a_tui.tasks.post import post
from a2a_tui.tasks.submit import iterate


@pytest.fixture
def judged(monkeypatch):
    """The ids of the tasks whose readiness is worked out."""
    ids, judge = [], readiness.Rules.judge
    monkeypatch.setattr(readiness.Rules, "judge", lambda s, r: ids.append(r.id) or judge(s, r))
    return ids


def test_a_missing_parent_is_the_same_reason_everywhere(ann):
    ann.add_agent()
    ann.drop("child", parent_id="gone", recipient_id="echo")
    ann.sync()
    (row,) = ann.json("list")
    assert "The parent gone has no published output" in row["problem"]
    assert ann.json("show", "child")["problem"] == open_tasks(ann.bus)[0].problem == row["problem"]
    assert row["problem"] in ann.cli("wait", "child", "--timeout", "0.1", status=1).stderr
    assert row["problem"] in ann.escalations()[0].detail


def test_a_child_queued_behind_a_canceled_parent_runs_only_when_asked(ann):
    ann.add_agent()
    ann.send(task_id="parent")
    ann.drop("child", parent_id="parent", recipient_id="echo")
    ann.sync()
    cancel(ann.bus, "parent")
    asked_for = iterate(ann.bus, "parent", "Try this instead").id
    assert ann.drain()
    assert (ann.state("child"), ann.state(asked_for)) == ("submitted", "completed")
    assert "which was then canceled" in ann.show("child").task.problem
    ann.resolve("MISSING_CONTEXT", "run-anyway")
    assert ann.drain()
    assert ann.state("child") == "completed"


def test_only_what_changed_is_judged_again_even_by_a_later_command(ann, bob, judged):
    ann.add_agent(trust=[])
    fields = {"method": "m", "params": {}, "recipient_id": "echo"}
    post(bob.bus, [compose("bob", fields, {}, f"t{number}") for number in range(12)])
    ann.sync()
    assert all("Awaiting approval" in task.problem for task in all_tasks(ann.bus))
    judged.clear()
    later = open_bus(ann.root)
    assert all(task.problem for task in all_tasks(later)) and judged == []
    approve(ann.bus, "t3")
    judged.clear()
    assert [task.id for task in all_tasks(later) if not task.problem] == judged == ["t3"]
    set_trust(ann.bus, "echo", {"trust": ["bob"]})
    assert not any(task.problem for task in all_tasks(later))


@pytest.mark.parametrize("seed", range(3))
def test_what_is_remembered_is_what_would_be_worked_out_anew(ann, bob, seed):
    chance = random.Random(seed)
    ann.add_agent(trust=[])
    ann.add_agent("open", daily_cap=2)
    ids, seen = ["t0"], set()
    for number in range(20):
        some, task_id = chance.choice(ids), f"t{number}"
        sender, agent = chance.choice([ann, bob]), chance.choice(["echo", "open", "nobody"])
        fields = {"method": "m", "recipient_id": agent, "parent_id": chance.choice([None, some])}
        fields["params"] = {"scope": [chance.choice(["a", "a/b", "c", "*.py"])]}
        post(sender.bus, [compose(sender.bus.me, fields, {}, task_id)])
        ids.append(task_id)
        ann.sync()
        step = chance.choice(["cancel", "assign", "pause", "trust", "drain", "none"])
        if step in ("cancel", "assign") and ann.state(some) == "submitted":
            cancel(ann.bus, some) if step == "cancel" else assign(ann.bus, some, "open")
        elif step == "pause":
            set_paused(ann.bus, "open", chance.random() < 0.5)
        elif step == "trust":
            set_trust(ann.bus, "echo", {"trust": chance.choice([[], ["bob"]])})
        elif step == "drain":
            assert ann.drain()
        draft = ann.bus.pending().draft
        remembered = {id: found for id in ids if (found := Inbox(ann.bus, draft).of(id))}
        (ann.bus.clone.state / "readiness.json").unlink(missing_ok=True)
        anew = open_bus(ann.root)
        queued = [record for id in ids if (record := Record(draft, id)).inbox]
        assert remembered == {record.id: assess(anew, draft, record) for record in queued}
        seen |= set(map(type, remembered.values()))
    assert len(seen) >= 3


def test_the_index_finds_what_comparing_every_pair_would():
    chance, parts = random.Random(1), ["", "a", "A", "ab", "b.py", "*", "*.py", "a?", "**", "[x]"]

    def path():
        return "/".join(filter(None, chance.choices(parts, k=chance.randint(1, 3))))

    works = [Work((float(n),), f"t{n}", "", "", [path(), path()][: 1 + n % 2]) for n in range(150)]
    index = PathIndex(works)
    for at, work in enumerate(works):
        pairs = [other for other in works[:at] if meeting(work.paths, other.paths)]
        assert list(index.in_the_way_of(work)) == pairs
