"""No front end hands out a held result, or passes a held request off as sent."""

import json

import pytest

from a2a_tui.protocol.task import REQUEST_QUARANTINED, RESULT_QUARANTINED
from tests.quarantine.fakes import TOKEN, is_in_git
from tests.support.world import shell
from tests.tui.driving import console

DRAFT = "a first draft"


@pytest.fixture
def reviewed(ann):
    ann.add_agent(command=shell("echo a first' 'draft"), review=True)


def test_the_gateway_shows_a_held_result_as_working_and_refuses_a_secret(world, ann, reviewed):
    pytest.importorskip("a2a")
    from tests.gateway.serving import message, serving

    with serving(ann) as gateway:
        assert gateway.code("SendMessage", message=message(TOKEN)) == -32602
        task_id = gateway.send()["id"]
        assert ann.drain()
        task = gateway.task(task_id)
        assert task["status"]["state"] == "TASK_STATE_WORKING"
        assert RESULT_QUARANTINED in json.dumps(task) and DRAFT not in json.dumps(task)
        assert gateway.call("CancelTask", id=task_id)["result"]["status"]["state"].endswith(
            "CANCELED"
        )
    assert not is_in_git(world.remote, TOKEN) and not is_in_git(world.remote, DRAFT)


async def test_an_editor_is_told_of_both_kinds_of_hold(ann, reviewed):
    from tests.mcp.editor import Editor

    async with Editor(ann) as editor:
        sent = await editor("send_task", text=TOKEN, to="echo")
        assert not sent["delivered"] and sent["notice"].startswith("held, not sent")
        assert (await editor("get_task", id=sent["id"]))["untrusted"][
            "problem"
        ] == REQUEST_QUARANTINED
        task_id = ann.send()
        assert ann.drain()
        view = await editor("wait_for_task", id=task_id, seconds=0)
        assert (view["state"], view["untrusted"]["problem"]) == (
            "working",
            RESULT_QUARANTINED,
        )
        assert DRAFT not in json.dumps(view)


async def test_the_console_adds_a_reviewed_agent_and_publishes_its_result(world, ann):
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("No tasks")
        await me.press("a", "n", *"echo", "tab", "tab", *"echo hi")
        while me.app.focused.id != "review":
            await me.press("tab")
        await me.press("down", "down", "enter")
        await me.sees("wait here for your review")
        me.do_without_a_missing_sandbox()
        await me.press("ctrl+s")
        await me.sees("echo is added")
        await me.press("escape")
        task_id = ann.send()
        await me.sees("awaits your review")
        await me.press("c")
        await me.sees("Result to review", "Withhold it")
        await me.press("down", "enter", "enter")
        await me.sees("Decide?")
        await me.press("y")
        await me.sees("Decided")
    assert "hi" in world.read(f"outbox/res_{task_id}.json")
