"""`send`, `iterate` and `steer`: put a task on the bus."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_examples,
    add_many,
    add_permission,
    bind,
    key_values,
    seconds,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_checkout_lags
from a2a_tui.cli.output import say
from a2a_tui.errors import InputError
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.request import PRIORITIES
from a2a_tui.tasks import submit
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.sync import pause_before_send
from a2a_tui.text import counted, listed

_COMPOSING = ("text", "method", "to", "param", "attach", "scope", "id")
_NEWER = ("text_file", "each", "also", "after", "priority")
_NOTICES = 10


def declare_send(verb: ArgumentParser) -> None:
    bind(verb, send)
    verb.add_argument("text", metavar="TEXT", nargs="?", help="what you want done")
    verb.add_argument(
        "--text-file", metavar="F", type=Path, help="the text, from a file; - is stdin"
    )
    verb.add_argument("--method", metavar="M", help="default: task.enqueue")
    verb.add_argument("--to", metavar="AGENT", help="default: any agent that has the method")
    add_many(verb, "--also", "AGENT", "another agent to attempt the same task, for you to pick one")
    add_many(verb, "--param", "K=V", "a text parameter")
    add_many(verb, "--scope", "PATH", "a path in the code that the task will touch")
    verb.add_argument("--id", help="default: a new UUID")
    verb.add_argument(
        "--file", metavar="F", type=Path, nargs="+", action="extend", help="ready-made requests"
    )
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    add_many(verb, "--after", "ID", "start only once this task has completed")
    verb.add_argument(
        "--priority", type=str.lower, choices=PRIORITIES, help="among your tasks that may start"
    )
    verb.add_argument("--batch", metavar="NAME", help="the batch that it belongs to")
    about = "one task for each file, with that file attached"
    verb.add_argument("--each", metavar="FILE", type=Path, nargs="+", action="extend", help=about)
    about = "a TOML file of tasks; under the same --batch it is sent only once"
    verb.add_argument("--plan", metavar="FILE", type=Path, help=about)
    about = "encrypt it, so that only you and those who serve the agent can read it or its answer"
    verb.add_argument("--seal", action="store_true", help=about)
    add_many(verb, "--reader", "NAME", "who else can read the sealed task, and those in --after")
    add_wait(verb)
    add_examples(
        verb,
        "send --to data_analyst --attach orders.csv --wait",
        "send 'SELECT * FROM orders' --to data_analyst --attach orders.csv",
        "send 'Fix the retry loop' --to coder --scope src/login.py",
        "send 'Fix the retry loop' --to claude --also codex",
        "send 'Quote for these' --to vendor --attach prices.csv --seal",
        "send 'Sum it up' --to writer --after 7b1f09aa",
        "send 'Check the totals' --to checker --batch nov --each nov/*.csv",
        "send --plan weekly.toml --batch week-45 --wait --timeout 3600",
        "send --file first.json second.json",
    )


def declare_iterate(verb: ArgumentParser) -> None:
    bind(verb, iterate, id=True)
    verb.add_argument("text", metavar="TEXT", help="what should change")
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    add_permission(verb)
    add_wait(verb)
    add_examples(verb, "iterate 7b1f09aa 'Add quantiles' --wait")


def declare_steer(verb: ArgumentParser) -> None:
    bind(verb, steer, id=True)
    verb.add_argument("text", metavar="TEXT", help="what the agent should do instead")
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    add_wait(verb)
    add_examples(verb, "steer 7b1f09aa 'Use Decimal, not float'")


def add_wait(verb: ArgumentParser) -> None:
    verb.add_argument("--wait", action="store_true", help="wait for the answer")
    about = "stop waiting after S seconds, with status 1"
    verb.add_argument("--timeout", metavar="S", type=seconds, help=about)


def send(arguments: Namespace) -> int:
    _check_flags(arguments)
    text = _read_text(arguments.text_file) if arguments.text_file else arguments.text
    task = text, arguments.method, arguments.to, _params(arguments), arguments.attach
    placing = {name: getattr(arguments, name) for name in ("after", "priority", "batch")}
    sealing = {"seal": arguments.seal, "readers": arguments.reader}
    placing |= sealing
    bus = open_chosen_bus(arguments)
    if (wait := pause_before_send(bus) or 0) >= 1:
        say(f"Waiting {wait:.0f} s to let others push. `--each` sends many tasks in one push.")
    if arguments.file:
        sent = submit.send_files(bus, arguments.file)
    elif arguments.plan:
        from a2a_tui.tasks.plan import send_plan

        sent = send_plan(bus, arguments.plan, arguments.batch, **sealing)
    elif arguments.each:
        sent = submit.send_each(bus, arguments.each, *task, **placing)
    elif arguments.also:
        agents, same = [arguments.to, *arguments.also], (*task[:2], *task[3:])
        sent = submit.send_attempts(bus, agents, *same, arguments.id, **placing)
    else:
        sent = [submit.send(bus, *task, arguments.id, **placing)]
    if arguments.batch is None and (arguments.plan or arguments.each or arguments.also):
        say(f"The new batch {sent[0].batch} has {counted(len(sent), 'task')}.")
    if readers := {name for item in sent for name in item.readers}:
        from a2a_tui.queries.task_readers import key_warning

        say(f"Sealed: only {listed(sorted(readers), 50)} can read it.")
        if warning := key_warning(bus, readers):
            say(f"warning: {warning}")
    return report(bus, sent, arguments.wait, arguments.timeout)


def _check_flags(arguments: Namespace) -> None:
    def has(*names: str) -> bool:
        return any(getattr(arguments, name) for name in names)

    check_timeout(arguments)
    if arguments.reader and not (arguments.seal or arguments.after):
        raise InputError("--reader names who else can open a sealed task, so it needs --seal")
    if arguments.file and has(*_COMPOSING, *_NEWER, "batch", "plan", "seal"):
        raise InputError("--file sends requests as they are, so only --wait goes with it")
    if arguments.plan and has(*_COMPOSING, *_NEWER):
        fitting = "--batch, --seal, --reader and --wait"
        raise InputError(f"a plan describes its own tasks, so only {fitting} go with it")
    if arguments.each and arguments.id is not None:
        raise InputError("--each makes a task for each file, so they cannot share an --id")
    if arguments.also and not arguments.to:
        raise InputError("--also adds an agent to the one in --to, so it needs --to")
    if arguments.also and arguments.each:
        raise InputError("--also repeats one task, so it does not go with --each")
    if arguments.text_file and arguments.text is not None:
        raise InputError("give either TEXT or --text-file, not both")


def check_timeout(arguments: Namespace) -> None:
    if arguments.timeout and not arguments.wait:
        raise InputError("--timeout limits the wait for an answer, so it needs --wait")


def _read_text(path: Path) -> str:
    is_stdin = str(path) == "-"
    try:
        with open(0 if is_stdin else path, "rb", closefd=not is_stdin) as file:
            text = jsonfile.text_of(jsonfile.read_message(file), "strict")
    except UnicodeDecodeError as error:
        problem = jsonfile.encoding_problem(error)
    except (OSError, jsonfile.Invalid) as error:
        problem = str(getattr(error, "strerror", error))
    else:
        if text.strip():
            return text.replace("\r\n", "\n").rstrip("\n")
        problem = "it is empty"
    raise InputError(f"cannot take the text from {'stdin' if is_stdin else path}: {problem}")


def iterate(arguments: Namespace) -> int:
    check_timeout(arguments)
    bus = open_chosen_bus(arguments)
    sent = submit.iterate(
        bus, arguments.id, arguments.text, arguments.attach, readers=arguments.reader
    )
    return report(bus, [sent], arguments.wait, arguments.timeout)


def steer(arguments: Namespace) -> int:
    from a2a_tui.tasks.steer import steer as send_steer

    check_timeout(arguments)
    bus = open_chosen_bus(arguments)
    sent = send_steer(bus, arguments.id, arguments.text, arguments.attach)
    return report(bus, [sent], arguments.wait, arguments.timeout)


def _params(arguments: Namespace) -> dict[str, Any]:
    params: dict[str, Any] = {"scope": arguments.scope} if arguments.scope else {}
    return params | key_values("--param", arguments.param)


def report(bus: Bus, sent: list[Sent], should_wait: bool, timeout: float | None = None) -> int:
    print("".join(f"{item.id}\n" for item in sent), end="", flush=True)
    notices = list(dict.fromkeys(item.notice for item in sent if item.notice))
    for notice in notices[:_NOTICES]:
        say(notice)
    if len(notices) > _NOTICES:
        say(f"There are {len(notices) - _NOTICES:,} more such notices: see `a2a-tui list`.")
    tell_if_checkout_lags(bus)
    if any(item.refused for item in sent):
        return 1
    if not should_wait:
        return 0
    ids = [item.id for item in sent]
    is_batch = len(sent) > 1 and sent[0].batch
    return (_await_batch if is_batch else await_outcomes)(bus, ids, timeout)


def _await_batch(bus: Bus, task_ids: list[str], timeout: float | None = None) -> int:
    """Wait for tasks that may come after each other, and so may never all finish."""
    from a2a_tui.cli.commands.wait import conclude, wait_for_many
    from a2a_tui.cli.task_text import outcome_text
    from a2a_tui.queries.wait import follow_members

    batch = wait_for_many(bus, task_ids, timeout=timeout)
    for member, followed in zip(batch.members, follow_members(bus, batch.members), strict=True):
        say(f"{member.label}: {outcome_text(followed.detail, bus.root)}")
    return conclude(batch)


def await_outcomes(bus: Bus, task_ids: list[str], timeout: float | None = None) -> int:
    from a2a_tui.cli.chart_output import draw_chart
    from a2a_tui.cli.commands.wait import wait_for_many, wait_with_files
    from a2a_tui.cli.task_text import outcome_text

    if timeout and len(task_ids) > 1:
        wait_for_many(bus, task_ids, timeout=timeout)  # The time is for all of them together.
    outcomes = [wait_with_files(bus, task_id, timeout) for task_id in task_ids]
    for followed in outcomes:
        say(outcome_text(followed.detail, bus.root))
        draw_chart(followed.detail, offer_saving=True)
    return int(any(followed.has_failed for followed in outcomes))
