import json
from dataclasses import replace

import pytest
from textual import events

from a2a_tui.admin.agents import set_paused
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.tasks.submit import send
from a2a_tui.tui.board.task_row import TaskRow, draw_task
from tests.tui.driving import console, push_files, request_file


def answered(task_id, title, answer="Done", **extra):
    response = {"jsonrpc": "2.0", "id": task_id, "result": {"summary": answer}}
    return {
        f"archive/{task_id}.json": request_file(task_id, title, **extra),
        f"outbox/res_{task_id}.json": json.dumps(response),
    }


@pytest.fixture
def family(team, plain_clone):
    files = answered("z", "Roadmap") | answered("a", "Проверить ДОГОВОР", "東京の売上")
    for name, parent in {"iteration": "z", "delegation": "z", "reply": "delegation"}.items():
        files |= answered(name, f"The {name}", parent_id=parent, relation=name)
    push_files(plain_clone, files)
    return team


async def test_the_history_folds(family):
    async with console(family, (80, 30)) as me:
        await me.sees("›✓ Roadmap", "├↳ ✓ The delegation", "│ └↩ ✓ The reply", "└↻ ✓ The iter")
        await me.press("j", "j", "z")
        await me.sees("›├↳ ✓ ▸1 The delegation", "The iteration")
        await me.press("Z")
        await me.sees("›✓ ▸3 Roadmap", "History (2)")
        me.app.main.board.reveal("reply")
        await me.sees("›│ └↩ ✓ The reply")
        await me.press("Z", "g", "z")
        await me.sees("▸3 Roadmap")
        await me.press("z")
        await me.sees("History (5)")


async def test_the_filter_takes_keys_typed_ahead_and_finds_text_in_answers(family):
    async with console(family, (80, 24)) as me:
        await me.sees("History (5)")
        for key, character in [("slash", "/"), *zip("iteration", "iteration", strict=True)]:
            me.app.post_message(events.Key(key, character))
        await me.sees("›↻ ✓ The iteration", "History (1)", "Outbox (1)")
        await me.press("ctrl+u", *"договор")
        await me.sees("›✓ Проверить", "1 found")
        await me.press("ctrl+u", "[", "/", "%")
        await me.sees("Nothing matches", "/ [/%")
        await me.press("ctrl+u", "売", "enter")
        await me.sees("›✓ Проверить", "1 found")
        await me.press("enter", "escape")
        await me.sees("History (1)")
        await me.press("escape")
        await me.sees("History (5)", "›✓ Проверить")
        await me.no_longer_sees("found")


async def test_a_task_for_a_paused_agent_says_so(personal):
    set_paused(personal, "data_analyst", True)
    send(personal, "Profile", to="data_analyst")
    async with console(personal, (80, 24)) as me:
        await me.sees("agent paused")


@pytest.mark.parametrize(
    ("fields", "kind", "width", "remark"),
    [
        ({"holder": "coder@lab", "state": State.WORKING}, None, 40, "coder@lab"),
        ({"holder": "coder@laboratory-7", "state": State.WORKING}, None, 28, "coder"),
        ({"holder": "coder@lab", "state": State.WORKING}, Kind.STALE_CLAIM, 40, "no response"),
        ({"problem": "nobody offers it", "wait_label": "no agent"}, None, 40, "no agent"),
        ({"delivered": False}, None, 40, "not delivered"),
        ({"state": State.INVALID, "delivered": False}, None, 40, "invalid"),
        ({}, Kind.CONFLICT_EXISTS, 40, "conflict"),
        ({}, Kind.MISSING_CONTEXT, 40, "no parent"),
    ],
)
def test_a_row_says_where_it_runs_or_why_it_is_stuck(fields, kind, width, remark):
    usual = {"id": "a", "state": State.SUBMITTED, "queue": Queue.INBOX, "title": "東京" * 30}
    line = draw_task(TaskRow(Task(**usual | fields), kind), width)
    assert line.plain.rstrip().endswith(f" {remark}")
    assert line.cell_len == width


def test_the_row_of_an_answered_question_has_no_question_mark():
    asked = Task("a", State.INPUT_REQUIRED, Queue.OUTBOX, "Profile")
    answered = replace(asked, question_outcome="answered")
    assert draw_task(TaskRow(asked), 40).plain.startswith("? Profile")
    assert draw_task(TaskRow(answered), 40).plain.split() == ["✓", "Profile", "answered"]
