import asyncio
import json

import pytest

from a2a_tui.admin.init_and_join import join_bus
from a2a_tui.escalations.decide import list_escalations, resolve
from tests.support.world import git, request, response
from tests.tui.driving import console, push_files, request_file


@pytest.fixture
def conflict(plain_clone):
    running, resent = request_file("plan", "add risks"), request_file("plan", "add costs")
    push_files(plain_clone, {"processing/plan.json": running, "inbox/plan.json": resent})


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_a_conflict_is_compared_previewed_and_decided(team, origin, conflict, size):
    async with console(team, size) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees("Two versions · task plan (1 of 1)", "plain · ", "≠")
        await me.sees_on_one_line("risks", "costs")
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
        await me.sees("Needs you", "Invalid request", "Nothing to build on")
        await me.press("right")
        await me.press("1", *"no", "enter")
        await me.sees("Decide?")
        await me.press("y")
        await me.sees("(1 of 1)")
        await me.press("escape")
        await me.sees("1 needs you (c)")


@pytest.mark.parametrize("keys", [["R"], ["c", "R"]])
async def test_one_key_requeues_a_stale_claim(world, ann, keys):
    claim = {"agent": "echo", "machine": "lab", "nonce": "1", "lease_seconds": 0.2}
    files = {"processing/t.json": request("t", recipient_id="echo")}
    ann.add_agent()
    push_files(world.plain_clone().root, files | {"processing/t.claim": json.dumps(claim)})
    async with console(ann.bus) as me:
        await me.sees("1 needs you (c)")
        await me.press(*keys)
        await me.until(lambda: "Processed t" in world.subjects())
    assert "Decide STALE_CLAIM on t: requeue" in world.subjects()


async def test_a_task_with_no_agent_is_assigned(world, ann):
    ann.add_agent()
    task_id = ann.send(to=None)
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("1 needs you (c)")
        await me.press("R")
        await me.sees("Only a task whose worker has stopped")
        await me.press("c")
        await me.sees("No agent for it", "2 Assign it to echo")
        await me.press("2", *"fits", "enter")
        await me.sees("Decide?")
        await me.press("enter")
        await me.until(lambda: f"Processed {task_id}" in world.subjects())


async def test_two_answers_are_compared_and_both_are_kept(world, ann):
    ann.add_agent(command="echo ours")
    task_id, plain = ann.send(), world.plain_clone()
    ann.drain()
    plain.git("pull")
    plain.write(f"outbox/res_{task_id}.json", response(task_id, "theirs"))
    plain.push()
    async with console(ann.bus) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees("Two answers", "ours", "theirs")
        await me.press("1", *"first", "enter")
        await me.sees("Decide?", "gets echo's answer", "kept in the history: plain's answer")
        assert ".a2a" not in me.screen()
        await me.press("enter")
        await me.sees("Decided")
    assert ann.escalations() == []
    kept = ann.git("grep", "-h", '"text"', "origin/main")
    assert "ours" in kept
    assert "theirs" in kept


async def test_an_overwrite_is_previewed_by_its_words_and_found_in_the_audit(world, ann):
    ann.add_agent(command="echo 100 euros")
    task_id, plain = ann.send(), world.plain_clone()
    ann.drain()
    plain.git("pull")
    path = f"outbox/res_{task_id}.json"
    plain.write(path, world.read(path).replace("100 euros", "80 euros"))
    plain.push()
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees_on_one_line("80 euros", "100 euros")
        await me.press("1", "enter")
        await me.sees("Give a reason first")
        await me.press(*"agreed", "enter")
        await me.sees("gets echo's answer “100 euros”", "history: echo's answer “80 euros”")
        assert "Give a reason first" not in me.screen()
        await me.press("enter")
        await me.sees("Decided: Two answers", "History")
        await me.press("V", "d")
        await me.sees("replaced, by ann", "Signed   verified, ann", "Reason   agreed")
        assert ".a2a" not in me.screen()
        await me.press("d")
        await me.sees("Acknowledged by ann")


async def test_the_next_case_follows_a_decision_and_no_toast_covers_it(team, plain_clone):
    push_files(plain_clone, {f"inbox/{name}.json": "{ nope" for name in "abc"})
    async with console(team, (80, 24)) as me:
        await me.sees("3 need you (c)")
        await me.press("R")
        await me.sees("Only a task whose worker")
        await me.press("c")
        await me.sees("task c (3 of 3)")
        await me.press("left")
        await me.sees("task b (2 of 3)")
        assert "Only a task whose worker" not in me.screen()
        await me.press("1", *"no", "enter")
        await me.sees("Decide?")
        await me.press("enter")
        await me.sees("task c (2 of 2)", "Decided: Invalid request · task b")
        await me.press("1", *"why")
        await me.sees("Reason  why")
        assert "Decided" not in me.screen()
