"""What earlier releases wrote must open whole, and carry on."""

from a2a_tui.admin.init_and_join import find_bus
from tests.tui.driving import console

ON_THE_BUS = {
    "old": "completed",
    "profile": "completed",
    "revision": "completed",
    "approved": "completed",
    "refused": "rejected",
    "coded": "completed",
    "asking": "input-required",
    "reviewed": "working",
    "mine": "working",
    "crashed": "working",
    "waiting": "submitted",
    "unapproved": "submitted",
}


def named(states):
    """Ids that the program chose are UUIDs; of those, only the iteration's is stored."""
    return {("revision" if len(task) == 36 else task): state for task, state in states.items()}


def test_it_opens_whole_verifies_and_audits_clean(restored):
    assert named(restored.states()) == ON_THE_BUS | {"offline": "submitted"}
    assert [task["id"] for task in restored.json("list") if not task["delivered"]] == ["offline"]
    assert {(found["task_id"], found["kind"]) for found in restored.json("escalations")} == {
        ("asking", "QUESTION"),
        ("reviewed", "REVIEW"),
        ("mine", "FOR_PERSON"),
        ("unapproved", "APPROVAL"),
    }

    profile = restored.json("show", "profile")
    assert profile["response"]["result"]["row_count"] == 2
    assert "price" in (restored.root / profile["artifacts"][0]["path"]).read_text()
    assert not (restored.root / "archive/old.json").exists()
    assert restored.json("show", "old")["response"]["result"]["text"] == "done"

    acts = restored.json("audit", "export")
    assert {(act["signature"], act["signer"]) for act in acts} == {
        ("verified", "ann"),
        ("verified", "bob"),
    }
    checkpoint = restored.release / "checkpoint"
    assert restored.json("audit", "--checkpoint", checkpoint)["findings"] == []
    assert restored.json("doctor")["ok"]


def test_a_newcomer_reads_the_same_bus(world, restored):
    world.cli("join", world.remote, "cy", "--as", "cy")
    restored.root = world.root / "cy"
    assert named(restored.states()) == ON_THE_BUS
    assert restored.json("audit")["findings"] == []


def test_it_carries_on(world, restored):
    (review,) = [found for found in restored.json("escalations") if found["kind"] == "REVIEW"]
    restored.cli("resolve", review["id"], "--action", "publish")
    restored.cli("answer", "mine", "By hand")
    restored.cli("answer", "asking", "Blue")
    again = restored.cli("iterate", "old", "Once more").stdout.strip()
    restored.cli("agent", "resume", "guarded")
    restored.cli("work", "--drain")
    restored.cli("code", "merge", "coded")

    states = restored.states()
    assert {task: state for task, state in states.items() if state != "completed"} == {
        "asking": "input-required",  # Its reply is a task of its own.
        "refused": "rejected",
        "unapproved": "submitted",
    }
    assert restored.json("show", "asking")["state"] == "completed"
    for task in ("offline", "reviewed", "mine", "crashed", "waiting", again):
        assert f"outbox/res_{task}.json" in world.paths()
    assert world.read("attachments/offline/orders.csv").startswith("item,price")
    assert world.read("outbox/reviewed/draft.txt") == "A draft"
    assert (restored.code / "notes.txt").read_text() == "coded\n"
    signature = restored.json("show", "offline")["signatures"]["response"]
    assert (signature["status"], signature["name"]) == ("verified", "ann")
    assert restored.json("audit")["findings"] == []
    assert restored.is_clean


async def test_the_console_has_its_preferences_and_drafts(restored):
    async with console(find_bus(restored.root)) as me:
        await me.sees("Ship on Friday?")
        assert me.app.theme == "nord"
        await me.press("n")
        await me.sees("Half a request")
        await me.press("escape", "/", *"mine", "enter", "2", "e")
        await me.sees("Half an answer")
