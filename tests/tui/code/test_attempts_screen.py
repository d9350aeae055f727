from a2a_tui.admin import code_review
from a2a_tui.admin.plan_merges import queue_of
from a2a_tui.tasks.submit import send_attempts
from tests.coding.project import Project
from tests.support.world import git, shell
from tests.tui.driving import console


async def test_from_the_form_to_a_pick_and_a_pull_request(world):
    project = Project(world.root / "code", dev := world.init_local("dev"))
    remote = project.add_remote("https://bitbucket.org/o/r.git")
    project.git("push", "origin", "main")
    answer = '{"text": "Done", "usage": {"cost_usd": 0.42}}'
    project.add_agent("one", f"echo by the first >> a.txt; echo '{answer}'", check="true")
    project.add_agent("two", "echo by the second >> a.txt", check="false")
    async with console(dev.bus, (160, 45)) as me:
        await me.until(lambda: me.app.screen.board.overview)
        await me.press("s")
        await me.sees("Also to")
        await me.press("o", "shift+tab", "shift+tab", *"two", *["tab"] * 4)
        await me.paste("Add a line")
        await me.press("enter")
        await me.sees("Sent 2 tasks")
        await me.until(lambda: set(dev.states().values()) == {"completed"})
        await me.press("4", "g")
        await me.sees("Enter compares the attempts")
        await me.press("enter")
        await me.sees_on_one_line("one", "✓ passed", "+1", "$0.42")
        await me.sees_on_one_line("two", "✗ failed")
        await me.sees_on_one_line("by the first", "by the second")
        await me.pilot.resize_terminal(80, 24)
        await me.no_longer_sees("by the second")
        await me.press("j")
        await me.sees("by the second")
        await me.press("I")
        await me.sees("nothing to steer")
        both = code_review.branches(dev.bus)
        assert {b.listed_title for b in both} == {"one: Add a line", "two: Add a line"}
        for queued in queue_of(dev.bus, [b.task_id for b in both], checked=None).branches:
            assert "is another attempt at the same prompt" in queued.warnings[-1]
        await me.press("k", "p")
        await me.sees("Kept:       one", "Discarded:  two")
        await me.press("enter")
        await me.sees_on_one_line("two", "discarded")
        (kept,) = code_review.branches(dev.bus)
        await me.press("P")
        await me.sees("Open or update its pull request?")
        await me.press("enter")
        await me.until(lambda: "/pull-requests/new" in me.app.clipboard)
        assert git(remote, "show", f"{kept.name}:a.txt").endswith("by the first")
        code_review.merge(dev.bus, kept.task_id)
        await me.sees_on_one_line("one", "merged")


async def test_agents_that_do_not_code_are_compared_by_their_answers(world):
    dev = world.init_local("dev")
    for name in ("tea", "coffee"):
        dev.add_agent(name, shell(f"echo I prefer {name}"))
    send_attempts(dev.bus, ["tea", "coffee", "absent"], "Which?", task_id="t")
    dev.drain()
    async with console(dev.bus, (120, 30)) as me:
        await me.sees("2/3")
        await me.press("4", "g", "enter")
        await me.sees_on_one_line("I prefer tea", "I prefer coffee")
        await me.press("p")
        await me.sees("Canceled:   absent")
        await me.press("enter")
        await me.sees_on_one_line("absent", "canceled")
        await me.press("escape")
        await me.sees_on_one_line("2/3", "1 dropped")
