"""A sealed task from sending to showing, as its readers and as the others meet it."""

import hashlib
import json
import os
import stat
import subprocess

import pytest

from a2a_tui.git.blob import Blob
from a2a_tui.local.age_keys import age_key_paths
from a2a_tui.protocol import limits
from tests.support.sealing import files_under, leaked, objects_of, on_the_bus
from tests.support.world import shell

QUOTE = shell(
    'cp "$A2A_INPUT_DIR/zebra.csv" "$A2A_OUTPUT_DIR/walrus.csv"; grep -q tangerine && echo marzipan'
)


@pytest.fixture
def carol(world, bob):
    """A rival, with an agent of her own."""
    (carol := world.join("carol")).add_agent("rival")
    return carol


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
    assert leaked(files_under(ann.bus.clone.state), "marzipan") == []

    (key,) = age_key_paths("ann")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    age = ["age", "-d", "-i", key]
    armored = on_the_bus(world, f"archive/{task}.json")["sealed"]["age"].encode()
    binding, _, request = subprocess.check_output(age, input=armored).partition(b"\n")
    assert json.loads(request) == shown["request"]
    ((part,),) = (file["parts"] for file in json.loads(binding)["files"])
    stored = ann.root / "attachments" / task / part["name"]
    assert subprocess.check_output([*age, stored]) == prices.read_bytes()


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
