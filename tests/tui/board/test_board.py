import asyncio

from a2a_tui.admin import compaction
from a2a_tui.tasks.submit import send
from tests.tui.driving import console, push_files, request_file


async def test_panes_become_tabs_on_a_narrow_screen(team, plain_clone):
    files = {"inbox/a.json": "Waiting one", "processing/b.json": "Running one"}
    push_files(plain_clone, {name: request_file(name[-6], text) for name, text in files.items()})
    async with console(team, (100, 30)) as me:
        await me.sees("Inbox (1)", "Processing (1)", "History (2)", "No answers yet")
        await me.pilot.resize_terminal(99, 30)
        await me.no_longer_sees("No answers yet")
        await me.press("1")
        await me.no_longer_sees("Running one")
        await me.press("tab")
        await me.sees("›● Running one", "● working")
        await me.press("enter")
        await me.no_longer_sees("Inbox")
        await me.press("escape")
        await me.sees("›● Running one")


async def test_a_dropped_file_appears_without_moving_the_selection(personal):
    send(personal, "Mine")
    async with console(personal) as me:
        await me.sees("›○ Mine")
        dropped = request_file("dropped", "Theirs", timestamp="2099-01-01T00:00:00Z")
        (personal.root / "inbox" / "dropped.json").write_text(dropped)
        await me.sees("○ Theirs", "›○ Mine")


async def test_every_page_of_a_task(personal, orders):
    task = send(personal, "Profile", to="data_analyst", attachments=[orders])
    async with console(personal, (140, 90)) as me:
        await me.sees("✓ completed", "Distinct")
        await me.press("right")
        await me.sees('"jsonrpc": "2.0"', task.id)
        await me.press("right")
        await me.sees("With the", "my orders.csv", "Київ", "東京")
        await me.press("right", "right", "right")
        await me.sees("Commit", "data_analyst")


async def test_tabs_can_be_clicked(personal):
    send(personal, "Mine")
    async with console(personal, (80, 24)) as me:
        await me.sees("waiting for an agent")
        for tab, outcome in (("Request", '"jsonrpc"'), ("Outbox", "No answers yet")):
            lines = enumerate(me.screen().splitlines())
            spot = next((line.index(tab), y) for y, line in lines if tab in line)
            await me.pilot.click(offset=spot)
            await me.sees(outcome)


async def test_compaction_is_suggested_until_it_is_done(personal, orders, monkeypatch):
    monkeypatch.setattr(compaction, "_WORTH_IT", 1)
    send(personal, "Profile", to="data_analyst", attachments=[orders])
    async with console(personal, (80, 24)) as me:
        await me.sees("slow each push. Try: a2a-tui compact --keep 200")
        await asyncio.to_thread(compaction.compact, personal, 0)
        await me.no_longer_sees("slow each push")
        await me.sees("History (1)")
