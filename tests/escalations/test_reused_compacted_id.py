"""Plain git uses the id of a compacted task again, and a person decides."""

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.escalations.decide import approve
from tests.audit.checking import found
from tests.escalations.judging import answerer, decide
from tests.support.world import response, shell


@pytest.fixture
def plain(world, ann, bob):
    """Bob's task `t`, with an attachment, an approval and an envelope, has been compacted."""
    ann.add_agent(command=shell('echo made > "$A2A_OUTPUT_DIR/out.txt"; echo done'), trust=[])
    (given := world.root / "in.txt").write_text("given")
    approve(ann.bus, bob.send("the first question", task_id="t", attachments=[given]))
    ann.drain()
    assert compact(ann.bus, 0) == 1
    return world.plain_clone()


def decided(who):
    return [decision.action for decision in decisions_on(who.bus.tip(), "t")]


@pytest.mark.parametrize("action", ["replace", "keep"])
def test_another_answer(world, ann, bob, plain, action):
    plain.write("outbox/res_t.json", response("t"))
    plain.push()
    assert [kind for kind, *_ in found(ann)].count("ID_REUSED") >= 1

    decide(world, ann, bob, "DUPLICATE_RESPONSE", action, ["replace", "keep"])

    assert answerer(world, "t") == ("echo" if action == "replace" else "plain")
    assert ("outbox/t/out.txt" in world.paths()) == (action == "replace")
    assert "the first question" in ann.cli("show", "t").stdout
    assert world.read("attachments/t/in.txt") == "given"
    assert decided(ann) == ["approve", action]
    assert found(ann) == set()
    assert compact(ann.bus, 0) == 1 and found(ann) == set()


@pytest.mark.parametrize("action", ["keep", "keep-both", "rerun"])
def test_another_request(world, ann, bob, plain, action):
    plain.drop("t", recipient_id="echo")
    plain.push()
    before = found(ann)
    assert [kind for kind, *_ in before] == ["ID_REUSED"]

    case = decide(world, ann, bob, "CONFLICT_EXISTS", action, ["keep", "keep-both", "rerun"])

    assert "been compacted, and a different request has its id" in case.detail
    assert "the first question" in case.sides[1].text and "hello" in case.sides[2].text
    assert decided(ann) == ["approve", action]
    assert found(ann) == (before if action == "rerun" else set())
    ann.drain()
    assert ann.state("t") == ("submitted" if action == "rerun" else "completed")
