"""Measure what batches add to the board's work, on rows in memory.

Run `python -m benchmarks.board_batches` in the checkout.
"""

import argparse
import time
from dataclasses import replace

from a2a_tui.bus.indexes.packed_rows import Listing, pack
from a2a_tui.protocol.limits import BATCH_TASKS
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.tui.board.batch_groups import group_batches
from a2a_tui.tui.board.filter_and_fold import FilterAndFolds, arrange
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.row_order import HISTORY, RowOrder


def task(number, batched):
    batch = f"batch-{number // BATCH_TASKS}" if number < batched else None
    return Task(
        f"{number:036}", State.COMPLETED, Queue.OUTBOX, "Count", sent_at=number, batch=batch
    )


def milliseconds(work):
    start = time.process_time()
    return work(), (time.process_time() - start) * 1000


def read(listing, before=None):
    order = (before.index if before else RowOrder()).updated(listing)
    batches = group_batches(order, {}, "me", before and before.batches)
    return Overview(order, batches, "me", (), (), (), {}, is_whole=True)


def open_batch(overview):
    opened = frozenset((HISTORY, key) for key in list(overview.batches.by_key)[:1])
    rows = arrange(overview, FilterAndFolds(opened=opened))[HISTORY]
    return rows.position(task(0, 0).id), [rows.items[at] for at in range(20)]


def measure(tasks, batched):
    listing = Listing([pack(task(number, batched)) for number in range(tasks)])
    overview, first = milliseconds(lambda: read(listing))
    failed = replace(task(1, batched), state=State.FAILED)
    changed = listing.changed({failed.id: pack(failed)})
    overview, again = milliseconds(lambda: read(changed, overview))
    return first, again, milliseconds(lambda: open_batch(overview))[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    tasks = parser.parse_args().tasks
    plain = measure(tasks, 0)
    for batched in (min(tasks, BATCH_TASKS), tasks):
        first, again, opening = measure(tasks, batched)
        print(
            f"{batched:,} of {tasks:,} in batches: "
            f"first read {first / plain[0]:.1f}x ({first:.0f} ms), "
            f"one change {again / plain[1]:.1f}x ({again:.0f} ms), "
            f"opening a batch {opening:.1f} ms"
        )


if __name__ == "__main__":
    main()
