"""A sealed task from sending to showing, as its readers and as the others meet it."""

import hashlib
import json
import os
import shutil
import stat
import subprocess

import pytest

from a2a_tui.bus.indexes.text_search import tasks_saying
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.trust.reader_keys import announcement
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.age_keys import age_key_paths
from a2a_tui.protocol import age, limits
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tasks.submit import send_files
from tests.support.sealing import files_under, leaked, objects_of, on_the_bus, push_signed
from tests.support.world import shell

QUOTE = shell(
    'cp "$A2A_INPUT_DIR/zebra.csv" "$A2A_OUTPUT_DIR/walrus.csv"; grep -q tangerine && echo marzipan'
)


def test_only_its_readers_see_a_sealed_task_and_stock_age_opens_it(world, ann, bob, carol):
    bob.add_agent("vendor", QUOTE)
    (prices := world.root / "zebra.csv").write_text("item,price\nquince,17\n")
    sending = "send", "Price the tangerine", "--to", "vendor", "--method", "okapi.quote", "--seal"
    task = ann.cli(*sending, "--attach", prices, "--param", "tier=pelican").stdout.strip()
    bob.drain()
    ann.sync()

    shown = ann.json("show", task)
    assert (shown["state"], shown["sealed"], shown["readers"]) == (
        "completed",
        True,
        ["ann", "bob"],
    )
    assert (shown["title"], shown["method"]) == ("Price the tangerine", "okapi.quote")
    assert shown["request"]["params"]["tier"] == "pelican"
    assert shown["response"]["result"] == {"text": "marzipan"}
    assert [file["name"] for file in shown["artifacts"]] == ["walrus.csv"]
    assert (ann.root / shown["artifacts"][0]["path"]).read_bytes() == prices.read_bytes()
    assert {shown["signatures"][part]["status"] for part in ("request", "response")} == {"verified"}
    ann.cli("collect", world.root / "saved", task)
    assert (world.root / "saved/zebra/files/walrus.csv").read_bytes() == prices.read_bytes()

    carol.sync()
    hidden, rows = carol.json("show", task), carol.json("list")
    assert (hidden["state"], hidden["sealed"], hidden["artifacts"]) == ("completed", True, [])
    assert hidden["locked"] == "it is sealed to ann, bob"
    assert [(row["title"], row["sealed"]) for row in rows] == [("(sealed)", True)]
    carol.cli("audit")
    words = "tangerine", "marzipan", "zebra", "walrus", "quince", "okapi", "pelican"
    hashes = hashlib.sha256(prices.read_bytes()).hexdigest(), Blob.of(prices.read_bytes()).id
    for seen in (
        *(objects_of(place) for place in (world.remote, ann.root, bob.root)),
        files_under(ann.root, bob.root, carol.root, carol.bus.clone.state),
        json.dumps([hidden, rows]).encode(),
    ):
        assert leaked(seen, *words, *hashes) == []
    shutil.rmtree(ann.bus.clone.state / "opened")  # The private copy that `show` gave a path to.
    assert leaked(files_under(ann.bus.clone.state), "marzipan") == []

    (key,) = age_key_paths("ann")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    opening = ["age", "-d", "-i", key]
    armored = on_the_bus(world, f"archive/{task}.json")["sealed"]["age"].encode()
    binding, _, request = subprocess.check_output(opening, input=armored).partition(b"\n")
    assert json.loads(request) == shown["request"]
    ((part,),) = (file["parts"] for file in json.loads(binding)["files"])
    stored = ann.root / "attachments" / task / part["name"]
    assert subprocess.check_output([*opening, stored]) == prices.read_bytes()


def test_a_file_at_the_limit_travels_in_parts_that_are_all_under_it(ann, bob, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 300_000)
    monkeypatch.setattr(limits, "SEALED_PART_BYTES", 70_000)
    bob.add_agent("copy", shell('cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"'))
    files = {"large": os.urandom(300_000), "empty": b""}
    task = ann.send(to="copy", attachments={n: Blob.of(d) for n, d in files.items()}, seal=True)
    bob.drain()
    ann.sync()
    assert {file.name: file.read() for file in ann.show(task).artifacts} == files
    assert sorted(os.listdir(ann.root / "attachments" / task)) == list("12345")


def test_with_no_key_or_no_owner_nothing_goes_out_and_a_planted_key_is_not_used(
    world, ann, bob, carol
):
    bob.add_agent()
    push_signed(carol, {".well-known/agents/anyones.json": {"agent_id": "anyones"}})
    secret, planted = age.new_identity()
    push_signed(carol, dict([announcement("bob", planted), announcement("dave", planted)]))
    for options, why in (
        ({"to": None}, "needs an agent"),
        ({"to": "nobody"}, "no agent named nobody"),
        ({"to": "anyones"}, "nobody's signature owns anyones"),
        ({"readers": ["dave"]}, "no participant named dave"),
    ):
        with pytest.raises(NoKey, match=why):
            ann.send("tangerine", seal=True, **options)
    with pytest.raises(InputError, match="put the long text into a file"):
        ann.send("tangerine " * 700_000, seal=True)
    assert (ann.states(), ann.bus.spool.all()) == ({}, [])

    task = ann.send("tangerine", seal=True, readers=["carol"])
    with pytest.raises(age.NoMatchingKey):
        age.decrypt(on_the_bus(world, f"inbox/{task}.json")["sealed"]["age"].encode(), [secret])
    bob.drain()
    carol.sync()
    assert "tangerine" in json.dumps(carol.show(task).response)
    with pytest.raises(BusError, match="never written"):
        push_signed(carol, {"copy": Record(carol.bus.tip(), task).body.response_file.blob})


def test_a_worker_without_the_key_waits_and_its_indexes_are_remade_when_it_arrives(world, ann, bob):
    bob.add_agent("vendor", shell('echo marzipan > "$A2A_OUTPUT_DIR/note"'))
    task = ann.send("tangerine", to="vendor", seal=True)
    (key,) = age_key_paths("bob")
    key.rename(elsewhere := world.root / "key")
    bob.drain()

    def found(text):
        return tasks_saying(bob.bus.clone, bob.bus.pending().draft, text)

    (row,) = all_tasks(bob.bus)
    assert (row.state, row.title, row.wait_reason) == ("submitted", "(sealed)", "CannotOpen")
    assert "no key on this machine opens it" in row.problem
    assert found("tangerine") == found("age encrypted") == set()

    elsewhere.replace(key)
    bob.bus.clone.state.chmod(0o755)
    assert [row["title"] for row in bob.json("list")] == ["tangerine"]
    assert stat.S_IMODE(bob.bus.clone.state.stat().st_mode) == 0o700
    assert [(row.title, row.problem) for row in all_tasks(bob.bus)] == [("tangerine", None)]
    assert found("tangerine") == {task}
    bob.drain()
    assert found("marzipan") == {task}


def test_the_scan_and_the_review_see_clear_text_and_an_offline_send_goes_once(world, ann, bob):
    bob.add_agent("vendor", "echo marzipan", review=True)
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    ann.send(to="vendor", attachments={"zebra.env": Blob.of(token.encode())}, seal=True)
    (held,) = ann.escalations()
    assert held.kind == "SECRET" and any("zebra.env" in side.path for side in held.sides)
    ann.resolve("SECRET", "discard")

    world.go_down()
    task = ann.send("tangerine", to="vendor", seal=True)
    assert ann.show(task).task.title == "tangerine"
    assert leaked(files_under(ann.bus.spool.directory), "tangerine") == []
    (parcel,) = ann.bus.spool.directory.iterdir()
    saved = parcel.read_bytes()
    world.come_up()
    ann.sync()
    parcel.write_bytes(saved)  # As if it was killed just after the push.
    ann.sync()
    bob.drain()
    (review,) = bob.escalations()
    assert review.sides[0].text == "marzipan"
    bob.resolve("REVIEW", "publish")
    ann.sync()
    assert (ann.states(), ann.escalations()) == ({task: "completed"}, [])
    assert leaked(objects_of(world.remote), "tangerine", "marzipan", token) == []


def test_files_saved_by_hand_stay_off_the_bus_and_an_approval_shows_clear_text(world, ann, bob):
    bob.add_agent(trust=[])
    task = ann.send("tangerine", attachments={"zebra": Blob.of(b"quince")}, seal=True)
    bob.sync()
    (approval,) = bob.escalations()
    assert "tangerine" in approval.sides[0].text and approval.sides[1].text == "quince"
    bob.resolve("APPROVAL", "approve")
    bob.drain()
    other = ann.send(seal=True)
    bob.sync()

    bob.answer(other, "marzipan")
    ann.drop("more", parent_id=task, recipient_id="echo", params={"raw_prompt": "okapi"})
    assert "the task is sealed" in bob.sync().invalid[0]
    assert f"follows the sealed task {task}" in ann.sync().invalid[0]
    (ann.root / "inbox/more.json").rename(file := world.root / "more.json")
    send_files(ann.bus, [file])
    assert (ann.state(task), ann.show("more").readers) == ("completed", ("ann", "bob"))
    assert leaked(objects_of(world.remote), "tangerine", "marzipan", "okapi", "quince") == []
