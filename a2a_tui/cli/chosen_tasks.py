"""For the verbs that take one id, several, or `--batch NAME`: their flags, tasks and report."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import TypeVar

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import UnknownTask
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.cli.output import say
from a2a_tui.errors import BusError, InputError
from a2a_tui.queries.batches import Batch, read_batch
from a2a_tui.queries.task_detail import task_ids
from a2a_tui.tasks.act_on_many import ActionResult
from a2a_tui.text import counted, one_line

T = TypeVar("T")


def add_tasks(verb: ArgumentParser, in_batch: str) -> None:
    """Add ID…, `--batch` and `--from`. `in_batch` says which of a batch's tasks are meant."""
    verb.add_argument("ids", metavar="ID", nargs="*", help="a task's id, or a unique start of it")
    verb.add_argument("--batch", metavar="NAME", help=f"instead of ids: {in_batch}")
    about = "whose batch, if several senders use its name; default: yours"
    verb.add_argument("--from", dest="sender", metavar="NAME", help=about)


def only_id(arguments: Namespace) -> str | None:
    """Return the id if exactly one is given. Raises unless ids or a batch are, and not both."""
    if not arguments.ids and arguments.batch is None:
        raise InputError("say which tasks: give an ID, several, or --batch NAME")
    if arguments.ids and arguments.batch is not None:
        raise InputError("give either ids or --batch NAME, not both")
    if arguments.sender is not None and arguments.batch is None:
        raise InputError("--from says whose batch is meant, so it goes with --batch NAME")
    return arguments.ids[0] if len(arguments.ids) == 1 else None


def catch_up(bus: Bus) -> None:
    """Sync with the remote, or say that it could not be reached."""
    try:
        transact(bus, carry_only, patience=30)
    except BusError as error:
        say(f"this may be out of date: {error}")


def chosen_batch(bus: Bus, arguments: Namespace) -> Batch:
    batch = _here_or_after_sync(bus, lambda: read_batch(bus, arguments.batch, arguments.sender))
    if batch.notice:
        say(f"{batch.notice}; --from NAME chooses those")
    return batch


def chosen_ids(
    bus: Bus, arguments: Namespace, applicable: Callable[[Batch], list[str]], which: str
) -> list[str]:
    """Return the ids given, or those in the batch that are `applicable`, as `which` words it."""
    if arguments.batch is None:
        return _here_or_after_sync(bus, lambda: task_ids(bus, arguments.ids))
    ids = applicable(batch := chosen_batch(bus, arguments))
    whose = f"{one_line(batch.name, 80)}, from {one_line(batch.sender or '', 60)}"
    say(f"{whose}: {len(ids)} of {counted(batch.total, 'task')} {which}")
    return ids


def report_each(results: Sequence[ActionResult]) -> int:
    """Say what became of each task, and return 1 if the action did not apply to one."""
    for result in results:
        say(result.message)
    return int(not all(result.is_done for result in results))


def _here_or_after_sync(bus: Bus, look_up: Callable[[], T]) -> T:
    try:
        return look_up()
    except UnknownTask:
        catch_up(bus)
        return look_up()
