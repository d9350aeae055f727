import json
import shlex

from a2a_tui.admin.agents import add_agent
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import answer_as_person
from a2a_tui.tasks.submit import iterate, send
from tests.tui.driving import console

PM, SMALL = "product_manager", (80, 24)


async def choose(me, steps):
    """From the text, pick a later entry of the list above it, and come back."""
    await me.press("shift+tab", "down", *["down"] * steps, "enter", "tab")


async def test_a_half_written_answer_survives_and_goes_with_its_file(personal, orders):
    task = send(personal, "Write the brief [/]", to=PM).id
    async with console(personal, SMALL) as me:
        await me.sees("1 needs you", "for you", "data_analyst idle")
        await me.press("e", *"Half")
        await me.sees("Write the brief [/]", "Half")
    async with console(personal, SMALL) as me:
        await me.sees("1 needs you")
        await me.press("c", "enter", *" done", "tab", *"nowhere", "enter")
        await me.sees("There is no file", "Half done")
        await me.press("ctrl+u")
        await me.paste(str(orders))
        await me.press("enter")
        await me.sees("✓ completed", "Half done", "my orders.csv")
        await me.no_longer_sees("needs you")
    assert follow(personal, task).detail.response["result"] == {"text": "Half done"}


async def test_claiming_giving_back_and_declining(personal):
    task = send(personal, "Write the brief", to=PM).id
    async with console(personal, SMALL) as me:
        for steps, state in (3, "working"), (4, "submitted"), (4, "rejected"):
            await me.sees("1 needs you")
            await me.press("e")
            await choose(me, steps)
            await me.press("enter")
            await me.until(lambda s=state: is_in(me, task, s))


def is_in(me, task, state):
    selected = me.app.main.board.selected
    return me.app.screen is me.app.main and (selected.id, selected.state) == (task, state)


async def test_a_whole_conversation_rings_and_leads_to_the_final_answer(personal):
    counted = shlex.join(["echo", json.dumps({"text": "42 rows"})])
    add_agent(personal, "counter", AgentConfig(command=counted))
    async with console(personal, SMALL) as me:
        rings = []
        me.app.bell = lambda: rings.append(True)
        await me.press("s", "enter", "end", "enter", "tab", "tab", *"Brief", "enter")
        await me.sees("1 needs you")
        await me.until(lambda: rings)
        first = me.app.main.board.selected.id
        await me.press("e")
        await choose(me, 2)
        await me.press("tab", "tab", *"Count", "enter")
        await me.sees("subtasks", "42 rows", "1 needs you", "Press f")
        await me.press("e")
        await me.sees("The subtasks are done", "(counter): 42 rows")
        await choose(me, 1)
        await me.press(*"Who?", "enter")
        await me.sees("asks you", "No reply yet")
        await me.press("e", *"Board", "enter")
        await me.sees("reply from me", "for you")
        await me.press("e", *"Written", "enter")
        await me.sees("✓ completed", "Written")
        await me.until(lambda: not any(job.node is me.app for job in me.app.workers))  # It selects.
        me.app.main.board.reveal(first)
        await me.sees("Press f for the final answer")
        await me.press("f")
        await me.until(lambda: is_in(me, follow(personal, first).last_id, "completed"))


async def test_an_iteration_says_what_it_kept_and_replaced(personal, orders, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("one")
    first = send(personal, "Write", to=PM).id
    answer_as_person.respond(personal, first, "First", [orders, notes])
    notes.write_text("two")
    second = iterate(personal, first, "Again").id
    answer_as_person.respond(personal, second, "Second", [notes])
    async with console(personal, SMALL) as me:
        me.app.main.board.reveal(second)
        await me.sees("Kept     my orders.csv", "Replaced notes.txt")


async def test_a_hostile_request_stays_text_and_the_editor_writes_the_answer(personal, monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'echo from the editor > "$0"'""")
    task = send(personal, "[/x][@click=app.quit]hi\x1b[2J", to=PM).id
    async with console(personal, SMALL) as me:
        await me.sees("1 needs you")
        await me.press("e", "ctrl+o")
        await me.sees("(me): [/x][@click=app.quit]hi\\x1b[2J", "from the editor")
        await me.press("enter")
        await me.sees("✓ completed")
    assert follow(personal, task).detail.response["result"] == {"text": "from the editor"}
