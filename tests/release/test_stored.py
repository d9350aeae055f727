"""What earlier releases wrote must open whole, and carry on."""

import json
import subprocess

from a2a_tui.admin.compaction import auto_keep
from a2a_tui.admin.init_and_join import find_bus
from a2a_tui.bus.task_record import Record
from a2a_tui.local.conversations import Session
from a2a_tui.protocol.usage import Usage
from a2a_tui.tasks.conversation_folder import conversation_of
from a2a_tui.tui.forms.saved_drafts import load_draft
from tests.release.restoring import since
from tests.support.world import eventually
from tests.tui.driving import console

# Each table has what a release added. A later release stores that too.
ON_THE_BUS = {
    "0.1.0": {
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
    }.items(),
    "0.2.0": {
        "count": "completed",
        "sum": "submitted",
        "sign": "submitted",
        "advance": "submitted",
        "attempt of coder": "completed",
        "attempt of rival": "completed",
        "astray": "canceled",
        "steered": "submitted",
        "later": "submitted",
        "sealed": "completed",
        "removed": "rejected",
        "told": "submitted",
    }.items(),
}
IN_THE_SPOOL = {"0.1.0": ["offline"], "0.2.0": ["sealed-offline", "orders.csv", "plan.toml"]}
ESCALATIONS = {
    "0.1.0": [
        ("asking", "QUESTION"),
        ("reviewed", "REVIEW"),
        ("mine", "FOR_PERSON"),
        ("unapproved", "APPROVAL"),
    ],
    "0.2.0": [("told", "FOR_PERSON")],
}
SIGNERS = {"0.1.0": ["ann", "bob"], "0.2.0": ["eve"]}
PAUSED_OR_RESTING = {"0.1.0": ["guarded"], "0.2.0": ["limited"]}
NEVER_COMPLETED = {
    "0.1.0": [
        ("asking", "input-required"),  # Its reply is a task of its own.
        ("refused", "rejected"),
        ("unapproved", "submitted"),
    ],
    "0.2.0": [("astray", "canceled"), ("removed", "rejected"), ("told", "submitted")],
}
PAY = "name,salary\nzoe,900\n"


def name_of(task):
    """Ids that the program chose are UUIDs, which differ in each release."""
    if len(task["id"]) != 36:
        return task["id"]
    if task["batch"] == "attempts":
        return f"attempt of {task['recipient_id']}"
    return "revision" if task["parent_id"] == "profile" else task["title"]


def states_of(tasks):
    return {name_of(task): task["state"] for task in tasks}


def test_it_opens_whole_verifies_and_audits_clean(restored):
    tasks, spooled = restored.json("list"), restored.up_to_now(IN_THE_SPOOL)
    on_the_bus = dict(restored.up_to_now(ON_THE_BUS))
    assert states_of(tasks) == on_the_bus | dict.fromkeys(spooled, "submitted")
    assert sorted(name_of(task) for task in tasks if not task["delivered"]) == sorted(spooled)
    escalations = {(found["task_id"], found["kind"]) for found in restored.json("escalations")}
    assert escalations == set(restored.up_to_now(ESCALATIONS))

    profile = restored.json("show", "profile")
    assert profile["response"]["result"]["row_count"] == 2
    assert "price" in (restored.root / profile["artifacts"][0]["path"]).read_text()
    assert not (restored.root / "archive/old.json").exists()
    assert restored.json("show", "old")["response"]["result"]["text"] == "done"

    acts = restored.json("audit", "export")
    assert {(act["signature"], act["signer"]) for act in acts} == {
        ("verified", name) for name in restored.up_to_now(SIGNERS)
    }
    checkpoint = restored.release / "checkpoint"
    assert restored.json("audit", "--checkpoint", checkpoint)["findings"] == []
    doctor = restored.verdict("doctor")
    if not doctor["ok"]:  # Only for want of a sandbox on this machine.
        (fault,) = [check for check in doctor["checks"] if not check["ok"]]
        assert fault["name"] == "agent confined" and "cannot be confined" in fault["detail"]


def test_a_newcomer_reads_the_same_bus(world, restored):
    world.cli("join", world.remote, "cy", "--as", "cy")
    restored.root = world.root / "cy"
    assert states_of(restored.json("list")) == dict(restored.up_to_now(ON_THE_BUS))
    assert restored.json("audit")["findings"] == []


def test_it_carries_on(world, restored):
    (review,) = [found for found in restored.json("escalations") if found["kind"] == "REVIEW"]
    restored.cli("resolve", review["id"], "--action", "publish")
    restored.cli("answer", "mine", "By hand")
    restored.cli("answer", "asking", "Blue")
    again = restored.cli("iterate", "old", "Once more").stdout.strip()
    for agent in restored.up_to_now(PAUSED_OR_RESTING):
        restored.cli("agent", "resume", agent)
    restored.cli("work", "--drain")
    restored.cli("code", "merge", "coded")

    left = {task: state for task, state in restored.states().items() if state != "completed"}
    assert left == dict(restored.up_to_now(NEVER_COMPLETED))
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
        await me.press("escape", "/", *"mine", "enter")
        await me.sees("1 found")
        await me.no_longer_sees("searching")
        await me.press("2", "e")
        await me.sees("Half an answer")


@since("0.2.0")
def test_settings_and_local_notes_are_as_they_were_left(restored):
    bus = find_bus(restored.root)
    agents = bus.config().agents
    confined = agents["confined"]
    assert (confined.sandbox, confined.memory) == (True, "1G")
    assert confined.allow_read == [str(restored.code)]
    assert confined.allow_host == ["example.invalid:443"]
    assert (agents["paid"].daily_budget, agents["paid"].share_progress) == (5, True)
    assert agents["vault"].sealed_only
    assert agents["coder"].coding.merge_check == "grep -q tested notes.txt"
    assert auto_keep(bus) == 200
    assert restored.json("policy")["push_rate"] == 600

    spent = Usage(input_tokens=100, output_tokens=20, cost_usd=0.25)
    assert bus.spending.today("paid").usage == bus.spending.on_task("later") == spent
    rest = bus.rests.of("limited")
    assert (rest.why, rest.given_back) == ("Out of credit", {"later": 1})
    assert round(rest.until - rest.since) == 3600
    conversation = conversation_of(bus, bus.tip(), [Record(bus.tip(), "coded")], "coder")
    assert conversation.session_of("coded") == Session("claude", "first-session", "coded")
    draft = load_draft(bus, None)
    assert (draft.batch, draft.priority, draft.after) == ("week", "high", "waiting")
    assert (draft.seal, draft.readers) == (True, "bob")


@since("0.2.0")
def test_plans_rests_reviews_and_notifications_carry_on(world, restored):
    plan = {task["title"]: task for task in restored.json("list", "--batch", "week")}
    assert {name: (task["priority"], task["after"]) for name, task in plan.items()} == {
        "count": ("normal", []),
        "sum": ("low", [plan["count"]["id"]]),
        "sign": ("high", [plan["sum"]["id"]]),
    }
    assert f".a2a/waiting/{plan['sign']['id']}.json" in world.paths()

    fix = restored.cli("code", "fix", "coded").stdout.strip()
    restored.cli("send", "News", "--to", "product_manager", "--id", "news")
    for agent in restored.up_to_now(PAUSED_OR_RESTING):
        restored.cli("agent", "resume", agent)
    restored.cli("work", "--drain")

    sent_back = json.dumps(restored.json("show", fix)["request"])
    assert "Say more" in sent_back and "grep -q tested notes.txt" in sent_back
    assert json.loads(world.read("outbox/res_later.json"))["result"]["text"] == "Half done"
    batches = {row["name"]: row for row in restored.json("report", "--by", "batch")}
    assert (batches["week"]["completed"], batches["week"]["cost_usd"]) == (3, 0.5)
    assert batches["files"]["completed"] == 2
    told = world.root / "told.jsonl"
    eventually(lambda: told.exists() and told.read_text().endswith("\n"))
    messages = map(json.loads, told.read_text().splitlines())
    assert [event["task_id"] for message in messages for event in message["events"]] == ["news"]


@since("0.2.0")
def test_what_was_sealed_opens_for_its_readers_alone(world, restored):
    restored.cli("work", "--drain", "--agent", "vault")
    for task, text in (("sealed", "Hush"), ("sealed-offline", "Hush again")):
        shown = restored.json("show", task)
        assert shown["sealed"] and shown["request"]["params"]["raw_prompt"] == text
        assert shown["response"]["result"]["text"] == "For your eyes"
    restored.cli("collect", "answers", "sealed", "sealed-offline")
    assert [path.read_text() for path in world.root.glob("answers/*/files/pay.csv")] == [PAY] * 2

    every_object = ["git", "cat-file", "--batch", "--batch-all-objects"]
    objects = subprocess.check_output(every_object, cwd=world.remote)
    assert b"Ship on Friday?" in objects
    assert not any(words in objects for words in (b"Hush again", b"For your eyes", b"zoe,900"))
    world.cli("join", world.remote, "cy", "--as", "cy")
    restored.root = world.root / "cy"
    shown = restored.json("show", "sealed")
    assert shown["locked"] and "Hush" not in json.dumps(shown)


@since("0.2.0")
def test_a_removed_partner_stays_removed_until_restored(world, restored):
    def eve():
        (found,) = [each for each in restored.json("partner", "list") if each["name"] == "eve"]
        return found

    assert eve().items() >= {"removed": True, "agents": []}.items()
    assert ".well-known/agents/eves.json" not in world.paths()
    restored.cli("partner", "restore", "eve", "--reason", "A new contract")
    assert eve().items() >= {"removed": False, "agents": ["eves"]}.items()
