"""`cancel`: stop queued or running tasks."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import bind
from a2a_tui.cli.chosen_tasks import add_tasks, catch_up, chosen_ids, only_id, report_each
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say
from a2a_tui.queries.batches import Batch
from a2a_tui.tasks.cancel import cancel, cancel_many


def declare_cancel(verb: ArgumentParser) -> None:
    bind(verb, cancel_tasks)
    add_tasks(verb, "its unfinished tasks")
    verb.description = (
        "Stop a queued or running task.\n"
        "A running agent gets TERM, and KILL 5 seconds later.\n"
        "An answer that is published first wins over the cancel."
    )


def cancel_tasks(arguments: Namespace) -> int:
    task_id, bus = only_id(arguments), open_chosen_bus(arguments)
    if task_id is not None:
        say(cancel(bus, task_id))
        return 0
    catch_up(bus)
    ids = chosen_ids(bus, arguments, Batch.unfinished_ids, "unfinished")
    status = report_each(cancel_many(bus, ids))
    return status if arguments.batch is None else 0  # One may just have finished.
