"""Two participants who chose one name for their agents."""

import pytest

from a2a_tui.admin.agents import remove_agent
from a2a_tui.admin.compaction import compact
from a2a_tui.agents.manifests import share_agent
from a2a_tui.audit.report import audit
from a2a_tui.errors import InputError
from a2a_tui.protocol.decision import Decision
from a2a_tui.trust.accept_answers import accept_answers
from a2a_tui.trust.signature_status import signatures_of
from tests.audit.checking import signed


def mark(who, task_id):
    who.sync()
    return str(signatures_of(who.bus, task_id).response).partition(":")[0]


@pytest.fixture
def clash(ann, bob):
    bob.add_agent()
    for task_id in ("one", "two"):
        ann.send(task_id=task_id)
    bob.drain()
    assert mark(ann, "one") == "mismatched" and not audit(ann.bus).ok


def test_the_owner_clears_it_by_accepting_an_answer_or_by_sharing(world, ann, bob, clash):
    compact(ann.bus, keep=0)
    assert "What bob signed as echo in one" in ann.cli("agent", "accept", "echo", "one").stderr
    cy = world.join("cy")
    assert (mark(cy, "one"), mark(cy, "two")) == ("verified, bob", "mismatched")
    assert {f.path for f in audit(cy.bus).findings} == {
        "processing/two.claim",
        "outbox/res_two.json",
    }
    share_agent(ann.bus, "echo", "bob")
    for who in (bob, cy):
        assert mark(who, "two") == "verified, bob" and audit(who.bus).findings == []


def test_nobody_else_can_clear_it_even_once_the_name_is_theirs(world, ann, bob, clash):
    with pytest.raises(InputError, match="belongs to ann"):
        accept_answers(bob.bus, "echo", ["one"])
    commits = [event.commit for event in bob.bus.history.events(bob.bus.tip(), "one")]
    for number, name in enumerate(("bob", "ann"), start=1):
        said = {"decided_by": name, "reason": "", "timestamp": "2026-05-20T12:00:00Z"}
        said |= {"kind": "MISMATCHED_SIGNATURE", "action": "accept-answer", "agent": "echo"}
        forged = Decision(task_id="one", accepts=commits, **said).model_dump_json()
        signed(bob, {f".a2a/decisions/one/000{number}-accept-answer/decision.json": forged})
    remove_agent(ann.bus, "echo")
    (friend := world.join("friend")).add_agent()
    share_agent(friend.bus, "echo", "bob")
    accept_answers(friend.bus, "echo", ["one"])
    assert mark(ann, "one") == "mismatched"
    assert "outbox/res_one.json" in {f.path for f in audit(ann.bus).findings if f.fails}
