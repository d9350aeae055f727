"""`init` and `join`: make, adopt or clone a bus."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from a2a_tui.admin.init_and_join import init_bus, is_remote_without_head, join_bus
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_examples,
    bind,
)
from a2a_tui.cli.commands.key import tell_of_own_key
from a2a_tui.cli.open_bus import tell_if_checkout_lags, tell_of_new_keys
from a2a_tui.cli.output import say, status_line
from a2a_tui.errors import BusError
from a2a_tui.tasks.bus_policy import push_rate_advice
from a2a_tui.text import one_line
from a2a_tui.trust.keys import announce_key, link_line


def declare_init(verb: ArgumentParser) -> None:
    bind(verb, init, bus=False)
    verb.add_argument("directory", metavar="DIR", type=Path)
    verb.add_argument("--remote", metavar="URL", help="the git repository to share it through")
    _add_name(verb)
    add_examples(verb, "init team", "init team --remote git@example.com:acme/bus.git --as ann")


def declare_join(verb: ArgumentParser) -> None:
    bind(verb, join, bus=False)
    verb.add_argument("url", metavar="URL")
    verb.add_argument("directory", metavar="DIR", type=Path)
    _add_name(verb)
    add_examples(verb, "join git@example.com:acme/bus.git team --as bob")


def _add_name(verb: ArgumentParser) -> None:
    verb.add_argument("--as", dest="name", help="your name on the bus (default: your login)")


def init(arguments: Namespace) -> int:
    try:
        bus = init_bus(arguments.directory, arguments.remote, arguments.name, status_line)
    finally:
        status_line("")
    _welcome(bus)
    if arguments.remote and is_remote_without_head(bus.clone):
        say(
            "warning: a plain `git clone` of the remote checks nothing out. Make "
            f"{bus.clone.branch} its default branch, or run in it: "
            f"git symbolic-ref HEAD {shlex.quote(bus.clone.branch_ref)}"
        )
    return 0


def join(arguments: Namespace) -> int:
    try:
        bus = join_bus(arguments.url, arguments.directory, arguments.name, status_line)
    finally:
        status_line("")
    _welcome(bus)
    return 0


def _announce(bus: Bus) -> None:
    try:
        if not link_line(bus):  # That line announces it.
            announce_key(bus)
    except BusError as error:  # Someone who may only read has joined all the same.
        say(one_line(f"Your key is not published, so no task can be sealed to you: {error}", 400))
        say("Your first push publishes it, as does `a2a-tui key announce`.")


def _welcome(bus: Bus) -> None:
    shared = f"shared through {bus.remote_url}" if bus.remote_url else "with no remote"
    agents = ", ".join(bus.config().agents) or "none; add one with `a2a-tui agent add`"
    say(f"The bus is ready in {bus.root}, on branch {bus.clone.branch}, {shared}.")
    say(f"You are {bus.me}. Agents that run here: {agents}.")
    tell_of_own_key(bus)
    _announce(bus)
    bus.trust()
    tell_of_new_keys(bus)
    if advice := push_rate_advice(bus):
        say(advice)
    say(f"Open it with: a2a-tui --bus {bus.root}")
    tell_if_checkout_lags(bus)
