"""One task from send to answer, and whole commands."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from a2a_tui.queries.wait import wait
from a2a_tui.tasks.submit import send
from benchmarks.bus.rivals import Plain
from benchmarks.bus.stage import HANDLER, PROGRAM, Stage, run, seconds


def answer(options):
    """Time one task from send to answer, as the median of 100 on a path remote.

    Ours passes through a second clone and runs a handler. swarmly's cycle posts PROPOSE, CLAIM and
    READY in one process, with its git backend and `A2A_DOORBELL=off`. The two take turns.
    """
    with Stage() as stage:
        ours, floor = _our_cycle(stage), Plain(stage, stage.remote("floor"))
        cycles = [ours, floor.push_seconds]
        cycles += [_swarmly_cycle(stage, options.swarmly)] if options.swarmly else []
        rounds = [[_rested(cycle) for cycle in cycles] for _ in range(options.scaled(100) + 1)][1:]
    own, push, *peer = map(median, zip(*rounds, strict=True))
    yield "send to answer, a path remote, ms", own * 1000
    yield "send to answer, in bare pushes", own / push
    if peer:
        yield "swarmly's cycle, ms", peer[0] * 1000
        yield "send to answer, x faster than swarmly", peer[0] / own
    with Stage(per_connection=0.02) as stage:
        ours = _our_cycle(stage)
        yield "send to answer, a polled remote, ms", median(_rested(ours) for _ in range(9)) * 1000


def commands(options):
    """Time whole commands on a bus of 100 tasks with a path remote, seven times a round.

    The floor is a Python that only imports pygit2 and pydantic, and for `send` a bare push as well.
    """
    with Stage() as stage:
        bus = stage.join(stage.remote("bus", 100), "sender")
        floor, task = Plain(stage, stage.remote("floor", 100)), send(bus, "hello").id
        lines = [
            (sys.executable, "-c", "import pygit2, pydantic"),
            (sys.executable, "-c", "import pygit2; from pydantic import BaseModel"),
            *((PROGRAM, "--bus", bus.root, *v) for v in (["list"], ["show", task], ["send", "hi"])),
        ]
        rounds = [
            [floor.push_seconds(), *(seconds(run, *line) for line in lines)]
            for _ in range(7 * options.rounds)
        ]
    push, imports, with_models, listing, showing, sending = map(median, zip(*rounds, strict=True))
    yield "import pygit2, pydantic, ms", imports * 1000
    yield "the same with pydantic's BaseModel, x the imports", with_models / imports
    yield "list, x the imports", listing / imports
    yield "show, x the imports", showing / imports
    yield "send, x the imports and a push", sending / (imports + push)


def _rested(cycle):
    time.sleep(0.3)  # The upkeep after one task is not to be charged to the rival.
    return cycle()


def _our_cycle(stage):
    url = stage.remote("bus")
    stage.worker(stage.join(url, "worker", HANDLER))
    sender = stage.join(url, "sender")

    def cycle():
        followed = wait(sender, send(sender, "hello", to="counter").id, timeout=60)
        assert followed.detail.task.state == "completed"

    return lambda: seconds(cycle)


def _swarmly_cycle(stage, python):
    run("git", "init", "--quiet", "--bare", remote := stage.root / "swarm.git")
    command = [python, Path(__file__).with_name("swarmly_cycle.py"), stage.root / "swarm", remote]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = stage.enter_context(subprocess.Popen(command, **pipes))

    def cycle():
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return cycle
