"""A saved draft of the wrong shape never keeps its form from opening."""

import json

import pytest

from a2a_tui.tasks.submit import send
from a2a_tui.tui.forms.answer import Answer, load_answer, save_answer
from a2a_tui.tui.forms.saved_drafts import Draft, load_draft, save_draft
from tests.tui.driving import console


@pytest.mark.parametrize("saved", [{}, {"other": 1}, {"text": 7}, {"task_id": "t", "move": []}, []])
def test_a_draft_of_another_shape_is_ignored(personal, saved):
    save_draft(personal, draft := Draft("t", text="Half \udcff"))
    save_answer(personal, answer := Answer("t", "answer", "Half"))
    assert (load_draft(personal, "t"), load_answer(personal, "t")) == (draft, answer)
    for path in personal.clone.state.glob("drafts/*.json"):
        path.write_text(json.dumps(saved))
    assert (load_draft(personal, "t"), load_answer(personal, "t")) == (None, None)


async def test_an_answer_with_an_unknown_move_keeps_its_text(personal):
    task = send(personal, "Write the brief", to="product_manager").id
    save_answer(personal, Answer(task, "shrug", "Half done"))
    async with console(personal) as me:
        await me.sees("1 needs you")
        await me.press("e")
        await me.sees("Write the brief", "Half done")
