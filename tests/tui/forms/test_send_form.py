import pytest

from a2a_tui.bus.bus import Bus
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tui.worker_thread import WorkerNews
from a2a_tui.worker.events import Notice
from tests.support.world import git, shell
from tests.tui.driving import console


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_a_newcomer_gets_a_profile_and_iterates_on_it(personal, orders, size):
    async with console(personal, size) as me:
        await me.sees("No tasks on this bus yet", "path of a CSV file")
        await me.press("s")
        await me.paste(str(orders))
        await me.press("enter")
        await me.sees("✓ my orders.csv", "✓ completed", "3 rows")
        await me.press("i", *"only amount", "enter")
        await me.sees("└↻ ✓ only amount")
        await me.no_longer_sees("data_analyst · data profiling")
        first, second = all_tasks(personal)
        assert me.app.main.board.selected.id == second.id
    assert (first.method, first.recipient_id) == ("data_profiling", "data_analyst")
    assert second.parent_id == first.id


async def test_a_mistake_is_explained_and_the_draft_survives_closing(personal):
    async with console(personal) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("s", "enter")
        await me.sees("Write what you want done")
        await me.press(*"/no.csv", "enter")
        await me.sees("There is no file /no.csv")
        await me.press("escape")
        await me.no_longer_sees("/no.csv")
        await me.press("s")
        await me.sees("/no.csv")
    assert all_tasks(personal) == []


async def test_choosing_a_recipient_and_writing_two_lines(personal, add_script):
    add_script(personal, "shout", "import json; print(json.load(open(0))['method'].upper())")
    async with console(personal) as me:
        await me.sees("2 agents idle")
        await me.press("s", "down", *"sho", "enter", "tab", "tab", "a", "ctrl+j", "b", "enter")
        await me.sees("SHOUT")
    [task] = all_tasks(personal)
    assert task.recipient_id == "shout"
    assert "a\nb" in task_detail(personal, task.id).request["params"].values()


async def test_a_wildcard_is_not_offered_as_the_method(ann):
    ann.cli("agent", "remove", "data_analyst")
    ann.add_agent(capabilities=["text.*", "shout"])
    async with console(ann.bus) as me:
        await me.sees("echo idle")
        await me.press("s", *"hi", "enter")
        await me.sees("✓ completed")
    assert [task.method for task in all_tasks(ann.bus)] == ["shout"]


async def test_offline_the_task_is_kept_and_marked(team, origin, orders):
    away = origin.rename(origin.with_name("away"))
    async with console(team) as me:
        await me.sees("offline", "No tasks on this bus yet")
        await me.press("s")
        await me.paste(str(orders))
        await me.press("enter")
        await me.sees("not delivered")
        away.rename(origin)
        await me.press("S")
        await me.sees("synced", "✓ completed")


async def test_keys_work_while_the_remote_stalls(team, origin, orders, tmp_path):
    reached, gate = tmp_path / "reached", tmp_path / "gate"
    hook = origin / "hooks" / "pre-receive"
    hook.write_text(f"#!/bin/sh\ntouch '{reached}'\nuntil [ -e '{gate}' ]; do sleep 0.1; done\n")
    hook.chmod(0o755)
    async with console(team) as me:
        try:
            await me.sees("No tasks on this bus yet")
            await me.press("s")
            await me.paste(str(orders))
            await me.press("enter")
            await me.until(reached.exists)
            await me.press("enter", "escape", "question_mark")
            await me.sees("Ask for a revision")
            await me.press("escape")
        finally:
            gate.touch()
        await me.sees("✓ completed")
    assert len(all_tasks(team)) == 1


async def test_a_draft_written_in_the_editor_outlives_the_console(personal, monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'printf " и ещё\\r\\n" >> "$0"'""")
    async with console(personal) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("s", "shift+tab", *"draft", "ctrl+o")
        await me.sees("draft и ещё")
    async with console(personal) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("s")
        await me.sees("draft и ещё")
        await me.press("enter")
        await me.sees("History (1)")
        await me.press("s")
        await me.sees("What do you want done?")


async def test_typing_a_name_chooses_the_recipient_without_opening_the_list(personal, add_script):
    for name in ("shouter", "shout", "say"):
        add_script(personal, name, f"print('{name} answered')")
    async with console(personal) as me:
        await me.sees("4 agents idle")
        await me.press("s", *"x", "backspace", *"Shout", "tab", "tab", "a", "enter")
        await me.sees("shout answered")


async def test_an_outage_is_explained_once(world, team):
    world.go_down()
    async with console(team) as me:
        await me.sees("offline", "does not appear to be a git repository")
        me.app.post_message(WorkerNews(Notice("other news")))
        await me.sees("other news")
        assert me.screen().count("does not appear") == 1


async def test_a_small_screen_has_room_for_the_remedy(team, monkeypatch):
    git(team.root, "remote", "set-url", "origin", "me@127.0.0.1:bus.git")
    refuse = shell("echo 'me@127.0.0.1: Permission denied (publickey).' >&2; exit 255")
    monkeypatch.setenv("GIT_SSH_COMMAND", refuse)
    async with console(Bus(team.repository), (80, 24)) as me:

        def header():
            return " ".join(me.screen().splitlines()[1:4])

        await me.sees("sign-in failed")
        await me.until(lambda: "Permission denied" in header() and "~/.ssh/config" in header())


async def test_words_that_the_analyst_does_not_know_are_asked_back(personal, orders):
    async with console(personal, (80, 24)) as me:
        await me.sees("No tasks on this bus yet")
        await me.press("s")
        await me.paste(str(orders))
        await me.press("shift+tab", "x")
        await me.sees("Optional: a kind of task")
        await me.press("backspace")
        await me.sees("Capability  data_profiling")
        await me.press(*"odd ones", "enter")
        await me.sees("? input-required", "I cannot work out")
        await me.press("e")
        await me.sees("Your reply", "│   1 ")
        await me.press("1", "enter")
        await me.sees("└↩ ✓ 1. ")
