"""Many clones on one branch: with a sender among them, and under a push rate."""

import time
from collections import Counter
from statistics import median, quantiles

import psutil

from a2a_tui.tasks.bus_policy import set_push_rate
from a2a_tui.tasks.submit import send
from benchmarks.bus.rivals import Plain
from benchmarks.bus.stage import Stage, enqueue, run, seconds

_RATE = 12
_MOST_WITH_SENDER = 10
_A_ROUND_AND_A_HALF = 50
"""In tasks for each worker. Less than a round of turns would show some as doing nothing."""


def crowd(options):
    """Count the answers of clones with one slot each, a full queue and `sleep 1` as the handler.

    The queue is sent as one batch. The relay adds 50 ms to each round trip. Each size runs once,
    and is measured when every worker is at work, or else after 60 s and 10 s for each clone. Among
    ten or fewer, a sender then sends with pauses of 1.5 s, and then as a script's loop would, with
    pauses of 0.5 s. Its wait is counted in bare pushes.

    Every clone reads every request and commit, and here they all share one machine.
    """
    first = None
    for clones in options.clones:
        with Stage(per_round_trip=0.05) as stage:
            floor = Plain(stage, stage.remote("floor"))
            push = median(floor.push_seconds() for _ in range(7))
            # A round of turns takes longer with more clones.
            span = options.scaled(60 + 4 * clones)
            sender, names = _start(stage, clones, 10 * (100 + span) + 75 * clones)
            yield (
                f"{clones} clone(s): seconds until all are at work",
                seconds(_settle, stage, names),
            )
            psutil.cpu_percent()
            shares, pushes, span = _measure(stage, names, span, _A_ROUND_AND_A_HALF * clones)
            busy = psutil.cpu_percent()
            has_sender = 1 < clones <= _MOST_WITH_SENDER
            waits = _waits(sender, 1.5, options.scaled(60)) if has_sender else []
            before = _answerers(stage).total()
            in_loop = _waits(sender, 0.5, options.scaled(60)) if has_sender else []
            beside_loop = (_answerers(stage).total() - before) / options.scaled(60)
            _check_queue_was_full(stage)
        rate = sum(shares) / span
        yield f"{clones} clone(s): tasks/s", rate
        yield f"{clones} clone(s): tasks for each push, lost ones included", sum(shares) / pushes
        yield f"{clones} clone(s): the machine's cores are busy, %", busy
        if first is None:
            first = clones, rate
            yield "50 ms a round trip: a bare push, ms", push * 1000
        else:
            others = "one clone" if first[0] == 1 else f"{first[0]} clones"
            yield f"{clones} clones: x {others}", rate / first[1]
        if clones > 1:
            yield f"{clones} clones: the least busy, x the mean", min(shares) * clones / sum(shares)
        if waits:
            yield f"{clones} clones: a sender's median wait, in pushes", median(waits) / push
            for whose, times in ("a sender's", waits), ("a loop's", in_loop):
                p95 = quantiles(times, n=20, method="inclusive")[-1]
                yield f"{clones} clones: {whose} p95 wait, in pushes", p95 / push
            yield f"{clones} clones: tasks/s beside that loop", beside_loop


def budget(options):
    """Three clones with a full queue, under a push rate.

    Each has two slots and runs `sleep 1`. After 30 s to settle, two minutes are counted, once.
    """
    with Stage(per_round_trip=0.05) as stage:
        settling, span = 30, options.scaled(120)
        _, names = _start(stage, 3, 5 * (settling + span), rate=_RATE, jobs=2)
        time.sleep(settling)
        shares, pushes, span = _measure(stage, names, span)
        _check_queue_was_full(stage)
    yield f"a rate of {_RATE}: pushes a minute, lost ones included", pushes * 60 / span
    yield f"a rate of {_RATE}: tasks for each push", sum(shares) / pushes
    yield f"a rate of {_RATE}: tasks/s, of 6 that the slots allow", sum(shares) / span


def _start(stage, clones, tasks, rate=0, jobs=1):
    """Start the workers on a full queue. Return a sender's bus, and the workers' names."""
    url = stage.remote("bus")
    buses = [stage.join(url, f"worker-{number}", "sleep 1") for number in range(clones)]
    sender = stage.join(url, "sender")
    enqueue(sender, tasks + 100 * jobs, as_batch=True)
    if rate:
        set_push_rate(sender, rate)
    for worker in [stage.worker(bus, "--jobs", jobs) for bus in buses]:
        stage.callback(worker.kill)  # To stop them in turn would take as long as the run.
    return sender, [bus.me for bus in buses]


def _settle(stage, names):
    """Wait out the start: a worker claims ahead only once it has timed a task."""
    until = time.monotonic() + 60 + 10 * len(names)
    while time.monotonic() < until and min(map(_answerers(stage).__getitem__, names)) < 2:
        time.sleep(2)


def _measure(stage, names, span, enough=0):
    """The tasks that each worker answers, the pushes that all try, and the seconds counted.

    Until `enough` tasks are answered it goes on, for up to twice the span.
    """
    before, pushes, began = _answerers(stage), stage.connections("push"), time.monotonic()
    for pause in (span, *[span / 10] * 10):
        time.sleep(pause)
        if (done := _answerers(stage) - before).total() >= enough:
            break
    shares = [done[name] for name in names]
    return shares, stage.connections("push") - pushes, time.monotonic() - began


def _waits(sender, pause, span):
    _send(sender)  # It catches up with all that the workers did meanwhile.
    waits, until = [], time.monotonic() + span
    while time.monotonic() < until or len(waits) < 2:
        waits.append(seconds(_send, sender))
        time.sleep(pause)
    return waits


def _send(bus):
    assert send(bus, "hello", to="counter").delivered


def _check_queue_was_full(stage):
    assert b".json" in run("git", "-C", stage.root / "bus.git", "ls-tree", "main:inbox")


def _answerers(stage):
    log = ("log", "--grep=^Processed", "--format=%cn", "main")
    return Counter(run("git", "-C", stage.root / "bus.git", *log).decode().split())
