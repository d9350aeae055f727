"""`cancel`: stop a queued or running task."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import (
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say
from a2a_tui.tasks.cancel import cancel


def declare_cancel(verb: ArgumentParser) -> None:
    bind(verb, cancel_task, id=True)


def cancel_task(arguments: Namespace) -> int:
    say(cancel(open_chosen_bus(arguments), arguments.id))
    return 0
