"""What tasks that cannot start cost everyone else.

It covers tasks that share one scope, that have many, and that await approval. Ten times as many
should make neither `list` nor another task more than twice as slow.
"""

import time
from statistics import median

import psutil

from a2a_tui.admin.agents import add_agent
from a2a_tui.bus.new_request import compose
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.task_list import open_tasks
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.post import post
from a2a_tui.tasks.submit import send
from a2a_tui.tasks.sync import sync
from benchmarks.bus.stage import HANDLER, PROGRAM, Stage, await_repack, run, seconds

KINDS = {
    "with one scope": lambda number: ("paused", {"scope": ["src/shop"]}),
    "with many scopes": lambda number: ("paused", {"scope": [f"src/{number // 2}/*.py"]}),
    "awaiting approval": lambda number: ("guarded", {}),
    "served by nobody": lambda number: ("nobody", {}),
}


def waiting(options):
    for kind in options.kinds or KINDS:
        for few in (options.scaled(20), options.scaled(100)):
            with Stage() as stage:
                small, large = (_timers(stage, kind, count) for count in (few, 10 * few))
                for what in small:
                    pairs = [(large[what](), small[what]()) for _ in range(1 + 2 * options.rounds)]
                    ratio = median(many / some for many, some in pairs)
                    yield f"{what} beside {10 * few:,} {kind}, x beside {few}", ratio


def idle_beside(options):
    count, span = options.scaled(2000), options.scaled(30)
    for kind in options.kinds or KINDS:
        with Stage(per_connection=0.02) as stage:
            bus, _ = _bus_with(stage, kind, count)
            worker = psutil.Process(stage.worker(bus).pid)
            time.sleep(2 * span)
            before = sum(worker.cpu_times()[:4])
            time.sleep(span)
            share = (sum(worker.cpu_times()[:4]) - before) / span
            yield f"idle beside {count:,} {kind}: CPU with git's, %", 100 * share


def _bus_with(stage, kind, count):
    url = stage.remote(f"bus{count}")
    bus, sender = stage.join(url, "worker", HANDLER), stage.join(url, "sender")
    add_agent(bus, "guarded", AgentConfig.of(command=HANDLER))
    add_agent(bus, "paused", AgentConfig.of(command=HANDLER, trust=["sender"], paused=True))
    requests = []
    for number in range(count):
        agent, params = KINDS[kind](number)
        params = {"raw_prompt": f"Wait {number}", **params}
        fields = {"method": "count", "params": params, "recipient_id": agent}
        requests.append(compose(sender.me, fields, {}))
    post(sender, requests)
    sync(bus)
    assert sum(task.problem is not None for task in open_tasks(bus)) == count
    await_repack(bus), await_repack(sender)
    return bus, sender


def _timers(stage, kind, count):
    bus, sender = _bus_with(stage, kind, count)
    stage.worker(bus)

    def other_task():
        followed = wait(sender, send(sender, "hello", to="counter").id, timeout=120)
        assert followed.detail.task.state == "completed"

    def rested(work, *arguments):
        time.sleep(0.5)
        return seconds(work, *arguments)

    other_task()
    return {
        "list": lambda: rested(run, PROGRAM, "--bus", bus.root, "list"),
        "another task": lambda: rested(other_task),
    }
