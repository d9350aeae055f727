"""Whether acting on a batch costs in proportion to the batch, and not to the bus."""

import time

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.escalations.decide import approve_many
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.batches import read_batch
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.tasks.submit import send_each
from a2a_tui.tasks.sync import sync
from benchmarks.bus.stage import HANDLER, Stage, await_repack


def acting(options):
    few, finished = options.scaled(100), options.scaled(10_000)
    base, longer = _costs(few, finished=0), _costs(10 * few, finished=0)
    for what in base:
        yield f"{what} {10 * few:,} tasks, x {few}: CPU", longer[what] / base[what]
    older = _costs(few, finished)["read"]
    yield f"read {few} tasks beside {finished:,} finished, x beside none: CPU", older / base["read"]


def _costs(count, finished):
    with Stage() as stage:
        url = stage.remote("bus", finished)
        bus, sender = stage.join(url, "worker"), stage.join(url, "sender")
        add_agent(bus, "guarded", AgentConfig.of(command=HANDLER))
        files = {f"{number}.csv": Blob.of(b"%d" % number) for number in range(count)}
        ids = [sent.id for sent in send_each(sender, files, "Count", to="guarded", batch="many")]
        sync(bus), read_batch(bus, "many"), await_repack(bus)
        # Each opens the bus anew, as a command does.
        steps = {
            "read": lambda bus: [
                member.current.problem for member in read_batch(bus, "many").members
            ],
            "approve": lambda bus: [result.is_done for result in approve_many(bus, ids)],
            "cancel": lambda bus: [result.is_done for result in cancel_many(bus, ids)],
        }
        costs = {}
        for what, step in steps.items():
            started = time.process_time()
            assert sum(map(bool, step(open_bus(bus.root)))) == count
            costs[what] = time.process_time() - started
        return costs
