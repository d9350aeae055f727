"""Drain a queue: on a new bus, and beside a long history."""

from statistics import median

from a2a_tui.tasks.sync import sync
from benchmarks.bus.rivals import Plain
from benchmarks.bus.stage import (
    HANDLER,
    PROGRAM,
    Stage,
    answers,
    await_repack,
    enqueue,
    run,
    seconds,
)


class Lane:
    """One bus with its sender, and one way to drain it."""

    def __init__(self, stage, name, finished=0, jobs=None):
        url, self._stage, self._jobs = stage.remote(name, finished), stage, jobs
        self._remote, self.sender = stage.root / f"{name}.git", stage.join(url, "sender")
        self.clone = stage.join(url, "worker", HANDLER) if jobs else Plain(stage, url)
        self.pushes = 0

    def seconds_per_task(self, count):
        sync(self.sender)
        enqueue(self.sender, count)
        await_repack(self.sender)
        before, pushes = answers(self._remote), self._stage.connections("push")
        took = seconds(self._drain)
        assert answers(self._remote) == before + count
        self.pushes = self._stage.connections("push") - pushes
        return took / count

    def _drain(self):
        if self._jobs:
            run(PROGRAM, "--bus", self.clone.root, "work", "--drain", "--jobs", self._jobs)
        else:
            self.clone.drain()


def drain(options):
    """Drain 200 tasks of `wc -c` with plain git, with one slot and with eight.

    Each drain of ours is a whole process, start-up included. The remote is behind a relay that adds
    20 ms to each connection, to which the targets apply, and then a path. Figures are medians of
    the rounds.
    """
    count = options.scaled(200)
    for delay, where in ((0.02, "20 ms a connection"), (0, "a path remote")):
        rounds = []
        for _ in range(options.rounds):
            with Stage(per_connection=delay) as stage:
                floor = Plain(stage, stage.remote("floor"))
                push = median(floor.push_seconds() for _ in range(15))
                lanes = [Lane(stage, f"jobs-{jobs}", jobs=jobs) for jobs in (None, 1, 8)]
                costs = [lane.seconds_per_task(count) for lane in lanes]
                rounds.append((push, *costs, lanes[1].pushes / count))
        push, plain, one, eight, pushes = map(median, zip(*rounds, strict=True))
        yield f"{where}: a bare push, ms", push * 1000
        yield f"{where}: plain git, tasks/s", 1 / plain
        yield f"{where}: one slot, x plain git", plain / one
        yield f"{where}: eight slots, x plain git", plain / eight
        yield f"{where}: one slot, a task in bare pushes", one / push
        if delay:
            yield f"{where}: one slot, pushes per task", pushes


def flat(options):
    """Drain 40 tasks a round beside 10,000 uncompacted ones. The target is 3x plain git.

    Every commit there rewrites two directories of about 700 kB, which git must hash, pack and
    check. The bus is written in 10 commits, where a real one has several for each task.
    """
    with Stage(per_connection=0.02) as stage:
        size = options.scaled(10_000)
        lanes = [Lane(stage, f"jobs-{jobs}", size, jobs) for jobs in (None, 1, 8)]
        plain, one, eight = _in_turns(lanes, options.scaled(40), options.rounds)
    yield "flat at 10,000: plain git, ms a task", plain * 1000
    yield "flat at 10,000: one slot, x plain git", plain / one
    yield "flat at 10,000: eight slots, x plain git", plain / eight


def compacted(options):
    """Drain 60 tasks a round, and run `show`, beside 100,000 compacted tasks and beside 100.

    The targets are 1.5x for a task, and no slower for `show`. The buses are written in 10 commits.
    """
    with Stage(per_connection=0.02) as stage:
        small, large = (Lane(stage, f"bus-{n}", n, 1) for n in (100, options.scaled(100_000)))
        bus = (PROGRAM, "--bus", large.clone.root)
        yield "compacting 100,000, s", seconds(run, *bus, "compact", "--keep", 100)
        await_repack(large.clone)
        few, many = _in_turns([small, large], options.scaled(60), options.rounds)
        yield "compacted 100,000: a task, x that with 100", many / few
        showing = [
            (PROGRAM, "--bus", lane.clone.root, "show", _first_answered(lane, commit))
            for lane, commit in ((small, "HEAD"), (large, "HEAD"), (large, ":/Batch 10"))
        ]
        rounds = [[seconds(run, *command) for command in showing] for _ in range(11)]
        few, kept, gone = map(median, zip(*rounds, strict=True))
        yield "compacted 100,000: show, x that with 100", kept / few
        yield "compacted 100,000: show of a compacted task, x that with 100", gone / few


def _in_turns(lanes, count, rounds):
    for lane in lanes:
        lane.seconds_per_task(2)  # A clone indexes its history once.
    costs = [[lane.seconds_per_task(count) for lane in lanes] for _ in range(rounds)]
    return map(median, zip(*costs, strict=True))


def _first_answered(lane, revision):
    names = run("git", "ls-tree", "--name-only", revision, "archive/", cwd=lane.clone.root)
    return names.split()[1].decode().removeprefix("archive/").removesuffix(".json")
