"""cancel, approve, reject and assign."""

from argparse import Namespace

from a2a_tui.cli.output import say
from a2a_tui.cli.which_bus import chosen_bus
from a2a_tui.escalations.decide import approve, assign
from a2a_tui.tasks.cancel import cancel, reject


def cancel_task(arguments: Namespace) -> int:
    say(cancel(chosen_bus(arguments), arguments.id))
    return 0


def approve_task(arguments: Namespace) -> int:
    say(f"{approve(chosen_bus(arguments), arguments.id, arguments.reason)} is approved")
    return 0


def reject_task(arguments: Namespace) -> int:
    say(reject(chosen_bus(arguments), arguments.id, arguments.reason))
    return 0


def assign_task(arguments: Namespace) -> int:
    task_id = assign(chosen_bus(arguments), arguments.id, arguments.agent, arguments.reason)
    say(f"{task_id} is assigned to {arguments.agent}")
    return 0
