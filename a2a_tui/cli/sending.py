"""send, iterate and retry."""

from argparse import Namespace
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say
from a2a_tui.cli.pairs import pairs
from a2a_tui.cli.which_bus import chosen_bus, tell_if_checkout_lags
from a2a_tui.errors import InputError
from a2a_tui.tasks import submit
from a2a_tui.tasks.submit import Sent

_COMPOSING = ("text", "method", "to", "param", "attach", "scope", "id")


def send(arguments: Namespace) -> int:
    if arguments.file and any(getattr(arguments, name) for name in _COMPOSING):
        raise InputError("--file sends requests as they are, so only --wait goes with it")
    params = _params(arguments)
    bus = chosen_bus(arguments)
    if arguments.file:
        return report(bus, submit.send_files(bus, arguments.file), arguments.wait)
    sent = submit.send(
        bus, arguments.text, arguments.method, arguments.to, params, arguments.attach, arguments.id
    )
    return report(bus, [sent], arguments.wait)


def iterate(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    sent = submit.iterate(bus, arguments.id, arguments.text, arguments.attach)
    return report(bus, [sent], arguments.wait)


def retry(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    return report(bus, [submit.retry(bus, arguments.id)], arguments.wait)


def _params(arguments: Namespace) -> dict[str, Any]:
    params: dict[str, Any] = {"scope": arguments.scope} if arguments.scope else {}
    return params | pairs("--param", arguments.param)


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
    from a2a_tui.cli.outcome import outcome_text
    from a2a_tui.cli.waiting import wait_with_files

    details = [wait_with_files(bus, task_id).detail for task_id in task_ids]
    for detail in details:
        say(outcome_text(detail, bus.root))
    return int(any(detail.task.state.is_failure for detail in details))
