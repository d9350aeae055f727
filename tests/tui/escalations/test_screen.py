import asyncio

import pytest

from a2a_tui.operations.escalations import list_escalations, resolve
from a2a_tui.operations.setup import join_bus
from tests.tui.driving import console, git, push_files, request_file


@pytest.fixture
def conflict(plain_clone):
    running, resent = request_file("plan", "add risks"), request_file("plan", "add costs")
    push_files(plain_clone, {"processing/plan.json": running, "inbox/plan.json": resent})


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_a_conflict_is_compared_previewed_and_decided(team, origin, conflict, size):
    async with console(team, size) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees("CONFLICT_EXISTS plan (1 of 1)", "editor", "≠")
        assert any("risks" in line and "costs" in line for line in me.screen().splitlines())
        await me.press("1", "enter")
        await me.sees("Give a reason")
        await me.press(*"sent 2x", "enter")
        await me.sees("Decide?", "Reason: sent 2x")
        await me.press("escape")
        assert len(list_escalations(team)) == 1
        await me.press("enter")
        await me.sees("Decide?")
        await me.press("enter")
        await me.sees("Decided", "History")
        await me.no_longer_sees("needs you (c)")
    assert "add costs" in git(origin, "grep", "-h", "add costs", "main", "--", ".a2a/decisions")
    assert "sent 2x" in git(origin, "grep", "-h", "sent 2x", "main", "--", ".a2a/decisions")


async def test_when_someone_else_decides_first_nothing_is_done(team, origin, conflict, tmp_path):
    other = join_bus(str(origin), tmp_path / "other", name="other")
    async with console(team) as me:
        await me.sees("1 needs you (c)")
        await me.press("c", "2", *"mine", "enter")
        await me.sees("Decide?")
        [case] = list_escalations(other)
        await asyncio.to_thread(resolve, other, case.id, case.actions[0].name, "theirs")
        tip = git(origin, "rev-parse", "main")
        await me.press("enter")
        await me.sees("Not decided", "settled elsewhere")
    assert git(origin, "rev-parse", "main") == tip


async def test_other_kinds_use_the_same_screen(team, plain_clone):
    orphan = request_file("orphan", "go on", parent_id="gone", recipient_id="data_analyst")
    push_files(plain_clone, {"inbox/broken.json": "{\n nope", "inbox/orphan.json": orphan})
    async with console(team) as me:
        await me.sees("2 need you (c)")
        await me.press("c")
        await me.sees(" of 2)")
        first = me.screen()
        await me.press("right")
        assert all(kind in first + me.screen() for kind in ("INVALID_REQUEST", "MISSING_CONTEXT"))
        await me.press("1", *"no", "enter")
        await me.sees("Decide?")
        await me.press("y")
        await me.sees("(1 of 1)")
        await me.press("escape")
        await me.sees("1 needs you (c)")
