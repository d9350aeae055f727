"""`policy`: show or set how often a stale claim is requeued."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import (
    bind,
    count,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import show, show_json
from a2a_tui.tasks.bus_policy import read_policy, set_auto_requeue


def declare_policy(verb: ArgumentParser) -> None:
    bind(verb, policy, json=True)
    verb.add_argument(
        "--auto-requeue", metavar="N", type=count, help="free a stale claim up to N times a task"
    )


def policy(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    if arguments.auto_requeue is not None:
        set_auto_requeue(bus, arguments.auto_requeue)
    attempts = read_policy(bus.tip()).auto_requeue
    if arguments.json:
        show_json({"auto_requeue": attempts})
    else:
        show(f"auto-requeue: up to {attempts} times a task" if attempts else "auto-requeue: off")
    return 0
