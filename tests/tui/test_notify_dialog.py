import json

from a2a_tui.notifications.manage import list_targets
from tests.tui.driving import console


async def test_a_target_is_added_tried_and_removed(personal, tmp_path):
    log = tmp_path / "told"
    async with console(personal, (80, 24)) as me:
        await me.press("exclamation_mark")
        await me.sees("Nobody is notified")
        await me.press("n", *"log", "tab")
        await me.sees("Add a target")
        me.app.screen.query_one("#target").value = f"tee {log}"
        await me.press("tab", "end", *",x", "enter")
        await me.sees("'x' is not one of")
        await me.press("backspace", "enter")
        await me.sees("● log  needs-you, failed  tee", "log: nothing sent yet")
        await me.press("t")
        await me.sees("log took the test message")
        assert json.loads(log.read_text())["event"] == "test"
        await me.press("x", "enter")
        await me.sees("Nobody is notified")
    assert list_targets(personal) == []
