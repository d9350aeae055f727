"""Whether anyone is there: stalled tasks, and who runs each agent."""

import re
import time

import pytest

from a2a_tui.protocol.jsonfile import seconds
from a2a_tui.queries.presence import stalled_tasks
from a2a_tui.tasks import answer_as_person
from a2a_tui.tasks.claim import take
from tests.support.clock import DAY, HOUR, MINUTE, clock
from tests.support.world import response
from tests.tui.driving import console

__all__ = ["clock"]


@pytest.fixture
def pair(world, clock):
    """Ann sends to echo, which Bob runs."""
    ann, bob = world.init("ann"), world.join("bob")
    bob.add_agent()
    ann.sync()
    return ann, bob


def stalled(participant):
    participant.sync()
    return set(stalled_tasks(participant.bus))


def test_an_agent_with_no_history_gets_an_hour_and_every_view_says_so(world, pair, clock):
    ann, _ = pair
    task = ann.send()
    later = ann.send(after=[task])
    clock.ahead += 50 * MINUTE
    assert not stalled(ann)
    clock.ahead += 20 * MINUTE
    assert not stalled_tasks(ann.bus), "Bob may have taken it since the last fetch"
    commits = world.subjects()
    assert stalled(ann) == {task}

    rows = {row["id"]: row for row in clock.json(ann, "list")}
    for row in (rows[task], clock.json(ann, "show", task)):
        assert (row["state"], row["stalled"]) == ("submitted", True)
    assert not rows[later]["stalled"]
    assert f"{task[:8]}  stalled" in clock.cli(ann, "list", "--state", "submitted").out
    said = clock.cli(ann, "wait", task, "--timeout", "0.01", status=1).err
    assert said.count("Stalled. It has waited for echo since") == 1
    assert world.subjects() == commits


@pytest.mark.parametrize(("usual", "patience"), [(0, 15 * MINUTE), (2 * HOUR, 10 * HOUR)])
def test_patience_follows_the_usual_wait_and_has_a_floor(pair, clock, usual, patience):
    ann, bob = pair
    for _ in range(3):
        ann.send()
    clock.ahead += usual
    bob.drain()
    task = ann.send()
    clock.ahead += patience - 4 * MINUTE
    assert not stalled(ann)
    clock.ahead += 10 * MINUTE
    assert stalled(ann) == {task}


def test_a_queue_that_moves_is_not_stalled_but_a_task_that_it_passes_over_is(pair, clock):
    ann, bob = pair
    first, second = ann.send(), ann.send()
    clock.ahead += DAY
    assert stalled(ann) == {first, second}
    take(bob.bus, first, "echo", lease=600)
    assert not stalled(ann)
    clock.ahead += 2 * HOUR
    assert stalled(ann) == {second}, "the claim was never renewed"

    bob.add_agent("other", command=None, person=True)
    ann.sync()
    skipped, served = ann.send(to="other"), ann.send(to="other")
    clock.ahead += 2 * HOUR
    bob.sync()
    answer_as_person.respond(bob.bus, served, "done")
    assert stalled(ann) == {second, skipped}


def test_an_answer_that_its_owner_did_not_sign_shows_no_life(world, pair, clock):
    ann, _ = pair
    first, second = ann.send(), ann.send()
    clock.ahead += 2 * HOUR
    plain = world.plain_clone()
    plain.write(f"outbox/res_{first}.json", response(first).replace("plain", "echo"))
    plain.move(first, "inbox", "archive")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time())} +0000")
        plain.push()
    assert stalled(ann) == {second}


@pytest.mark.parametrize("wrong_by", [-30 * DAY, 400 * DAY])
def test_a_senders_wrong_clock_neither_stalls_a_task_nor_hides_a_stall(pair, clock, wrong_by):
    ann, bob = pair
    clock.ahead += wrong_by
    task = ann.send()
    clock.ahead -= wrong_by
    assert not stalled(bob)
    clock.ahead += 2 * HOUR
    assert stalled(bob) == {task}


def test_agent_list_says_who_runs_an_agent_and_what_waits(world, pair, clock):
    ann, bob = pair
    registered = time.time()
    first = ann.send()
    ann.send(after=[first])
    clock.ahead += 3 * HOUR
    forger = world.plain_clone()
    forger.write("notes.txt", "still here")
    forger.git("add", "-A")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time())} +0000")
        forger.git("-c", "user.name=bob", "commit", "-m", "Pass for Bob")
    forger.git("push")
    ann.sync()

    def echo():
        return next(row for row in clock.json(ann, "agent", "list") if row["agent_id"] == "echo")

    row = echo()
    assert (row["owners"], row["waiting"], row["stalled"]) == (["bob"], 2, 1)
    for key in ("last_seen", "waiting_since"):
        assert seconds(row[key]) == pytest.approx(registered, abs=10 * MINUTE)
    table = clock.cli(ann, "agent", "list").out
    assert re.search(r"echo +elsewhere +bob +3h ago +2 for 3h, 1 stalled", table)

    clock.ahead += 400 * DAY
    bob.send(to="product_manager")
    clock.ahead -= 400 * DAY
    ann.sync()
    echo()
    clock.ahead += DAY
    assert seconds(echo()["last_seen"]) == pytest.approx(time.time() - DAY, abs=10 * MINUTE)


async def test_the_console_shows_a_stall_that_comes_with_no_change(pair, clock, monkeypatch):
    ann, _ = pair
    monkeypatch.setattr("a2a_tui.tui.board.screen._STALL_SECONDS", 0.3)
    ann.send("count the sheep")
    async with console(ann.bus, (80, 24), read_only=True) as me:
        await me.sees("waiting for an agent")
        clock.ahead += 3 * HOUR
        ann.sync()
        await me.sees_on_one_line("count the sheep", "stalled")
        await me.press("a", "G")
        await me.sees("! stalled", "bob, last seen 3h ago", "1 waiting for 3h, stalled")
