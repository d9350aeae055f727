"""`retry`: send finished tasks again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from a2a_tui.cli.arguments import add_examples, add_many, add_permission, bind
from a2a_tui.cli.chosen_tasks import add_tasks, catch_up, chosen_ids, only_id
from a2a_tui.cli.commands.send import add_wait, check_timeout, report
from a2a_tui.cli.commands.wait import conclude, wait_for_many
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.errors import InputError
from a2a_tui.queries.batches import Batch
from a2a_tui.tasks.submit import retry, retry_many


def declare_retry(verb: ArgumentParser) -> None:
    bind(verb, retry_tasks)
    add_tasks(verb, "its tasks that failed and have no retry under way")
    verb.add_argument("--text", metavar="TEXT", help="instead of the task's text")
    add_many(verb, "--attach", "FILE", "instead of the task's files", type=Path)
    add_permission(verb)
    add_wait(verb)
    add_examples(verb, "retry 7b1f09aa --attach mended.csv --wait", "retry --batch invoices")


def retry_tasks(arguments: Namespace) -> int:
    check_timeout(arguments)
    task_id = only_id(arguments)
    if task_id is None and (arguments.text is not None or arguments.attach or arguments.reader):
        raise InputError("--text, --attach and --reader change one task, so give exactly one ID")
    bus = open_chosen_bus(arguments)
    if task_id is not None:
        files, readers = arguments.attach or None, arguments.reader
        sent = retry(bus, task_id, text=arguments.text, attachments=files, readers=readers)
        return report(bus, [sent], arguments.wait, arguments.timeout)
    catch_up(bus)
    ids = chosen_ids(bus, arguments, Batch.failed_ids, "failed")
    all_sent = retry_many(bus, ids) if ids else []
    if (status := report(bus, all_sent, False)) or not arguments.wait:
        return status
    ids = [each.id for each in all_sent]
    batch = wait_for_many(bus, ids, arguments.batch, arguments.sender, arguments.timeout)
    return conclude(batch)
