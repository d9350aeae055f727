"""A worker's use of the machine: at rest, and over a long run."""

import time

import psutil

from a2a_tui.admin.compaction import compact
from a2a_tui.tasks.sync import sync
from benchmarks.bus.stage import HANDLER, Stage, answers, await_repack, enqueue, run

_BATCHES = 40


def idle(options):
    """Watch an idle worker and its git for two minutes. The target is 1% CPU in the second."""
    with Stage(per_connection=0.02) as stage:
        bus = stage.join(stage.remote("bus", 100), "worker", HANDLER)
        worker, span = psutil.Process(stage.worker(bus).pid), options.scaled(60)
        time.sleep(span)
        cpu, fetches = sum(worker.cpu_times()[:4]), stage.connections("fetch")
        time.sleep(span)
        yield (
            "idle, its second minute: CPU with git's, %",
            (sum(worker.cpu_times()[:4]) - cpu) / span * 100,
        )
        yield "idle, its first minute: fetches", fetches
        yield "idle, its second minute: fetches", stage.connections("fetch") - fetches


def long_run(options):
    """Follow one worker of eight slots through 20,000 tasks, compacting after each 500.

    Its memory should stay flat, and its disk under 10 KB a task. The mapped indexes of git's packs
    grow by about 250 bytes a task, but the system can take those pages back, so memory is also
    given without mapped files.
    """
    batch, memory = options.scaled(500), []
    with Stage() as stage:
        url = stage.remote("bus")
        bus, sender = stage.join(url, "worker", HANDLER), stage.join(url, "sender")
        worker = psutil.Process(stage.worker(bus, "--jobs", 8).pid)
        for _ in range(_BATCHES):
            enqueue(sender, batch)
            while answers(stage.root / "bus.git") < batch:
                assert worker.status() != psutil.STATUS_ZOMBIE
                time.sleep(0.5)
            used = worker.memory_info()
            memory.append((used.rss / 2**20, (used.rss - used.shared) / 2**20))
            compact(sender, 0)
        sync(bus)
        await_repack(bus)
        disk = run("du", "-sck", bus.root, bus.clone.state).split()[-2]
    for batches in (2, 10, 20, 30, _BATCHES):
        resident, own = memory[batches - 1]
        yield f"memory after {batches * batch:,} tasks, MB", resident
        yield f"memory after {batches * batch:,} tasks, less mapped files, MB", own
    yield "disk of a worker's clone and state, KB a task", int(disk) / (_BATCHES * batch)
