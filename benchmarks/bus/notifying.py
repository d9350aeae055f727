"""What finding one event costs beside a long past, in CPU time."""

import time
from statistics import median

from a2a_tui.notifications.event import EventName
from a2a_tui.notifications.find_events import EventFinder
from a2a_tui.tasks.submit import send
from a2a_tui.worker.worker import Until, Worker
from benchmarks.bus.stage import HANDLER, Stage


def notifying(options):
    few, many = options.scaled(1000), options.scaled(100_000)
    small, large = (_look_seconds(finished, options.rounds) for finished in (few, many))
    yield f"finding an event beside {few:,} tasks, ms", 1000 * small
    yield f"finding an event beside {many:,} tasks, ms", 1000 * large
    yield f"finding an event beside {many:,} tasks, x beside {few:,}", large / small


def _look_seconds(finished, rounds):
    with Stage() as stage:
        bus, wanted = stage.join(stage.remote("bus", finished), "sender", HANDLER), list(EventName)
        seen, costs = EventFinder(bus, bus.tip()).now(wanted), []
        for _ in range(rounds):
            sent = send(bus, "hello", to="counter")
            Worker(bus, until=Until.DRAINED).run()
            began = time.thread_time()
            events, seen = EventFinder(bus, bus.tip()).since(seen, wanted)
            costs.append(time.thread_time() - began)
            assert [event.task_id for event in events] == [sent.id]
    return median(costs)
