"""`compact`: take finished tasks off the tip."""

from argparse import ArgumentParser, Namespace

from a2a_tui.admin import compaction
from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.cli.arguments import (
    bind,
    count,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_checkout_lags
from a2a_tui.cli.output import say
from a2a_tui.errors import InputError
from a2a_tui.text import counted


def declare_compact(verb: ArgumentParser) -> None:
    bind(verb, compact)
    choice = verb.add_mutually_exclusive_group(required=True)
    choice.add_argument("--keep", metavar="N", type=count, help="the newest to spare")
    choice.add_argument("--no-auto", action="store_true", help="undo --auto, and compact nothing")
    about = "from now on, workers here do it too when a folder nears what hosts recommend"
    verb.add_argument("--auto", action="store_true", help=about)


def compact(arguments: Namespace) -> int:
    if arguments.auto and arguments.no_auto:
        raise InputError("--auto goes with --keep, not with --no-auto")
    bus = open_chosen_bus(arguments)
    if arguments.no_auto:
        compaction.set_auto_keep(bus, None)
        say("Workers here no longer compact the bus.")
        return 0
    if arguments.auto:
        compaction.set_auto_keep(bus, arguments.keep)
        say("From now on, workers here compact the bus in time. `compact --no-auto` ends that.")
    bus = with_whole_history(bus)
    if gone := compaction.compact(bus, arguments.keep, _tell):
        tasks = counted(gone, "finished task")
        say(f"{tasks} left the tip, and can still be listed, searched and iterated on.")
    else:
        say("there is nothing to compact")
    tell_if_checkout_lags(bus)
    return 0


def _tell(done: int, total: int) -> None:
    if done:
        say(f"compacting: {done:,} of {total:,}")
