"""Sending many tasks at once, and what dependencies cost.

The targets are one push and 5x one `send` for 1,000 tasks, no push beyond its answers and its first
claim for a chain, and 1.5x for a task beside 5,000 that wait for others.
"""

import resource
import time
from statistics import median

import psutil

from a2a_tui.admin.agents import add_agent
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.plan import PlannedTask, send_tasks
from a2a_tui.tasks.submit import send
from a2a_tui.tasks.sync import sync
from benchmarks.bus.stage import HANDLER, PROGRAM, Stage, answers, await_repack, run, seconds


def send_many(options):
    count = options.scaled(1000)
    with Stage() as stage:
        (folder := stage.root / "files").mkdir()
        for number in range(count):
            (folder / f"{number}.csv").write_text(f"id,total\n{number},{number * 7}\n")
        kinds = {
            "one": ["Count", "--to", "counter"],
            "--each": ["Count", "--to", "counter", "--each", *sorted(folder.iterdir())],
            "a flat plan": ["--plan", _plan(stage.root / "flat.toml", count, is_chain=False)],
            "a chain": ["--plan", _plan(stage.root / "chain.toml", count, is_chain=True)],
        }
        rounds = [
            {kind: first_send(stage, f"bus{at}-{n}", kinds[kind]) for n, kind in enumerate(kinds)}
            for at in range(options.rounds)
        ]
    yield "one send, ms", 1000 * median(each["one"][0] for each in rounds)
    for kind in list(kinds)[1:]:
        about = f"{count:,} tasks by {kind}"
        yield f"{about}: pushes", max(each[kind][2] for each in rounds)
        yield f"{about}: x one send", median(each[kind][0] / each["one"][0] for each in rounds)
        yield f"{about}: the same in CPU", median(each[kind][1] / each["one"][1] for each in rounds)


def chain(options):
    """Any task takes a push for its answer, and the first of a run one more for its claim."""
    count = options.scaled(50)
    with Stage() as stage:
        url = stage.remote("bus")
        worker, sender = stage.join(url, "worker", HANDLER), stage.join(url, "sender")
        plan = _plan(stage.root / "chain.toml", count, is_chain=True)
        run(PROGRAM, "--bus", sender.root, "send", "--plan", plan)
        pushes = _count_pushes(stage, "bus")
        run(PROGRAM, "--bus", worker.root, "work", "--drain")
        assert answers(stage.root / "bus.git") == count
        yield (
            f"a chain of {count}: pushes beyond its first claim and its answers",
            (pushes() - 1 - count),
        )


def blocked(options):
    count, tasks = options.scaled(5000), 5 * options.rounds
    with Stage() as stage:
        none, many = (_ready_task(stage, waiting) for waiting in (0, count))
        pairs = [(many(), none()) for _ in range(tasks)]
    about = f"a ready task beside {count:,} that wait for others"
    yield f"{about}, x beside none", median(a[0] / b[0] for a, b in pairs)
    yield f"{about}, the same in CPU", sum(a[1] for a, _ in pairs) / sum(b[1] for _, b in pairs)


def _plan(path, count, is_chain):
    tables = (
        f'[[task]]\nname = "t{n}"\ntext = "Count {n}"\nto = "counter"\n'
        + f'after = ["t{n - 1}"]\n' * (is_chain and n > 0)
        for n in range(count)
    )
    path.write_text("\n".join(tables))
    return path


def _count_pushes(stage, name):
    (log := stage.root / f"{name}.pushes").touch()
    (hook := stage.root / f"{name}.git" / "hooks" / "post-receive").parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\necho >> '{log}'\n")
    hook.chmod(0o755)
    return lambda: len(log.read_text())


def first_send(stage, name, flags):
    """The seconds, CPU seconds and pushes of one whole command, on a bus of its own."""
    bus = stage.join(stage.remote(name, 100), "sender", HANDLER)
    run(PROGRAM, "--bus", bus.root, "send", "Warm up", "--to", "counter", "--batch", "warm")
    pushes, before = _count_pushes(stage, name), _own_cpu()
    wall = seconds(run, PROGRAM, "--bus", bus.root, "send", *flags)
    cpu = _own_cpu() - before
    await_repack(bus)
    return wall, cpu, pushes()


def _own_cpu():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _ready_task(stage, waiting):
    """A function that runs one task, and gives its seconds and both sides' CPU seconds."""
    url = stage.remote(f"bus{waiting}")
    bus, sender = stage.join(url, "worker", HANDLER), stage.join(url, "sender")
    add_agent(bus, "paused", AgentConfig.of(command=HANDLER, trust=["sender"], paused=True))
    if waiting:
        rest = (
            PlannedTask(name=f"t{n}", text="Wait", to="counter", after=[f"t{n // 2}"])
            for n in range(1, waiting)
        )
        send_tasks(sender, [PlannedTask(name="t0", text="Stay", to="paused"), *rest], lambda _: {})
    sync(bus), await_repack(bus), await_repack(sender)
    worker = psutil.Process(stage.worker(bus).pid)

    def cycle():
        followed = wait(sender, send(sender, "hello", to="counter").id, timeout=120)
        assert followed.detail.task.state == "completed"

    def measured():
        before = _own_cpu() + sum(worker.cpu_times()[:4])
        wall = seconds(cycle)
        time.sleep(0.3)  # The worker's upkeep after a task is part of its cost.
        return wall, _own_cpu() + sum(worker.cpu_times()[:4]) - before

    measured(), measured()
    return measured
