import threading

import pytest
from textual.widgets import TextArea

from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tui.forms import send
from tests.tui.driving import console


@pytest.fixture
def bus(ann):
    ann.cli("agent", "remove", "data_analyst")
    ann.add_agent()
    return ann.bus


@pytest.fixture
def slow_remote(monkeypatch):
    """Sends wait until this event is set."""
    answers, send_draft = threading.Event(), send.send_draft
    monkeypatch.setattr(send, "send_draft", lambda *given: answers.wait(60) and send_draft(*given))
    yield answers
    answers.set()


def texts(bus):
    return sorted(task_detail(bus, t.id).request["params"]["raw_prompt"] for t in all_tasks(bus))


def stack(me):
    return [type(screen).__name__ for screen in me.app.screen_stack]


async def test_one_burst_passes_through_screens_forms_and_the_palette(bus):
    async with console(bus, (80, 24)) as me:
        await me.sees("echo idle")
        me.type_ahead("a", "question_mark", "escape", "escape")
        me.type_ahead(*"sab", "ctrl+j", *"cx", "backspace", "d", "enter", *"stwo", "enter")
        me.type_ahead("ctrl+p", *"live", "enter")
        await me.until(lambda: stack(me) == ["BoardScreen", "LogsScreen"])
    assert texts(bus) == ["ab\ncd", "two"]


async def test_keys_wait_for_a_form_that_is_sending_and_escape_overtakes_them(bus, slow_remote):
    async with console(bus, (80, 24)) as me:
        await me.sees("echo idle")
        me.type_ahead(*"sone", "enter", *"stwo")
        await me.sees("Sending…")
        first = me.app.screen
        await me.press("o")
        assert first.query_one(TextArea).text == "one"
        await me.press("escape")
        await me.sees("twoo")
        assert stack(me) == ["BoardScreen", "SendForm"] and me.app.screen is not first
        slow_remote.set()
        await me.until(lambda: all_tasks(bus))
    assert texts(bus) == ["one"]


async def test_what_is_typed_after_a_send_that_fails_stays_in_the_form(bus):
    async with console(bus, (80, 24)) as me:
        await me.sees("echo idle")
        me.type_ahead("s", "enter", *"quick", "enter")
        await me.until(lambda: all_tasks(bus))
    assert texts(bus) == ["quick"]


async def test_a_second_enter_does_not_agree_to_a_question_that_nobody_foresaw(bus):
    before = bus.config().agents["echo"]
    async with console(bus, (80, 24)) as me:
        await me.sees("echo idle")
        await me.press("N")
        me.do_without_a_missing_sandbox()
        me.app.screen.query_one("#kind").value = "person"
        me.type_ahead(*"echo", "enter", "enter")
        await me.sees("Replace it?", "typed ahead was dropped")
        assert stack(me)[-1] == "Confirm"
    assert bus.config().agents["echo"] == before
