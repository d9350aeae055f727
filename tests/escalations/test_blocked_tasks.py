"""INVALID_REQUEST, MISSING_CONTEXT and NO_AGENT."""

import pytest

from a2a_tui.bus.decisions import decisions_on
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import assign, reject, resolve
from tests.escalations.judging import decide, kept, only


@pytest.mark.parametrize("action", ["set-aside", "reject"])
def test_an_invalid_request(world, ann, bob, action):
    plain = world.plain_clone()
    plain.write("inbox/cut.json", '{"jsonrpc": "2.')
    plain.push()
    decide(world, ann, bob, "INVALID_REQUEST", action, ["set-aside", "reject"])
    if action == "reject":
        assert bob.states() == {"cut": "rejected"}
        assert world.read("archive/cut.json") == '{"jsonrpc": "2.'
    else:
        assert (bob.states(), kept(world)) == ({}, ['{"jsonrpc": "2.'])


@pytest.mark.parametrize("action", ["reject", "run-anyway"])
def test_a_child_with_no_parent(world, ann, bob, action):
    ann.add_agent()
    ann.drop("child", parent_id="gone", recipient_id="echo")
    case = decide(world, ann, bob, "MISSING_CONTEXT", action, ["reject", "run-anyway"])
    assert "outbox/res_gone.json" in case.detail
    assert ann.drain()
    assert ann.state("child") == ("rejected" if action == "reject" else "completed")


@pytest.mark.parametrize("action", ["assign:echo", "reject"])
def test_a_task_that_no_agent_matches(world, ann, bob, action):
    ann.add_agent()
    task = ann.send(to=None)
    sent = world.read(f"inbox/{task}.json")
    offered = ["assign:data_analyst", "assign:echo", "assign:product_manager", "reject"]
    decide(world, ann, bob, "NO_AGENT", action, offered)
    assert ann.drain()
    assert ann.state(task) == ("rejected" if action == "reject" else "completed")
    assert world.read(f"archive/{task}.json") == sent


def test_assign_counts_as_deciding(ann, bob):
    task = bob.send(to=None)
    case = only(bob, "NO_AGENT")
    assign(ann.bus, task, "data_analyst")
    with pytest.raises(StateChanged, match="ann already decided this: assign"):
        resolve(bob.bus, case.id, "reject", "because")


def test_an_invalid_file_dropped_here_is_kept_when_set_aside(world, ann):
    ann.write("inbox/cut.json", "{")
    ann.resolve("INVALID_REQUEST", "set-aside")
    assert (kept(world), ann.escalations(), ann.is_clean) == (["{"], [], True)


@pytest.mark.parametrize(
    ("agent", "kind"),
    [({}, "NO_AGENT"), ({"trust": []}, "APPROVAL")],
)
def test_reject_leaves_the_record_that_resolve_leaves(world, ann, bob, agent, kind):
    if agent:
        ann.add_agent(**agent)
    by_verb, by_resolve = bob.send(to="echo"), bob.send(to="echo")
    ann.sync()
    cases = {case.task_id: case.id for case in ann.escalations() if case.kind == kind}
    reject(ann.bus, by_verb, "not now")
    resolve(ann.bus, cases[by_resolve], "reject", "not now")
    for task in (by_verb, by_resolve):
        (made,) = decisions_on(ann.bus.tip(), task)
        assert (made.kind, made.escalation_id, made.action) == (kind, cases[task], "reject")
        assert (made.decided_by, made.reason, ann.state(task)) == ("ann", "not now", "rejected")
    assert ann.show(by_verb).response["error"]["message"] == "rejected by ann: not now"
    with pytest.raises(StateChanged, match="ann already decided this: reject"):
        resolve(ann.bus, cases[by_verb], "reject", "again")


def test_reject_needs_neither_an_escalation_nor_a_reason(ann):
    ann.add_agent()
    reject(ann.bus, task := ann.send())
    (made,) = decisions_on(ann.bus.tip(), task)
    assert (made.kind, made.action, made.reason) == ("APPROVAL", "reject", "")
    assert ann.show(task).response["error"]["message"] == "rejected by ann"
    assert ann.json("audit")["findings"] == []
