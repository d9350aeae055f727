"""`wait`: block until a task has an outcome, and print it."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import tidy
from a2a_tui.cli.arguments import (
    add_examples,
    bind,
    seconds,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.cli.task_text import detail_json, outcome_text
from a2a_tui.errors import BusError
from a2a_tui.queries.wait import Followed, wait
from a2a_tui.trust.signature_status import signatures_of


def declare_wait(verb: ArgumentParser) -> None:
    bind(verb, wait_for, id=True, json=True)
    verb.add_argument("--timeout", metavar="S", type=seconds, help="then give up, with status 1")
    add_examples(verb, "wait 7b1f09aa --timeout 60", "wait 7b1f09aa --json")


def wait_for(arguments: Namespace) -> int:

    followed = wait_with_files(bus := open_chosen_bus(arguments), arguments.id, arguments.timeout)
    signatures = signatures_of(bus, followed.detail.task.id, followed.last_id)
    if signatures.response and signatures.response.status == "mismatched":
        say(f"warning: the answer is {signatures.response}")
    if arguments.json:
        show_json(detail_json(followed, signatures))
    else:
        show(outcome_text(followed.detail, bus.root))
    return int(followed.detail.task.state.is_failure)


def wait_with_files(bus: Bus, task_id: str, timeout: float | None = None) -> Followed:
    followed = wait(bus, task_id, timeout, tell=say)
    # Another process of this clone may have brought the answer, and not yet written it out.
    if not all(os.path.exists(bus.root / file.path) for file in followed.detail.artifacts):
        with suppress(BusError):
            tidy(bus, settle=0)
    return followed
