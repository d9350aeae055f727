"""`policy`: show or set the bus's push rate, and how often a stale claim is requeued."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import (
    bind,
    count,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_out_of_date
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.tasks.bus_policy import push_rate_advice, read_policy, set_auto_requeue, set_push_rate


def declare_policy(verb: ArgumentParser) -> None:
    bind(verb, policy, json=True)
    verb.add_argument(
        "--auto-requeue", metavar="N", type=count, help="free a stale claim up to N times a task"
    )
    about = "pushes a minute that all clones together stay under; 0 lifts it"
    verb.add_argument("--push-rate", metavar="N", type=count, help=about)


def policy(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    if arguments.push_rate is not None:
        set_push_rate(bus, arguments.push_rate)
    if arguments.auto_requeue is not None:
        set_auto_requeue(bus, arguments.auto_requeue)
    tell_if_out_of_date(bus)
    current = read_policy(bus.tip())
    attempts, rate = current.auto_requeue, current.push_rate
    if arguments.json:
        show_json({"auto_requeue": attempts, "push_rate": rate})
        return 0
    show(f"auto-requeue: up to {attempts} times a task" if attempts else "auto-requeue: off")
    show(f"push rate: {rate} a minute, for all clones together" if rate else "push rate: no limit")
    if advice := push_rate_advice(bus):
        say(advice)
    return 0
