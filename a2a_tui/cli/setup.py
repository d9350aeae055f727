"""init, join and policy."""

import shlex
from argparse import Namespace

from a2a_tui.admin.init_and_join import init_bus, is_remote_without_head, join_bus
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.keys import tell_of_own_key
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.cli.which_bus import chosen_bus, tell_if_checkout_lags, tell_of_new_keys
from a2a_tui.tasks.bus_policy import read_policy, set_auto_requeue


def init(arguments: Namespace) -> int:
    bus = init_bus(arguments.directory, arguments.remote, arguments.name)
    _welcome(bus)
    if arguments.remote and is_remote_without_head(bus.clone):
        say(
            "warning: a plain `git clone` of the remote checks nothing out. Make "
            f"{bus.clone.branch} its default branch, or run in it: "
            f"git symbolic-ref HEAD {shlex.quote(bus.clone.branch_ref)}"
        )
    return 0


def join(arguments: Namespace) -> int:
    _welcome(join_bus(arguments.url, arguments.directory, arguments.name))
    return 0


def policy(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    if arguments.auto_requeue is not None:
        set_auto_requeue(bus, arguments.auto_requeue)
    attempts = read_policy(bus.tip()).auto_requeue
    if arguments.json:
        show_json({"auto_requeue": attempts})
    else:
        show(f"auto-requeue: up to {attempts} times a task" if attempts else "auto-requeue: off")
    return 0


def _welcome(bus: Bus) -> None:
    shared = f"shared through {bus.remote_url}" if bus.remote_url else "with no remote"
    agents = ", ".join(bus.config().agents) or "none; add one with `a2a-tui agent add`"
    say(f"The bus is ready in {bus.root}, on branch {bus.clone.branch}, {shared}.")
    say(f"You are {bus.me}. Agents that run here: {agents}.")
    tell_of_own_key(bus)
    bus.trust()
    tell_of_new_keys(bus)
    say(f"Open it with: a2a-tui --bus {bus.root}")
    tell_if_checkout_lags(bus)
