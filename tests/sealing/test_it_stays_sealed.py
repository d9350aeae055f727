"""Whatever follows from a sealed task is sealed to the same readers, or does not go out."""

import json
import sys

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.compaction import compact
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import REPLY, derived_id
from a2a_tui.protocol.sealed import Locked, WouldDisclose
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import answer_as_person, submit
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.plan import send_plan
from a2a_tui.tasks.steer import steer
from tests.support.first_release import FirstRelease
from tests.support.sealing import leaked, objects_of, push_signed
from tests.support.world import request, shell

LEAD = """
import json, sys
request = json.load(sys.stdin)
params = request["params"]
if "results" in params:
    result = {"text": "marzipan " + json.dumps(params["results"])}
elif request.get("relation") == "reply":
    result = {"status": "delegated", "tasks": [{"to": params["raw_prompt"], "text": "okapi"}]}
else:
    result = {"status": "input-required", "question": "Which pelican?"}
print(json.dumps(result))
"""
WORDS = "tangerine", "marzipan", "zebra", "quince", "okapi", "pelican"
ZEBRA = {"zebra.csv": Blob.of(b"quince")}


@pytest.fixture
def lead(world, bob):
    """An agent of bob's that asks whom to delegate to, delegates, and quotes the answer."""
    (script := world.root / "lead.py").write_text(LEAD)
    bob.add_agent("lead", f"{sys.executable} {script}")
    bob.add_agent("vendor", shell('cat "$A2A_INPUT_DIR"/* "$A2A_AFTER_DIR"/*/response.json; :'))


def readers_of_all(participant):
    participant.sync()
    return {participant.show(task.id).readers for task in all_tasks(participant.bus)}


def test_every_kind_of_follow_up_inherits_the_readers(world, ann, bob, carol, lead):
    first = ann.send("tangerine", to="lead", method="okapi", attachments=ZEBRA, seal=True)
    after = ann.send("tangerine", to="vendor", after=[first])
    bob.drain()
    ann.sync()
    assert [each.text for each in follow(ann.bus, first).questions] == ["Which pelican?"]
    submit.reply(ann.bus, first, "vendor")
    bob.drain()
    ann.sync()
    assert "quince" in follow(ann.bus, first).detail.response["result"]["text"]
    assert "marzipan" in json.dumps(ann.show(after).response)

    compact(carol.bus, 0)
    ann.sync()
    again = submit.retry(ann.bus, first).id
    assert [file.read() for file in ann.show(again).attachments] == [b"quince"]
    steer(ann.bus, again, "More tangerine")
    assert ann.show(submit.iterate(ann.bus, first, "quince").id).task.method == "okapi"
    bob.add_agent("failing", shell("echo marzipan >&2; exit 1"))
    add_agent(bob.bus, "desk", AgentConfig.of(person=True, trust=["anyone"]))
    failing, by_hand = (ann.send("tangerine", to=to, seal=True) for to in ("failing", "desk"))
    bob.drain()
    assert answer_as_person.respond(bob.bus, by_hand, "marzipan") == (by_hand, None)
    each = submit.send_each(ann.bus, ZEBRA, "tangerine", to="vendor", after=[first])
    assert readers_of_all(ann) == {("ann", "bob")}
    assert "marzipan" in ann.show(failing).response["error"]["message"]
    assert ann.show(each[0].id).task.name == "zebra.csv"

    attempts = submit.send_attempts(ann.bus, ["vendor", "rival"], "tangerine", seal=True)
    assert [ann.show(sent.id).readers for sent in attempts] == [("ann", "bob"), ("ann", "carol")]
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_nothing_passes_to_someone_who_is_no_reader(world, ann, bob, carol, lead):
    task = ann.send("tangerine", to="lead", attachments=ZEBRA, seal=True)
    with pytest.raises(WouldDisclose, match=f"carol read what is sealed in {task}"):
        ann.send("Go on", to="rival", after=[task])
    bob.drain()
    carol.sync()
    for attempt in (submit.reply, submit.iterate, lambda bus, id, _: submit.retry(bus, id)):
        with pytest.raises(Locked, match="sealed to ann, bob"):
            attempt(carol.bus, task, "rival")

    # With plain git she can write them all the same, and seal one to herself.
    bob.add_agent("echo", shell('cat "$A2A_CONTEXT_DIR"/*.json; :'))
    links = {
        derived_id(task, REPLY): {"parent_id": task, "relation": REPLY},
        "dependent": {"after": [task]},
        "subtask": {"parent_id": task, "relation": "delegation"},
    }
    forged = {id: request(id, recipient_id="echo", **each).encode() for id, each in links.items()}
    push_signed(carol, {f"inbox/{id}.json": data for id, data in forged.items()})
    ann.sync()
    assert [each.kind for each in ann.escalations() if each.task_id == task] == ["QUESTION"]
    submit.reply(ann.bus, task, "rival")
    bob.drain()
    ann.sync()
    assert "would let carol read" in bob.resolve("SEALED_SUBTASK", "withhold").detail
    ann.sync()
    refused = follow(ann.bus, task).detail
    assert "no permission to pass the task on to carol" in refused.response["error"]["message"]
    assert ann.show(derived_id(task, REPLY)).task.wait_reason == "NeedsPermission"
    assert ann.state("subtask") == "completed"

    # She can end a question, in the clear. What follows that step is sealed again.
    asking = ann.send("tangerine", to="lead", seal=True)
    bob.drain()
    cancel(carol.bus, asking)
    ann.sync()
    assert follow(ann.bus, asking).detail.task.state == "canceled"
    revised = submit.iterate(ann.bus, asking, "quince").id
    bob.drain()
    assert (bob.show(revised).readers, bob.state(revised)) == (("ann", "bob"), "input-required")
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_a_sealed_plan_runs_once_under_ids_that_say_nothing(world, ann, bob, carol, lead):
    def send(text, batch="nov", last="vendor", **options):
        (path := world.root / "pelican.toml").write_text(
            f'[[task]]\nname = "zebra"\nto = "vendor"\ntext = "{text}"\n'
            f'[[task]]\nname = "okapi"\nto = "{last}"\ntext = "quince"\nafter = "zebra"\n'
        )
        return send_plan(ann.bus, path, batch, seal=True, **options)

    with pytest.raises(InputError, match="carol read what is sealed in zebra"):
        send("tangerine", last="rival")
    world.go_down()
    ids = [sent.id for sent in send("tangerine")]
    assert [sent.id for sent in send("tangerine")] == ids
    world.come_up()
    ann.sync()
    bob.drain()
    ann.sync()
    assert [(sent.id, sent.is_repeat) for sent in send("tangerine")] == [(id, True) for id in ids]
    assert (ann.states(), ann.escalations()) == (dict.fromkeys(ids, "completed"), [])
    assert not {sent.id for sent in send("marzipan")} & set(ids)
    shared = send("tangerine", None, "rival", readers=["carol"])
    assert ann.show(shared[1].id).readers == ("ann", "bob", "carol")
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_release_0_1_0_audits_and_compacts_and_its_worker_runs_nothing(world, ann, bob, lead):
    old = FirstRelease(world, "old")
    done = ann.send("tangerine", to="vendor", attachments=ZEBRA, seal=True)
    bob.add_agent("copy", shell('cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"'))
    copied = ann.send("tangerine", to="copy", attachments=ZEBRA, seal=True)
    asking = ann.send("tangerine", to="lead", seal=True)
    bob.drain()
    ann.sync()
    submit.reply(ann.bus, asking, "vendor")
    bob.drain()

    old.cli("sync")
    states = {row["id"]: row["state"] for row in old.json("list")}
    assert (states[done], states[asking]) == ("completed", "input-required")
    old.cli("audit")
    old.cli("compact", "--keep", "0")
    assert [path for path in world.paths() if path.startswith("archive/")] == ["archive/.gitkeep"]
    old.cli("audit")

    old.cli("agent", "add", "vendor", "--command", f"touch {world.root}/ran", "--trust", "anyone")
    taken = ann.send("tangerine", to="vendor", seal=True)
    old.cli("work", "--drain")
    assert not (world.root / "ran").exists()
    ann.sync()
    assert "upgrade a2a-tui" in ann.show(taken).response["error"]["message"]
    assert [file.read() for file in ann.show(copied).artifacts] == [b"quince"]
    assert "marzipan" in follow(ann.bus, asking).detail.response["result"]["text"]
    retried = submit.retry(ann.bus, taken).id
    bob.drain()
    assert bob.state(retried) == "completed"
    assert leaked(objects_of(world.remote), *WORDS) == []
