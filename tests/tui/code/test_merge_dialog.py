import pytest

from a2a_tui.admin import code_review
from tests.coding.project import Project
from tests.support.world import shell
from tests.tui.driving import console


@pytest.fixture
def project(world):
    return Project(world.root / "code", world.init_local("dev"))


async def test_marked_branches_are_checked_out_of_sight_and_the_skipped_sent_back(
    project, tmp_path
):
    go = tmp_path / "go"
    check = f"echo looking; until [ -e {go} ]; do sleep 0.05; done; ! ls one two"
    project.add_agent(script="touch $A2A_TASK_ID", merge_check=shell(check))
    project.run("First", "one")
    project.run("Second", "two")
    async with console(project.dev.bus, (80, 24)) as me:
        await me.sees("Second")
        await me.press("B")
        await me.sees("2 here")
        await me.press("g", "space", "space", "m")
        await me.sees("Merge these 2 branches?", "Each must first pass", "[ ] Squash")
        await me.press("s")
        await me.sees("[x] Squash")
        await me.press("enter")
        await me.sees("Merging 1 of 2", "checking a2a/one as merged", "looking")
        await me.press("escape")
        await me.sees("The queue goes on")
        go.touch()
        await me.sees("Merged 1 of 2, skipped 1", "✗ merge")
        me.app.clear_notifications()
        await me.press("m")
        await me.sees("✓ First", "✗ Second", "It is skipped", "the check of a2a/two")
        assert project.git("log", "--format=%s").splitlines() == ["First", "Begin"]
        await me.press("F")
        await me.sees("Sent back, with")
        await me.until(lambda: code_review.branch(project.dev.bus, "two").continued_by)
        await me.press("escape")
        await me.sees("3 here")
        await me.no_longer_sees("■")


async def test_the_board_merges_a_task_and_marked_ones_but_not_competing_attempts(project):
    for name in ("coder", "other"):
        project.add_agent(name, script="touch $A2A_TASK_ID", check="true")
    project.dev.cli("send", "Contested", "--to", "coder", "--also", "other")
    project.run("First", "one")
    project.run("Second", "two")
    async with console(project.dev.bus, (120, 40)) as me:
        await me.sees("Second")
        me.app.main.board.reveal("two")
        await me.until(lambda: getattr(me.app.main.board.selected, "id", "") == "two")
        await me.press("m")
        await me.sees("a2a/two goes into main")
        await me.press("enter")
        await me.sees("a2a/two is merged into main, and passed")
        await me.press("4", "asterisk", "m")
        await me.sees("a2a/one goes into main", "left out", "another attempt at the same prompt")
        await me.press("enter")
        await me.until(lambda: not me.app.main.board.marks.ids)
    assert project.changes("main") == ["one", "two"]
