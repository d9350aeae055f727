"""INVALID_REQUEST, MISSING_CONTEXT and NO_AGENT."""

import pytest

from a2a_tui import escalations
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import assign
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
        escalations.resolve(bob.bus, case.id, "reject", "because")


def test_an_invalid_file_dropped_here_is_kept_when_set_aside(world, ann):
    ann.write("inbox/cut.json", "{")
    ann.resolve("INVALID_REQUEST", "set-aside")
    assert (kept(world), ann.escalations(), ann.is_clean) == (["{"], [], True)
