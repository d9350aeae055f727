"""`send`, `iterate` and `retry`: put a task on the bus."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_examples,
    add_many,
    bind,
    key_values,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_checkout_lags
from a2a_tui.cli.output import say
from a2a_tui.errors import InputError
from a2a_tui.tasks import submit
from a2a_tui.tasks.submit import Sent

_COMPOSING = ("text", "method", "to", "param", "attach", "scope", "id")


def declare_send(verb: ArgumentParser) -> None:
    bind(verb, send)
    verb.add_argument("text", metavar="TEXT", nargs="?", help="what you want done")
    verb.add_argument("--method", metavar="M", help="default: task.enqueue")
    verb.add_argument("--to", metavar="AGENT", help="default: any agent that has the method")
    add_many(verb, "--param", "K=V", "a text parameter")
    add_many(verb, "--scope", "PATH", "a path in the code that the task will touch")
    verb.add_argument("--id", help="default: a new UUID")
    verb.add_argument(
        "--file", metavar="F", type=Path, nargs="+", action="extend", help="ready-made requests"
    )
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    _add_wait(verb)
    add_examples(
        verb,
        "send --to data_analyst --attach orders.csv --wait",
        "send 'SELECT * FROM orders' --to data_analyst --attach orders.csv",
        "send 'Fix the retry loop' --to coder --scope src/login.py",
        "send --file first.json second.json",
    )


def declare_iterate(verb: ArgumentParser) -> None:
    bind(verb, iterate, id=True)
    verb.add_argument("text", metavar="TEXT", help="what should change")
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    _add_wait(verb)
    add_examples(verb, "iterate 7b1f09aa 'Add quantiles' --wait")


def declare_retry(verb: ArgumentParser) -> None:
    bind(verb, retry, id=True)
    _add_wait(verb)


def _add_wait(verb: ArgumentParser) -> None:
    verb.add_argument("--wait", action="store_true", help="wait for the answer")


def send(arguments: Namespace) -> int:
    if arguments.file and any(getattr(arguments, name) for name in _COMPOSING):
        raise InputError("--file sends requests as they are, so only --wait goes with it")
    params = _params(arguments)
    bus = open_chosen_bus(arguments)
    if arguments.file:
        return report(bus, submit.send_files(bus, arguments.file), arguments.wait)
    sent = submit.send(
        bus, arguments.text, arguments.method, arguments.to, params, arguments.attach, arguments.id
    )
    return report(bus, [sent], arguments.wait)


def iterate(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    sent = submit.iterate(bus, arguments.id, arguments.text, arguments.attach)
    return report(bus, [sent], arguments.wait)


def retry(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    return report(bus, [submit.retry(bus, arguments.id)], arguments.wait)


def _params(arguments: Namespace) -> dict[str, Any]:
    params: dict[str, Any] = {"scope": arguments.scope} if arguments.scope else {}
    return params | key_values("--param", arguments.param)


def report(bus: Bus, sent: list[Sent], should_wait: bool) -> int:
    for item in sent:
        print(item.id, flush=True)
    for notice in dict.fromkeys(item.notice for item in sent if item.notice):
        say(notice)
    tell_if_checkout_lags(bus)
    if any(item.refused for item in sent):
        return 1
    return await_outcomes(bus, [item.id for item in sent]) if should_wait else 0


def await_outcomes(bus: Bus, task_ids: list[str]) -> int:
    from a2a_tui.cli.commands.wait import wait_with_files
    from a2a_tui.cli.task_text import outcome_text

    details = [wait_with_files(bus, task_id).detail for task_id in task_ids]
    for detail in details:
        say(outcome_text(detail, bus.root))
    return int(any(detail.task.state.is_failure for detail in details))
