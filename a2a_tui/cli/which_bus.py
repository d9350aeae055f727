"""Open the bus that the arguments mean."""

from argparse import Namespace

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say
from a2a_tui.operations.setup import find_bus
from a2a_tui.operations.trust.keys import newly_pinned


def chosen_bus(arguments: Namespace) -> Bus:
    bus = find_bus(arguments.bus)
    arguments.opened = bus
    if arguments.bus is None:
        say(f"bus: {bus.root}" + (" (your personal bus)" if bus.title == "personal bus" else ""))
    return bus


def tell_of_new_keys(bus: Bus) -> None:
    for news in newly_pinned(bus):
        say(news)


def tell_if_checkout_lags(bus: Bus) -> None:
    if note := bus.link().checkout_note:
        say(note)
