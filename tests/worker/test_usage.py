"""What runs report of their tokens and cost, how it adds up, and the budget that it counts for."""

import json
import time
from dataclasses import asdict

import pytest

from a2a_tui.bus.bus import Bus
from a2a_tui.local.json_state import write_state
from a2a_tui.local.spending import Day
from a2a_tui.protocol.usage import Usage, total
from a2a_tui.queries.live_progress import progress_here
from a2a_tui.tasks.cancel import cancel
from tests.coding.project import GIT, OBEYS, Project
from tests.support.world import eventually, shell

FIGURES = {"input_tokens": 1000, "output_tokens": 50, "cost_usd": 0.25}


def prints(**result):
    return f"echo '{json.dumps(result)}'"


def reports(**progress):
    return f"{prints(**progress)} > $A2A_PROGRESS_FILE"


def times(count):
    return {name: value * count for name, value in FIGURES.items()}


@pytest.mark.parametrize("wrong", [-1, float("nan"), float("inf"), 10**400, "12", True, [1], None])
def test_a_figure_that_cannot_be_true_is_left_out(wrong):
    assert Usage.read(dict.fromkeys(FIGURES, wrong)) is None
    assert Usage.read({"input_tokens": 7.0, "output_tokens": 0.5, "cost_usd": wrong}) == Usage(7)
    assert Usage.read(wrong) is None


def test_a_sum_says_when_it_lacks_a_part():
    priced, unpriced = Usage(1200, 30, 0.1), Usage(11_000, 1)
    assert total([priced] * 3).words == "$0.30, 3,600 tokens in, 90 out"
    assert total([priced, unpriced]).words == "at least $0.10, 12,200 tokens in, 31 out"
    assert [total(parts).brief for parts in ([None, priced], [priced, None])] == ["≥$0.10"] * 2
    assert (unpriced.brief, Usage(cost_usd=0.0042).brief) == ("11k tok", "$0.0042")
    assert total([None, None]) is None


def test_usage_adds_up_by_task_batch_and_agent(ann):
    ann.add_agent("coder", OBEYS)
    scripts = {
        "plain": prints(text="done", usage=FIGURES),
        "failing": prints(error={"code": 1, "message": "no"}, usage=FIGURES) + "; exit 1",
        "asking": prints(status="input-required", question="Which?", usage=FIGURES),
    }
    for name, script in scripts.items():
        ann.send(script, "coder", task_id=name, batch="b")
    ann.drain()
    ann.cli("answer", "asking", prints(text="that", usage=FIGURES))
    ann.send(prints(usage="see --help"), "coder", task_id="silent")
    ann.drain()

    assert ann.show("failing").response["error"]["data"] == {"usage": FIGURES}
    assert ann.show("silent").response["result"] == {"usage": "see --help"}
    assert ann.cli("wait", "plain").stdout == "done\n"
    rows = {row["id"]: (row["usage"], row["total_usage"]) for row in ann.json("list")}
    assert (rows["failing"], rows["asking"]) == ((FIGURES, FIGURES), (FIGURES, times(2)))
    assert rows["silent"] == (None, None)
    assert "usage:       $0.50, 2,000 tokens in, 100 out\n" in ann.cli("show", "asking").stdout
    assert "has used $1.00, 4,000 tokens in" in ann.cli("list", "--batch", "b").stderr
    coder = next(agent for agent in ann.json("agent", "list") if agent["agent_id"] == "coder")
    assert coder["usage"] == times(4) | {"partial": True}


def test_a_run_counts_however_it_ends(ann):
    ann.add_agent("coder", OBEYS)
    first, second = ann.world.root / "first", ann.world.root / "second"
    rests = prints(status="retry-later", seconds=600, usage=FIGURES)
    ann.send(
        f"[ -e {first} ] || {{ touch {first}; {rests}; exit; }}\n"
        f"[ -e {second} ] && step=third || step=second; touch {second}\n"
        f"{reports(usage=FIGURES)}; echo $step >&2; sleep 600",
        "coder",
        task_id="t",
    )
    ann.drain()
    ann.bus.rests.wake("coder")

    def doing():
        return getattr(progress_here(ann.bus).get("t"), "action", None)

    worker = ann.start("work")
    eventually(lambda: doing() == "second")
    worker.kill()
    worker.wait()
    worker = ann.start("work", "--drain")
    eventually(lambda: doing() == "third")
    assert progress_here(ann.bus)["t"].usage.cost_usd == 0.75
    cancel(ann.bus, "t")
    worker.wait(60)
    task = ann.show("t").task
    assert (task.state, task.usage) == ("canceled", Usage(3000, 150, 0.75, partial=True))
    assert ann.bus.spending.today("coder").cost_usd == 0.75
    assert ann.bus.spending.on_task("t") is None


def test_a_steered_task_counts_both_its_runs(ann):
    ann.add_agent("coder", shell(f"{reports(usage=FIGURES)}; [ $A2A_TASK_ID != t ] || sleep 600"))
    ann.send("first", "coder", task_id="t")
    worker = ann.start("work", "--drain")
    eventually(lambda: getattr(progress_here(ann.bus).get("t"), "usage", None))
    ann.cli("steer", "t", "instead")
    assert worker.wait(60) == 0
    row = next(row for row in ann.json("list") if row["id"] == "t")
    assert (
        ann.json("show", "t")["total_usage"] == row["total_usage"] == times(2) | {"partial": True}
    )


def test_an_agent_rests_at_its_daily_budget(ann):
    def add(budget):
        return ann.cli("agent", "add", "coder", "--command", OBEYS, "--daily-budget", budget).stderr

    add("$0.50")
    yesterday = Day("2020-01-01", Usage(cost_usd=99))
    ann.bus.spending.add("coder", "old", Usage(), None)
    (note,) = (ann.bus.clone.state / "spending").glob("agent-*")
    write_state(note, asdict(yesterday))
    ann.send("echo free", "coder")
    tasks = [ann.send(prints(usage=FIGURES), "coder") for _ in range(4)]
    said = ann.cli("work", "--drain").stderr
    assert "so its daily budget does not count it" in said
    assert "it has spent $0.50 today, and its daily budget is $0.50" in said
    assert [ann.state(task) for task in tasks] == ["completed"] * 2 + ["submitted"] * 2
    rest = Bus(ann.bus.repository).rests.of("coder")
    assert time.localtime(rest.until + 30)[3:5] == (0, 0)
    assert "$0.50 of $0.50; 1 run reported no cost" in ann.cli("agent", "list").stdout

    assert "It is resting until" in add("0.5")
    ann.cli("agent", "resume", "coder")
    ann.drain()
    assert [ann.state(task) for task in tasks[2:]] == ["completed", "submitted"]
    assert "It is resting" not in add("5")
    ann.drain()
    assert ann.state(tasks[3]) == "completed"
    refused = ann.cli("agent", "add", "x", "--person", "--daily-budget", "nan", status=2)
    assert "not an amount of dollars" in refused.stderr
    analyst = ann.cli("agent", "add", "x", "--builtin", "data_analyst", "--daily-budget", "1")
    assert "never reports a cost" in analyst.stderr


@pytest.mark.parametrize("shared", [False, True], ids=["worktree", "shared"])
def test_another_process_sees_what_a_task_does_now(world, shared):
    dev, gate = world.init_local("dev"), world.root / "gate"
    project = Project(world.root / "code", dev)
    project.write("mine.txt", "the user's own")
    project.add_agent(setup="touch made-by-set-up", shared_checkout=shared)
    project.send(
        f"echo x >> a.txt; {GIT} commit -qm a a.txt; rm b.txt; mkdir d; echo x > d/new.txt\n"
        f"{reports(usage=FIGURES)}; printf '1%%\\r\\033[32mcompiling\\033[0m\\n\\n' >&2\n"
        f"until [ -e {gate} ]; do sleep 0.1; done",
        "t",
    )
    worker = dev.start("work", "--once")
    eventually(lambda: getattr(progress_here(dev.bus).get("t"), "action", "") == "compiling")
    tip = dev.bus.tip().commit
    coder = next(agent for agent in dev.json("agent", "list") if agent["agent_id"] == "coder")
    (running,) = coder["running"]
    assert (running["changed_files"], running["usage"]) == (
        ["a.txt", "b.txt", "d/new.txt"],
        FIGURES,
    )
    if not shared:
        assert dev.cli("agent", "list").stdout.split()[-3:] == ["3", "$0.25", "compiling"]
        assert "changed:     3 files: a.txt, b.txt, d/new.txt\n" in dev.cli("show", "t").stdout
    assert dev.bus.tip().commit == tip
    gate.touch()
    assert worker.wait(60) == 0
    assert (progress_here(dev.bus), project.outcome("t")["usage"]) == ({}, FIGURES)
