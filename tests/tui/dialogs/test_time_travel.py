from a2a_tui.tasks.submit import send
from a2a_tui.tui.dialogs import time_travel
from tests.tui.driving import console


async def test_picking_a_commit_shows_the_bus_of_then(personal, monkeypatch):
    monkeypatch.setattr(time_travel, "_BATCH", 2)
    commits = [
        send(personal, text) and personal.tip().commit[:8] for text in ("Early", "b", "Late")
    ]
    async with console(personal, (80, 24)) as me:
        await me.sees("Late")
        await me.press("t")
        await me.sees(f"›{commits[2]}", "Send “Late”")
        assert commits[0] not in me.screen()
        await me.press("down", "down")
        await me.sees(commits[0])
        await me.press("pageup", "down", "down", "enter")
        await me.no_longer_sees("See the bus as it was")
        await me.sees("›○ Early", commits[0])
        await me.no_longer_sees("Late")


async def test_a_mistyped_moment_can_be_mended(personal):
    send(personal, "Early")
    send(personal, "Late")
    async with console(personal) as me:
        await me.sees("Late")
        await me.press("t")
        await me.sees("See the bus as it was")
        await me.paste("HEAD~1x")
        await me.press("enter")
        await me.sees("neither a commit")
        await me.press("backspace", "enter")
        await me.no_longer_sees("See the bus as it was")
        await me.sees("›○ Early")
        await me.no_longer_sees("Late")


async def test_an_empty_past_does_not_invite_sending(personal):
    async with console(personal) as me:
        await me.sees("Press  s")
        await me.press("t")
        await me.paste("HEAD")
        await me.press("enter")
        await me.sees("No task had been sent yet")
        assert "Press  s" not in me.screen()
