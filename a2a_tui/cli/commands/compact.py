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
from a2a_tui.text import counted


def declare_compact(verb: ArgumentParser) -> None:
    bind(verb, compact)
    verb.add_argument("--keep", metavar="N", type=count, required=True, help="the newest to spare")


def compact(arguments: Namespace) -> int:
    bus = with_whole_history(open_chosen_bus(arguments))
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
