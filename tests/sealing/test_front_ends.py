"""Each front end, as a reader of a sealed task and as someone who is none."""

import json
import os
import stat
from pathlib import Path

import pytest

from a2a_tui import api
from a2a_tui.admin.compaction import compact
from a2a_tui.admin.review import is_reviewable, read_review
from a2a_tui.git.blob import Blob
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.time_travel import bus_at, stops
from a2a_tui.trust.keys import newly_pinned, pin_key
from tests.support.sealing import files_under, leaked, objects_of, on_the_bus, push_signed
from tests.support.world import shell
from tests.tui.driving import console

QUOTE = shell('cp "$A2A_INPUT_DIR/zebra.csv" "$A2A_OUTPUT_DIR/walrus.csv"; echo marzipan')
PRICES = b"item,price\nquince,17\n"
WORDS = "tangerine", "marzipan", "zebra", "walrus", "quince"
CIPHERTEXT = "AGE ENCRYPTED", "age-encryption"


@pytest.fixture
def answered(ann, bob, carol):
    bob.add_agent("vendor", QUOTE)
    files = {"zebra.csv": Blob.of(PRICES)}
    task = ann.send("Price the tangerine", to="vendor", attachments=files, seal=True)
    bob.drain()
    ann.sync()
    carol.sync()
    return task


def is_private(path):
    return not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_the_commands(world, ann, bob, carol, answered):
    said, file = ann.cli("wait", answered).stdout.splitlines()
    copy = Path(file.split()[1])
    assert (said, copy.read_bytes(), is_private(copy)) == ("marzipan", PRICES, True)
    assert is_private(ann.bus.clone.state)
    (stale := ann.bus.clone.state / "opened/stale").mkdir()
    os.utime(stale, (0, 0))
    assert ann.json("wait", answered)["artifacts"][0]["path"] == str(copy)
    assert not stale.exists()
    assert "Price the tangerine [sealed]" in ann.cli("list", "--search", "quince").stdout
    assert "bus's own folder" in ann.cli("collect", ann.root / "out", answered, status=2).stderr
    assert leaked(files_under(ann.root), *WORDS) == []

    waited = carol.cli("wait", answered, status=1)
    assert waited.stdout == ""
    assert "cannot be opened here: it is sealed to ann, bob" in waited.stderr
    collected = carol.cli("collect", world.root / "out", answered, status=1).stderr
    assert "cannot be opened here" in collected
    shown = carol.cli("show", answered).stdout + carol.cli("tree").stdout
    assert "(sealed)" in shown
    assert leaked(shown.encode(), *WORDS, *CIPHERTEXT) == []

    sending = "send", "Again", "--to", "vendor", "--seal"
    assert "warning: bob's key was never compared" in ann.cli(*sending).stderr
    pin_key(ann.bus, "bob", bob.bus.key().public)
    assert ann.cli(*sending).stderr.strip().endswith("Sealed: only ann, bob can read it.")


def test_the_past_and_a_patch(ann, bob, carol):
    patch = r"diff --git a/zebra b/zebra\n--- a/zebra\n+++ b/zebra\n@@ -1 +1 @@\n-a\n+b\n"
    bob.add_agent(command=shell(f'printf "{patch}" > "$A2A_OUTPUT_DIR/changes.patch"; echo done'))
    task = ann.send("tangerine", seal=True)
    sent_in = ann.bus.tip().commit
    bob.drain()
    ann.sync()
    carol.sync()
    assert [file.path for file in read_review(ann.bus, task).files] == ["zebra"]
    assert not is_reviewable(carol.bus, task)
    for who, title in ((ann, "tangerine"), (carol, "(sealed)")):
        then = task_detail(bus_at(who.bus, sent_in), task).task
        assert (then.state, then.title) == ("submitted", title)
        assert title in next(stops(who.bus)).subject


def test_python_also_after_compaction(world, ann, bob, carol, answered):
    compact(ann.bus, 0)
    assert f"archive/{answered}.json" not in world.paths()
    mine, theirs = api.Bus(ann.root), api.Bus(carol.root)
    done = mine.wait(answered)
    assert (done.text, done.sealed, done.readers) == ("marzipan", True, ("ann", "bob"))
    assert [(file.name, file.read()) for file in done.files] == [("walrus.csv", PRICES)]
    assert is_private(mine.collect(world.root / "out", answered)[answered] / "files/walrus.csv")
    hidden = theirs.wait(answered)
    assert (hidden.state, hidden.text, hidden.result, hidden.files) == ("completed", "", None, ())
    assert hidden.locked == "it is sealed to ann, bob"
    with pytest.raises(api.BusError, match="cannot be opened here"):
        theirs.collect(world.root / "theirs", answered)

    (prices := world.root / "zebra.csv").write_bytes(PRICES)
    sent = [
        mine.send("tangerine", to="vendor", readers="carol"),
        *mine.send_each([prices], "tangerine", to="vendor", seal=True),
        *mine.send_attempts(["vendor"], "tangerine", seal=True),
        *mine.send_plan([{"name": "quince", "text": "tangerine", "to": "vendor"}], seal=True),
    ]
    assert [task.readers for task in sent] == [("ann", "bob", "carol"), *[("ann", "bob")] * 3]
    assert leaked(objects_of(world.remote), *WORDS) == []


async def test_an_editor_seals_and_reads_but_adds_no_reader(world, ann, bob, carol, answered):
    from tests.mcp.editor import Editor

    async with Editor(ann) as editor:
        assert (await editor.answer(answered))["result"] == {"text": "marzipan"}
        page = await editor("read_file", id=answered, name="walrus.csv")
        assert page["untrusted"]["text"] == PRICES.decode()
        sent = await editor("send_task", text="tangerine", to="vendor", readers=["carol"])
        assert (sent["readers"], "never compared" in sent["warning"]) == (
            ["ann", "bob", "carol"],
            True,
        )
        before, following = world.subjects(), {"text": "Go on", "after": [answered[:8]]}
        for more in (
            {"to": "rival"},
            {"to": "rival", "readers": ["carol"]},
            {"to": "vendor", "readers": ["carol"]},
        ):
            assert "carol read what is" in await editor.refusal("send_task", **following, **more)
        assert world.subjects() == before
        assert (await editor("send_task", to="vendor", **following))["readers"] == ["ann", "bob"]
    async with Editor(carol) as editor:
        view = await editor.answer(answered)
        assert (view["cannot_open"], "result" in view) == ("it is sealed to ann, bob", False)
        assert leaked(json.dumps(view).encode(), *WORDS, *CIPHERTEXT) == []
        assert "cannot be opened" in await editor.refusal("read_file", id=answered, part="response")
    assert leaked(objects_of(world.remote), *WORDS) == []


async def test_the_console_of_a_reader_and_of_another(world, ann, bob, carol, answered):
    async with console(ann.bus, read_only=True) as me:
        await me.sees("✓ § Price the tangerine", "Sealed to ann, bob", "marzipan")
        me.app.main.board.detail.open_page("Files")
        await me.sees("walrus.csv", "quince")
    async with console(carol.bus) as me:
        await me.sees("✓ § (sealed)", "Sealed to ann, bob", "cannot be opened here")
        for page, ready in (("Request", "task.sealed"), ("Timeline", "Commit"), ("Diff", "opened")):
            me.app.main.board.detail.open_page(page)
            await me.sees(ready)
            assert leaked(me.screen().encode(), *WORDS, *CIPHERTEXT) == []
        await me.press("i")
        await me.until(lambda: any("opened" in n.message for n in me.app._notifications))
        assert me.app.screen is me.app.main

    copied = on_the_bus(world, f"archive/{answered}.json") | {"id": "copied"}
    push_signed(carol, {"inbox/copied.json": copied})
    ann.sync()
    broken = ann.show("copied")
    assert (broken.task.state, broken.request, broken.request_text) == ("invalid", None, "")


async def test_the_form_shows_the_readers_and_asks_for_permission(world, ann, bob, carol, answered):
    for name in ("zebra.csv", "walrus.csv"):
        (world.root / name).write_bytes(PRICES)
    newly_pinned(ann.bus)  # Or their notices lie over the form.
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("tangerine")
        await me.press("s", *"ven", "tab", "tab", *"tangerine", "tab")
        await me.paste(f"{world.root}/*.csv")
        await me.sees("Everyone on the bus can read it", "tangerine-")
        await me.press("ctrl+l")
        await me.sees("Send a task", "Only ann, bob can read it", "never compared", "sealed-")
        assert me.app.screen.query_one(".frame").max_scroll_y == 0
        await me.press("escape", "s")
        await me.sees("Only ann, bob can read it")
        await me.press("enter")
        await me.sees("Sent 2 tasks as the batch sealed-")

        await me.press("s", *"riv", "tab", "tab", *"quince", "tab", "tab", "tab", "tab")
        await me.press(*answered[:8], "enter")
        await me.sees("on, locked", "would pass sealed content to carol", "needs your permission")
        assert len(ann.states()) == 3
        await me.press("right")
        await me.sees("Only ann, bob, carol can read it")
        await me.press("enter")
        await me.sees("§ quince")
    carol.sync()
    titles = [row["title"] for row in carol.json("list")]
    assert titles == ["Price the tangerine", "(sealed)", "(sealed)", "quince"]
    assert leaked(objects_of(world.remote), *WORDS) == []


async def test_the_switch_is_locked_for_an_agent_that_asks(world, ann, bob):
    bob.add_agent("vendor", sealed_only=True)
    ann.sync()
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("s", *"ven", "tab", "tab", *"tangerine", "ctrl+l", "ctrl+l")
        await me.sees("on, locked", "Its agent asks for that")
        await me.press("enter")
        await me.sees("§ tangerine")
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_a_gateway_seals_for_its_clients_and_serves_nobody_elses(world, ann, bob):
    pytest.importorskip("a2a")
    from a2a_tui.gateway.service import Service
    from tests.gateway.serving import AGENT, message, serving

    bob.add_agent("echo", AGENT, sealed_only=True)
    with serving(ann) as gateway:
        task = gateway.send("ask")["id"]
        bob.drain()
        ann.sync()
        assert gateway.task(task)["status"]["message"]["parts"] == [{"text": "Which one?"}]
        parts = [{"text": "tangerine"}, {"raw": "cXVpbmNl", "filename": "zebra.csv"}]
        reply = message(taskId=task, parts=parts)
        for _ in range(2):  # The second is known for a repeat.
            sending = {"message": reply, "configuration": {"returnImmediately": True}}
            assert "result" in gateway.call("SendMessage", **sending)
        bob.drain()
        ann.sync()
        result, file = gateway.task(task)["artifacts"]
        assert "TANGERINE" in json.dumps(result)
        assert (file["name"], file["parts"][0]["raw"]) == ("zebra.csv", "cXVpbmNl")
        assert gateway.listed() == [task]
    assert bob.show(task).task.title == "ask"
    assert Service(bob.bus, "echo", "gateway").views() == []
    assert leaked(objects_of(world.remote), *WORDS, "Which one") == []
