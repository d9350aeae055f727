import json

from textual.widgets import Static

from a2a_tui.text import inert
from tests.tui.driving import console, push_files, request_file

HOSTILE = "[/x][@click=app.quit]hi\x1b]0;owned\x07\x9b\u202e"
SPELLED = r"[/x][@click=app.quit]hi\x1b"


async def test_bus_text_is_shown_as_text_on_every_screen(team, plain_clone):
    response = {"jsonrpc": "2.0", "id": "done", "error": None, "processed_by": HOSTILE}
    manifest = {"agent_id": "odd", "role": HOSTILE, "description": HOSTILE, "version": "1"}
    files = {
        ".well-known/agents/odd.json": json.dumps(manifest | {"capabilities": [HOSTILE]}),
        "archive/done.json": request_file("done", HOSTILE, sender_id=HOSTILE, method=HOSTILE),
        "outbox/res_done.json": json.dumps(response | {"result": {"summary": HOSTILE}}),
        "outbox/done/[b]report.md": HOSTILE,
        "inbox/[red]broken.json": HOSTILE,
    }
    push_files(plain_clone, files)
    async with console(team) as me:
        await me.sees("needs you (c)", SPELLED)
        flows = [["3"], *[["right"]] * 5, ["i"], ["escape", "s", "down"], ["escape"] * 2 + ["c"]]
        for presses in flows:
            await me.press(*presses)
            await me.app.workers.wait_for_complete()
            await me.sees(SPELLED)
            assert inert(me.screen()) == me.screen()
        await me.press("escape", "1")
        me.app.notify("news " + HOSTILE)
        await me.sees("news " + SPELLED)


async def test_the_line_filter_stops_what_a_widget_lets_through(personal):
    async with console(personal) as me:
        await me.app.screen.mount(Static("care\x1b[2Jless", markup=False), before=0)
        await me.sees("care[2Jless")
