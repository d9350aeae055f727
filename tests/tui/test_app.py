import asyncio

import pytest

from a2a_tui.errors import InputError
from a2a_tui.local.preferences import preferences_file
from a2a_tui.tui.app import ConsoleApp
from tests.tui.driving import console


def prefer(text):
    preferences_file().parent.mkdir(parents=True, exist_ok=True)
    preferences_file().write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())


async def test_the_palette_runs_a_command_and_the_theme_is_remembered(personal):
    async with console(personal) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("ctrl+p", *"send a")
        await me.until(lambda: "Add an agent" not in me.screen())
        await me.sees("Send a task")
        await me.press("enter")
        await me.sees("Capability")
        await me.press("escape", "ctrl+p", *"theme")
        await me.until(lambda: "Change the theme" in me.screen() and "Inbox\n" not in me.screen())
        await me.no_longer_sees("Send a task")
        await me.press("enter")
        await me.sees("dracula")
        await me.press(*"nord")
        await me.no_longer_sees("dracula")
        await me.sees("nord")
        await me.press("enter")
        await me.until(lambda: me.app.theme == "nord")
    assert ConsoleApp(personal).theme == "nord"


async def test_help_starts_with_the_keys_of_the_place(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("question_mark")
        await me.sees("Most used", "Ask for a revision", "Decide what needs you", "Quit")
        await me.press("escape", "s", "f1")
        await me.sees("Close, keeping the draft")
        assert "Ask for a revision" not in me.screen()


async def test_a_remapped_key_works_and_is_shown(personal):
    prefer('theme = "Nord"\n[keys]\ntask.send = ["n", "Ctrl+N"]\n')
    async with console(personal) as me:
        await me.sees("n Send")
        await me.press("s")
        assert me.app.screen is me.app.main
        await me.press("ctrl+n")
        await me.sees("Capability")
        assert me.app.theme == "nord"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[keys]\n"task.sned" = "n"', "keys.task.sned is no id"),
        ('theme = "neon"', "no theme 'neon'"),
        ('notify = "siren"', "notify: Input should be"),
        ("theme = nord", "line 1"),
    ],
)
def test_a_mistake_in_the_preferences_is_named(personal, text, cause):
    prefer(text)
    with pytest.raises(InputError, match=cause):
        ConsoleApp(personal)


async def test_a_read_only_console_follows_the_bus_and_writes_nothing(world, ann, bob):
    ann.add_agent()
    ann.drop("dropped", recipient_id="echo")
    async with console(ann.bus, read_only=True) as me:
        await me.sees("read-only")
        await asyncio.to_thread(bob.send, "for the echo")
        await asyncio.to_thread(bob.send, "for nobody", to="nobody")
        before = world.subjects()
        await me.sees("for the echo", "1 needs you")
        assert "Send" not in me.screen()
        await me.press("s")
        await me.sees("This console is read-only")
        await me.press("c", "1", "enter", "x", "enter", "enter")
        await me.sees("No agent for it")
        assert "Reason" not in me.screen()
    assert world.subjects() == before


async def test_another_bus_is_chosen(ann, bob):
    async with console(ann.bus) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("b")
        await me.sees("ann (open)", "bob")
        await me.press("enter")
    assert me.app.return_value.root == bob.root


async def test_the_bell_rings_for_my_task_and_for_an_escalation_only(ann, bob):
    bob.add_agent()
    ann.send("mine")
    bob.send("not mine")
    async with console(ann.bus) as me:
        rings = []
        me.app.bell = lambda: rings.append(1)
        await me.sees("Inbox (2)", "History (2)")
        await me.press("2")
        await asyncio.to_thread(bob.drain)
        await me.sees("completed: mine", "Outbox (2)")
        assert len(rings) == 1
        await asyncio.to_thread(bob.send, to="nobody")
        await me.until(lambda: len(rings) == 2)


async def test_a_click_selects_a_task_and_a_page(ann):
    ann.send("older", to="nobody")
    ann.send("newer", to="nobody")
    async with console(ann.bus) as me:
        await me.sees("Inbox (2)")
        await me.pilot.click("#inbox", offset=(5, 2))
        await me.until(lambda: me.app.main.board.current == "inbox")
        assert me.app.main.board.selected.title == "newer"
        lines = me.screen().splitlines()
        y = next(y for y, line in enumerate(lines) if " Request " in line)
        await me.pilot.click(offset=(lines[y].index("Request"), y))
        await me.sees('"jsonrpc"')
