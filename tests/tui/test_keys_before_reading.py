"""A key that comes before the bus is read acts as it would afterwards."""

import pkgutil
import threading

import pytest

from a2a_tui.queries.wait import follow
from a2a_tui.tasks.submit import send
from a2a_tui.tui.board import key_routing
from tests.tui.driving import PATIENCE, console

BOARD = "a2a_tui.tui.board.screen.read_everything"


@pytest.fixture
def slowed(monkeypatch):
    """Make a reading wait while the event that this returns is clear."""
    may_read = threading.Event()
    monkeypatch.setattr(key_routing, "_READING_SECONDS", PATIENCE)

    def slow_down(name):
        read = pkgutil.resolve_name(name)
        monkeypatch.setattr(name, lambda *args: may_read.wait(PATIENCE) and read(*args))
        return may_read

    yield slow_down
    may_read.set()


@pytest.mark.parametrize("was_read_before", [False, True])
@pytest.mark.parametrize(("key", "opens"), [("c", "(1 of 1)"), ("e", "Your answer")])
async def test_what_waits_for_the_person_is_found(personal, slowed, was_read_before, key, opens):
    reading = slowed(BOARD)
    if was_read_before:
        reading.set()
    async with console(personal, once_read=was_read_before) as me:
        reading.clear()
        send(personal, "Write the brief", to="product_manager")
        await me.press(key)
        reading.set()
        await me.sees(opens, "Write the brief")


async def test_nothing_needs_you_is_said_only_of_a_bus_that_was_read(personal, slowed, monkeypatch):
    reading = slowed(BOARD)
    async with console(personal, once_read=False) as me:
        with monkeypatch.context() as hurried:
            hurried.setattr(key_routing, "_READING_SECONDS", 0.05)
            await me.press("c")
            await me.sees("still being read")
        assert "Nothing needs you" not in me.screen()
        reading.set()
        await me.press("c")
        await me.sees("Nothing needs you")
        await me.press("e")
        await me.sees("No task or question waits for your answer")


async def test_a_task_of_the_first_frame_can_be_rejected(personal, slowed):
    task = send(personal, "Write the brief", to="product_manager").id
    reading = slowed(BOARD)
    async with console(personal, once_read=False) as me:
        await me.sees("Write the brief")
        await me.press("X")
        reading.set()
        await me.sees("Reject")
        await me.press("enter")
        await me.sees("Rejected 1 task")
    assert follow(personal, task).detail.task.state == "rejected"


async def test_the_agent_that_is_paused_is_the_one_that_the_keys_led_to(
    personal, slowed, add_script
):
    add_script(personal, "zebra", "print(1)")
    reading = slowed("a2a_tui.tui.agents.screen.agent_activity")
    async with console(personal) as me:
        me.type_ahead("a", "G", "p")
        await me.until(lambda: me.app.type_ahead._is_held)
        reading.set()
        await me.sees_on_one_line("zebra", "paused")
    assert [name for name, agent in personal.config().agents.items() if agent.paused] == ["zebra"]
