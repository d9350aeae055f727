"""`logs`: print or follow the log of a task that ran here."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show_json
from a2a_tui.protocol.task import State
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.text import inert


def declare_logs(verb: ArgumentParser) -> None:
    bind(verb, logs, id=True, json=True)
    verb.add_argument("-f", "--follow", action="store_true", help="until the task finishes")


def logs(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    task_id = task_detail(bus, arguments.id).task.id
    chunks = _chunks(bus, task_id, follow=arguments.follow)
    if arguments.json:
        show_json({"id": task_id, "log": "".join(chunks)})
    else:
        for chunk in chunks:
            sys.stdout.write(inert(chunk))
            sys.stdout.flush()
    if not log_path(bus, task_id).exists():
        say("there is no log here: a log stays on the machine that ran the task")
    return 0


def _chunks(bus: Bus, task_id: str, *, follow: bool) -> Iterator[str]:
    def is_over() -> bool:
        state = task_detail(bus, task_id).task.state
        return not follow or state not in (State.SUBMITTED, State.WORKING)

    path = log_path(bus, task_id)
    while not is_over() and not path.exists():
        time.sleep(0.2)
    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="replace") as log:
        while not is_over():
            yield log.read()
            time.sleep(0.2)
        yield log.read()
