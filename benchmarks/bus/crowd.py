"""Many clones on one branch, with a sender among them."""

import time
from collections import Counter
from statistics import median, quantiles

from a2a_tui.tasks.submit import send
from benchmarks.bus.rivals import Plain
from benchmarks.bus.stage import Stage, enqueue, run, seconds


def crowd(options):
    alone = None
    for clones in options.clones:
        with Stage(per_round_trip=0.05) as stage:
            floor = Plain(stage, stage.remote("floor"))
            push = median(floor.push_seconds() for _ in range(7))
            shares, waits = _work(stage, clones, options.scaled(40))
        rate = sum(shares)
        yield f"{clones} clone(s): tasks/s", rate
        if alone is None:
            alone = rate
            yield "50 ms a round trip: a bare push, ms", push * 1000
            continue
        yield f"{clones} clones: x one clone", rate / alone
        yield f"{clones} clones: the least busy, x the mean", min(shares) * clones / rate
        yield f"{clones} clones: a sender's median wait, in pushes", median(waits) / push
        p95 = quantiles(waits, n=20, method="inclusive")[-1]
        yield f"{clones} clones: a sender's p95 wait, in pushes", p95 / push


def _work(stage, clones, duration):
    """Each clone's tasks per second, and then each wait of a sender beside them."""
    url = stage.remote("bus")
    buses = [stage.join(url, f"worker-{number}", "sleep 1") for number in range(clones)]
    sender = stage.join(url, "sender")
    enqueue(sender, int(min(clones, 8) * (2.5 * duration + 30)))
    for bus in buses:
        stage.worker(bus)
    time.sleep(3 + 2 * clones)  # Until their pace has settled.
    before = _answerers(stage)
    time.sleep(duration)
    done = _answerers(stage) - before
    waits, until = [], time.monotonic() + duration
    while clones > 1 and (time.monotonic() < until or len(waits) < 2):
        waits.append(seconds(_send, sender))
        time.sleep(0.5)
    assert b".json" in run("git", "-C", stage.root / "bus.git", "ls-tree", "main:inbox")
    return [done[bus.me] / duration for bus in buses], waits


def _send(bus):
    assert send(bus, "hello", to="counter").delivered


def _answerers(stage):
    log = ("log", "--grep=^Processed", "--format=%cn", "main")
    return Counter(run("git", "-C", stage.root / "bus.git", *log).decode().split())
