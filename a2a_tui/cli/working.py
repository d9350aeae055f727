"""work and sync."""

import signal
import threading
from argparse import Namespace
from contextlib import suppress

from a2a_tui.cli.output import say
from a2a_tui.cli.which_bus import chosen_bus, tell_if_checkout_lags
from a2a_tui.errors import InputError
from a2a_tui.local.runs import INBOX_ORDER
from a2a_tui.operations import sync as operations
from a2a_tui.worker.events import Event, Notice, TaskFinished, TaskStarted
from a2a_tui.worker.worker import Until, Worker


def work(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    configured = bus.config().agents
    if unknown := set(arguments.agent) - configured.keys():
        raise InputError(f"no agent named {min(unknown)} is configured here")
    if names := ", ".join(arguments.agent or configured):
        say(f"working as {names}, taking the inbox in order of {INBOX_ORDER}")
    else:
        say("no agent is configured here, so nothing will be claimed; see `a2a-tui agent add`")
    until = (
        Until.ONE_TASK if arguments.once else Until.DRAINED if arguments.drain else Until.STOPPED
    )
    worker = Worker(bus, arguments.jobs, _print, arguments.agent, until)

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
        # From another thread: this handler may have interrupted the holder of an event's lock.
        threading.Thread(target=worker.stop).start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
    if worker.run():
        return 0
    if any(parcel.kind == "result" for parcel in bus.spool.parcels()):
        say("a result is not delivered; it is kept here, and the next sync sends it")
    return 1


def sync(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    synced = operations.sync(bus)
    for problem in synced.invalid:
        say(f"not sent: {problem}")
    for words in dict.fromkeys(synced.refused):
        say(words)
    tell_if_checkout_lags(bus)
    if not synced.refused:
        say(f"in sync with {bus.remote_url}" if bus.remote_url else "in sync; there is no remote")
    return int(bool(synced.refused))


def _print(event: Event) -> None:
    with suppress(OSError):  # The terminal may be gone; the work goes on.
        match event:
            case TaskStarted(task_id, agent):
                say(f"{agent} started {task_id}")
            case TaskFinished(task_id, agent, state):
                say(f"{agent} finished {task_id}: {state}")
            case Notice(text):
                say(text)
