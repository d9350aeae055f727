"""The forms on a batch, a plan, a retry with a mended file, and a sign-off."""

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.task_files import files_of
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tui.forms.retry import RetryForm
from tests.support.world import shell
from tests.tui.driving import console

SMALL = (80, 24)


@pytest.fixture
def solo(world, tmp_path, monkeypatch):
    """A bus whose one agent fails on a file that says so, and three files for it."""
    me = world.init_local("me")
    me.cli("agent", "remove", "data_analyst")
    me.add_agent(command=shell('! grep -rqs bad "$A2A_INPUT_DIR" && echo fine'))
    (folder := tmp_path / "far" / "my invoices").mkdir(parents=True)
    for name, text in {"a.csv": "ok", "b's.csv": "bad", "c d.csv": "ok"}.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return me


def attached(bus, task):
    return {f.name: f.head(99) for f in files_of(bus, task.id) if f.part == "attachment"}


async def test_a_glob_becomes_a_batch_and_a_mended_file_is_one_key_away(solo, tmp_path):
    async with console(solo.bus, SMALL) as me:

        async def open_retry(task):
            await me.app.push_screen(RetryForm(solo.bus, task, lambda _: None))

        await me.sees("echo idle")
        await me.press("s", *"Sum", "tab")
        await me.paste("far/my invoices/*.csv")
        await me.sees("3 files", "● one task for each file", "sum-", "Priority", "After")
        await me.press("tab", "tab", "tab", "left", "enter")
        await me.sees("Sent 3 tasks as the batch sum-")
        await me.until(lambda: [t.state.is_final for t in all_tasks(solo.bus)] == [True] * 3)
        tasks = all_tasks(solo.bus)
        assert {(t.batch, t.priority) for t in tasks} == {(tasks[0].batch, "high")}
        (failed,) = [task for task in tasks if task.state == "failed"]

        (tmp_path / "far/my invoices/b's.csv").write_text("mended")
        await open_retry(failed)
        await me.sees("b's.csv has changed on disk", "(as it was sent)", "Error")
        await me.press("right")
        await me.sees("b's.csv (new)")
        await me.press("enter")
        await me.until(lambda: me.app.screen is me.app.main)
        await open_retry(failed)
        await me.press("shift+tab", *" it", "enter")
        await me.until(lambda: len(all_tasks(solo.bus)) == 5)
    retries = [task for task in all_tasks(solo.bus) if task.retry_of == failed.id]
    sent = {attached(solo.bus, task)["b's.csv"]: "Sum it" in task.title for task in retries}
    assert sent == {b"mended": False, b"bad": True}


async def test_pasted_lines_go_in_one_task_after_the_selected_one(solo, tmp_path):
    first, paths = solo.send("Fetch"), sorted((tmp_path / "far/my invoices").iterdir())
    async with console(solo.bus, SMALL) as me:
        await me.sees("✓ completed")
        await me.press("s", "tab")
        await me.paste(f"{paths[0].as_uri()}\r\n{paths[1]}\r'{paths[2]}'\n")
        await me.sees("3 files", "● all in one task", "→ to wait for “Fetch”")
        await me.press("tab", "right")
        await me.sees("● one task for each file")
        await me.press("space", "tab", "tab", "tab", "right", "enter")
        await me.until(lambda: len(all_tasks(solo.bus)) == 2)
    (task,) = [task for task in all_tasks(solo.bus) if task.id != first]
    assert (task.after, task.batch) == ((first,), None)
    assert list(attached(solo.bus, task)) == [path.name for path in paths]


async def test_a_plan_is_sent_and_signed_off_with_its_results_in_view(solo, tmp_path):
    solo.add_agent("writer", shell('echo 42 > "$A2A_OUTPUT_DIR/report.md"; echo All is well'))
    add_agent(solo.bus, "boss", AgentConfig(person=True, trust=["anyone"]))
    plan = """[[task]]\nname = "draft"\nto = "writer"\ntext = "Draft it"\n
[[task]]\nname = "ok"\nto = "boss"\ntext = "Sign off"\nattach = "far/my invoices/a.csv"\n"""
    (tmp_path / "weekly.toml").write_text(plan + 'after = "drafd"')
    async with console(solo.bus, SMALL) as me:
        await me.sees("idle")
        await me.press("s", "tab", "tab", "tab", *"weekly.toml")
        await me.sees("● a plan of 2 tasks", "weekly-")
        await me.press("enter")
        await me.sees("did you mean 'draft'")
        (tmp_path / "weekly.toml").write_text(plan + 'after = "draft"')
        await me.press("enter")
        await me.sees("1 needs you")
        await me.press("e")
        await me.sees("Attached: a.csv", "The result of “Draft it”", "All is well", "report.md")
        await me.press("ctrl+r")
        await me.sees("Files of:", "a.csv", "draft/report.md")
