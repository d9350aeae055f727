"""Keys that are typed before a review, a list of branches or its dialog is ready reach it."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.local.review_comments import ReviewComments
from tests.coding.project import Project
from tests.tui.driving import console


@pytest.fixture
def project(world):
    project = Project(world.root / "code", world.init_local("dev"))
    project.add_agent(check="test -e good")
    return project


async def test_a_comment_a_merge_and_a_discard_are_each_one_burst(project):
    project.run("echo x > good")
    project.run("echo y > other", "u")
    bus = project.dev.bus
    async with console(bus, (80, 24)) as me:
        await me.sees("Press d to review")
        me.type_ahead("B", "g", "enter", "G", "c", *"Why", "enter")
        await me.sees("▌ line 1: Why")
        assert [comment.path for comment in ReviewComments(bus.clone.state).on(["t"])] == ["good"]
        me.type_ahead("m", "enter")
        await me.sees_on_one_line("echo x > good", "merged")
        me.type_ahead("G", "x", "enter")
        await me.sees("Branches · 1 here")
    assert [(b.task_id, b.state) for b in code_review.branches(bus)] == [("t", "merged")]


async def test_keys_never_agree_to_an_unread_caution_or_turn_from_words_into_commands(project):
    project.run("echo y > other")
    async with console(project.dev.bus, (120, 40)) as me:
        await me.sees("check failed")
        me.type_ahead("m", "enter")
        await me.sees("Merge this branch?", "Its check failed.", "needs your answer first")
        await me.press("escape", "B")
        await me.sees("1 here")
        me.type_ahead("I", *"fix", "enter")
        await me.sees("nothing to steer", "That did not work")
    assert [branch.state for branch in code_review.branches(project.dev.bus)] == ["open"]


async def test_branches_of_two_repositories_say_whose_they_are(project, world):
    project.run("echo x > good")
    Project(world.root / "other", project.dev).add_agent("second")
    project.send("echo y > y", "u", to="second")
    assert project.dev.drain()
    async with console(project.dev.bus, (80, 24)) as me:
        await me.sees("Press d to review")
        await me.press("B")
        await me.sees("code echo x > good", "other echo y > y")
