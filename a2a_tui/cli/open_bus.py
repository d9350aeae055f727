"""Open the bus that `--bus` or the current directory names, and print its warnings."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from a2a_tui.admin.init_and_join import find_bus
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say
from a2a_tui.escalations.find_damaged_files import damaged_records
from a2a_tui.git.damaged_objects import untold_repairs
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.text import span_in_words
from a2a_tui.trust.keys import newly_pinned

_FRESH_SECONDS = 300


def open_chosen_bus(arguments: Namespace, *, tell_of_damage: bool = True) -> Bus:
    bus = find_bus(arguments.bus)
    arguments.opened = bus
    bus.history.on_progress = bus.history.registry.on_progress = _teller_of_indexing()
    if arguments.bus is None:
        say(f"bus: {bus.root}" + (" (your personal bus)" if bus.title == "personal bus" else ""))
    for damage in damaged_records(bus) if tell_of_damage else ():
        say(damage.notice)
    return bus


def _teller_of_indexing() -> Callable[[int, int], None]:
    saves = count(1)

    def tell(done: int, total: int) -> None:
        if next(saves) % 5 == 0:
            say(f"indexing history: {done:,} of {total:,} commits; if stopped, it resumes")

    return tell


def open_bus_as_of(arguments: Namespace) -> Bus:
    """Open the bus as it was at the time that `--at` gives, or as it is now."""
    bus = open_chosen_bus(arguments)
    if arguments.at is None:
        tell_if_out_of_date(bus)
        return bus
    from a2a_tui.queries.time_travel import bus_at

    past = bus_at(bus, arguments.at)
    say(f"as of {past.as_of}")
    return past


def tell_if_out_of_date(bus: Bus) -> None:
    """For a verb that only reads this clone, where a busy partner would else seem to be silent."""
    synced_at = bus.link().synced_at if bus.remote_url else 0
    if synced_at and (age := time.time() - synced_at) > _FRESH_SECONDS:
        say(f"This clone last synced {span_in_words(age)} ago; `a2a-tui sync` fetches the news.")


def tell_of_new_keys(bus: Bus) -> None:
    for news in untold_repairs(bus.repository.git_dir):
        say(news)
    try:
        with suppress(OSError):  # On a full disk, they are told of another time.
            for news in newly_pinned(bus):
                say(news)
    except Damaged as error:  # What the command did is done all the same.
        say(str(error))


def tell_if_checkout_lags(bus: Bus) -> None:
    if note := bus.link().checkout_note:
        say(note)
