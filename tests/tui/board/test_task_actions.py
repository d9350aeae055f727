from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tasks.submit import send
from tests.tui.driving import console

SLEEPER = "import sys, time; print('dozing off', file=sys.stderr, flush=True); time.sleep(200)"


async def test_a_running_task_shows_its_log_and_is_cancelled_after_asking(personal, add_script):
    add_script(personal, "sleeper", SLEEPER)
    send(personal, "Take a nap", to="sleeper")
    async with console(personal) as me:
        await me.sees("● working", "1 running")
        await me.press("left", "left")
        await me.sees("dozing off")
        await me.press("i")
        await me.sees("no answer to iterate on")
        await me.press("q")
        await me.sees("Quit?")
        await me.press("n", "x")
        await me.sees("Cancel this task?")
        await me.press("escape")
        assert all_tasks(personal)[0].state == "working"
        await me.press("x", "enter")
        await me.sees("– Take a nap")
    assert all_tasks(personal)[0].state == "canceled"


async def test_a_failure_is_shown_and_can_be_retried(personal, add_script, tmp_path):
    needed = tmp_path / "needed"
    add_script(personal, "reader", f"print(open({str(needed)!r}).read())")
    send(personal, "Read it", to="reader")
    async with console(personal) as me:
        await me.sees("✗ Read it", "✗ failed", "FileNotFoundError")
        await me.press("x")
        await me.sees("already finished")
        needed.write_text("Here at last")
        await me.press("r")
        await me.sees("Retry: Read it")
        await me.press("enter")
        await me.sees("›✗ Read it", "mended", "Press f")
        await me.press("f")
        await me.sees("✓ completed", "Here at last")
    assert [task.state for task in all_tasks(personal)] == ["failed", "completed"]
