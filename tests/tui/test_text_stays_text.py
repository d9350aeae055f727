import json

import pytest
from textual.widgets import Static

from a2a_tui.queries.live_logs import log_path
from a2a_tui.tasks.submit import send
from a2a_tui.tasks.sync import sync
from a2a_tui.text import inert
from a2a_tui.tui.detail.view import PAGES
from tests.tui.driving import console, request_file

HOSTILE = "[/x][@click=app.quit]hi\x1b]0;owned\x07\x9b\u202e"
MARKUP = "[/x][@click=app.quit]hi"
SPELLED = MARKUP + r"\x1b"
LAST = "2026-06-01T10:00:00Z"


def answered(task_id, summary, **fields):
    response = {"jsonrpc": "2.0", "id": task_id, "error": None, "processed_by": HOSTILE}
    fields |= {"sender_id": HOSTILE, "method": HOSTILE}
    return {
        f"archive/{task_id}.json": request_file(task_id, HOSTILE, **fields),
        f"outbox/res_{task_id}.json": json.dumps(response | {"result": {"summary": summary}}),
        f"outbox/{task_id}/[b]report.md": summary,
    }


@pytest.fixture
def hostile_bus(world, team):
    manifest = {"agent_id": "a", "role": HOSTILE, "description": HOSTILE, "version": "1"}
    files = answered("first", "Calm") | answered("done", HOSTILE, parent_id="first", timestamp=LAST)
    files[".well-known/agents/a.json"] = json.dumps(manifest | {"capabilities": [HOSTILE]})
    files["inbox/[red]broken.json"] = HOSTILE
    plain = world.plain_clone()
    for name, text in files.items():
        plain.write(name, text)
    plain.git("add", "-A")
    plain.git("commit", "-m", HOSTILE, "--author", f"{HOSTILE} <odd@example.invalid>")
    plain.git("push")
    sync(team)
    log = log_path(team, "done")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(f"logged {HOSTILE}\n")
    return team


async def shows_as_text(me, *texts):
    await me.sees(*texts)
    assert inert(me.screen()) == me.screen()


async def test_bus_text_is_shown_as_text_on_every_page(hostile_bus):
    marks = {
        "Result": SPELLED,
        "Request": '"raw_prompt": "' + MARKUP,
        "Files": "[b]report.md",
        "Diff": "Calm",
        "Log": "logged " + MARKUP,
        "Timeline": MARKUP,
    }
    assert tuple(marks) == tuple(PAGES)
    async with console(hostile_bus) as me:
        await me.sees("Outbox (2)")
        await me.press("3", "g", "plus")  # Zoomed, so that no list can supply the text.
        for page, mark in marks.items():
            assert me.app.main.board.detail.page == page
            await shows_as_text(me, mark, MARKUP, *(["Commit"] if page == "Timeline" else []))
            await me.press("right")


async def test_bus_text_is_shown_as_text_on_every_screen(hostile_bus):
    screens = [
        (["i"], SPELLED),
        (["o"], "[b]report.md"),
        (["t"], MARKUP),
        (["c"], SPELLED),
        (["s", "shift+tab", "shift+tab", "down"], SPELLED),
    ]
    async with console(hostile_bus) as me:
        await me.sees("needs you (c)", "Outbox (2)")
        await me.press("3", "g")
        for presses, mark in screens:
            await me.press(*presses)
            await me.until(lambda: me.app.screen is not me.app.main)
            await shows_as_text(me, mark)
            while me.app.screen is not me.app.main:
                await me.press("escape")
        await me.press("a")
        await me.sees("1 remote")
        await me.press("end")
        await shows_as_text(me, "About   " + SPELLED)
        await me.press("escape", "ctrl+p")
        await me.paste(MARKUP)
        await shows_as_text(me, MARKUP, "No matches")
        await me.press("escape")
        me.app.notify("news " + HOSTILE)
        await shows_as_text(me, "news " + SPELLED)


async def test_a_live_log_and_its_title_are_shown_as_text(personal, add_script):
    script = f"import sys, time; print('logged', {HOSTILE!r}, file=sys.stderr); time.sleep(600)"
    add_script(personal, "noisy", script)
    send(personal, HOSTILE, to="noisy")
    async with console(personal) as me:
        await me.sees("1 running")
        await me.press("L")
        await shows_as_text(me, "noisy · " + SPELLED, "logged " + MARKUP)


async def test_the_line_filter_stops_what_a_widget_lets_through(personal):
    async with console(personal) as me:
        await me.app.screen.mount(Static("care\x1b[2Jless", markup=False), before=0)
        await me.sees("care[2Jless")


async def test_emoji_of_disputed_width_are_drawn_plain_and_shift_nothing(personal):
    text = "a⚠\ufe0fb👍\U0001f3fdc1\ufe0f\u20e3d👩\u200d❤\ufe0f\u200d👨e"
    async with console(personal) as me:
        await me.app.screen.mount(Static(text), before=0)
        await me.sees("a⚠ b👍c1 d👩\u200d❤\u200d👨e")
