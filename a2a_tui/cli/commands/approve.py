"""`approve`, `reject` and `assign`: decide what becomes of a queued task."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import (
    add_reason,
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say
from a2a_tui.escalations.decide import approve, assign, reject


def declare_approve(verb: ArgumentParser) -> None:
    bind(verb, approve_task, id=True)
    add_reason(verb)


def declare_reject(verb: ArgumentParser) -> None:
    bind(verb, reject_task, id=True)
    add_reason(verb)


def declare_assign(verb: ArgumentParser) -> None:
    bind(verb, assign_task, id=True)
    verb.add_argument("agent", metavar="AGENT")
    add_reason(verb)


def approve_task(arguments: Namespace) -> int:
    say(f"{approve(open_chosen_bus(arguments), arguments.id, arguments.reason)} is approved")
    return 0


def reject_task(arguments: Namespace) -> int:
    say(reject(open_chosen_bus(arguments), arguments.id, arguments.reason))
    return 0


def assign_task(arguments: Namespace) -> int:
    task_id = assign(open_chosen_bus(arguments), arguments.id, arguments.agent, arguments.reason)
    say(f"{task_id} is assigned to {arguments.agent}")
    return 0
