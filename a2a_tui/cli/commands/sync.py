"""`sync`: exchange commits with the remote, and send dropped files."""

from argparse import ArgumentParser, Namespace

from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.cli.arguments import (
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_checkout_lags
from a2a_tui.cli.output import say
from a2a_tui.tasks.sync import sync as sync_bus
from a2a_tui.text import one_line


def declare_sync(verb: ArgumentParser) -> None:
    bind(verb, sync)


def sync(arguments: Namespace) -> int:
    bus = with_whole_history(open_chosen_bus(arguments))
    synced = sync_bus(bus)
    bus.trust()  # Pins the keys that came.
    for problem in synced.invalid:
        say(f"not sent: {problem}")
    for words in dict.fromkeys([*synced.quarantined, *synced.refused]):
        say(words)
    for removal in bus.removals().standing:
        if removal.partner == bus.me:
            said = f"{one_line(removal.by, 60)} removed you: “{one_line(removal.reason)}”."
            say(f"{said} Their clone no longer runs your tasks or counts your new answers.")
    tell_if_checkout_lags(bus)
    if synced.damaged:
        say("a damaged request or result is not delivered; see `a2a-tui escalations`")
    elif not synced.refused:
        say(f"in sync with {bus.remote_url}" if bus.remote_url else "in sync; there is no remote")
    return int(bool(synced.refused or synced.damaged))
