"""Every verb and flag. Each verb names the `module:function` that runs it."""

import argparse
import math
from pathlib import Path
from typing import Any

from a2a_tui import __version__
from a2a_tui.protocol.task import State

_EXAMPLES = """\
examples:
  a2a-tui                                    open the console
  a2a-tui send --to data_analyst --attach orders.csv
  a2a-tui work --drain                       answer what is queued, then stop
  a2a-tui init team --remote git@example.com:acme/bus.git --as ann
  a2a-tui agent add counter --command 'wc -c'
"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="a2a-tui",
        description="A console and worker for a task bus in a git repository.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"a2a-tui {__version__}")
    _add_bus(parser, default=None)
    parser.set_defaults(run="console:console")
    verbs = parser.add_subparsers(title="verbs (with none, the console opens)", metavar="VERB")
    for add in (_add_setup, _add_agents, _add_sending, _add_working, _add_reading, _add_acting):
        add(verbs)
    return parser


def _add_setup(verbs: Any) -> None:
    init = _verb(verbs, "init", "setup:init", "make a bus, or adopt an existing one", bus=False)
    init.add_argument("directory", metavar="DIR", type=Path)
    init.add_argument("--remote", metavar="URL", help="the git repository to share it through")
    join = _verb(verbs, "join", "setup:join", "clone a bus", bus=False)
    join.add_argument("url", metavar="URL")
    join.add_argument("directory", metavar="DIR", type=Path)
    for verb in (init, join):
        verb.add_argument("--as", dest="name", help="your name on the bus (default: your login)")
    policy = _verb(verbs, "policy", "setup:policy", "show or set the bus's policy", json=True)
    policy.add_argument(
        "--auto-requeue", metavar="N", type=_count, help="free a stale claim up to N times a task"
    )


def _add_agents(verbs: Any) -> None:
    group = verbs.add_parser("agent", help="add, list or remove agents")
    _add_bus(group)
    actions = group.add_subparsers(required=True, metavar="ACTION")
    add = _verb(actions, "add", "agents:add", "run an agent here and publish its manifest")
    add.add_argument("name", metavar="NAME")
    kind = add.add_mutually_exclusive_group(required=True)
    kind.add_argument("--command", metavar="CMD", help="reads the request on stdin; has no shell")
    kind.add_argument("--builtin", choices=["data_analyst"])
    _many(add, "--capability", "C", "a method that it takes unaddressed; * and ? are wildcards")
    _many(add, "--trust", "SENDER", "take only your tasks and this sender's (default: anyone's)")
    _many(add, "--env", "NAME", "an environment variable to pass to it")
    add.add_argument("--description", metavar="TEXT", default="")
    add.add_argument("--timeout", metavar="S", type=_seconds, help="for one task (default 3600)")
    add.add_argument("--lease", metavar="S", type=_seconds, help="of a claim (default 300)")
    _verb(actions, "list", "agents:list_", "list the agents of the bus", json=True)
    remove = _verb(actions, "remove", "agents:remove", "stop running an agent here")
    remove.add_argument("name", metavar="NAME")
    remove.add_argument("--keep-manifest", action="store_true", help="it still runs elsewhere")


def _add_sending(verbs: Any) -> None:
    send = _verb(verbs, "send", "sending:send", "send a task and print its id")
    send.add_argument("text", metavar="TEXT", nargs="?")
    send.add_argument("--method", metavar="M", help="default: task.enqueue")
    send.add_argument("--to", metavar="AGENT")
    _many(send, "--param", "K=V", "a text parameter")
    _many(send, "--scope", "PATH", "a path in the code that the task will touch")
    send.add_argument("--id", help="default: a new UUID")
    send.add_argument(
        "--file", metavar="F", type=Path, nargs="+", action="extend", help="ready-made requests"
    )
    iterate = _verb(verbs, "iterate", "sending:iterate", "ask for a revision of an answer", id=True)
    iterate.add_argument("text", metavar="TEXT")
    retry = _verb(verbs, "retry", "sending:retry", "send a finished task again", id=True)
    for verb in (send, iterate):
        _many(verb, "--attach", "FILE", "a file to send along", type=Path)
    for verb in (send, iterate, retry):
        verb.add_argument("--wait", action="store_true", help="wait for the answer")


def _add_working(verbs: Any) -> None:
    work = _verb(verbs, "work", "working:work", "answer tasks with the agents configured here")
    until = work.add_mutually_exclusive_group()
    until.add_argument("--once", action="store_true", help="finish at most one task")
    until.add_argument("--drain", action="store_true", help="stop when nothing is left to take")
    _many(work, "--agent", "NAME", "only this agent")
    work.add_argument("--jobs", metavar="N", type=_positive, default=1, help="tasks at a time")
    _verb(verbs, "sync", "working:sync", "exchange with the remote, and send dropped files")


def _add_reading(verbs: Any) -> None:
    listing = _verb(verbs, "list", "reading:list_", "list tasks", json=True)
    listing.add_argument("--state", type=str.lower, choices=[state.value for state in State])
    _verb(verbs, "show", "reading:show_task", "show one task", id=True, json=True)
    _verb(verbs, "tree", "reading:tree", "show tasks under their parents", json=True)
    wait = _verb(verbs, "wait", "reading:wait_for", "wait for an answer", id=True, json=True)
    wait.add_argument("--timeout", metavar="S", type=_seconds)
    logs = _verb(verbs, "logs", "logs:logs", "print a task's log", id=True, json=True)
    logs.add_argument("-f", "--follow", action="store_true", help="until the task finishes")


def _add_acting(verbs: Any) -> None:
    _verb(verbs, "cancel", "acting:cancel_task", "stop a queued or running task", id=True)
    reject = _verb(verbs, "reject", "acting:reject_task", "refuse a queued task", id=True)
    assign = _verb(verbs, "assign", "acting:assign_task", "give a queued task to an agent", id=True)
    assign.add_argument("agent", metavar="AGENT")
    for verb in (reject, assign):
        verb.add_argument("--reason", metavar="TEXT", default="")
    listing = _verb(verbs, "escalations", "escalations:list_", "what needs a person", json=True)
    listing.add_argument("id", metavar="ID", nargs="?", help="show this one with its two sides")
    resolve = _verb(verbs, "resolve", "escalations:decide", "decide an escalation")
    resolve.add_argument("id", metavar="ID", help="the escalation's id")
    resolve.add_argument("--action", metavar="A", required=True)
    resolve.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")
    resolve.add_argument("--dry-run", action="store_true", help="only show what would move")


def _verb(
    verbs: Any,
    name: str,
    run: str,
    about: str,
    bus: bool = True,
    id: bool = False,
    json: bool = False,
) -> argparse.ArgumentParser:
    verb: argparse.ArgumentParser = verbs.add_parser(name, help=about, description=about)
    verb.set_defaults(run=run)
    if bus:
        _add_bus(verb)
    if id:
        verb.add_argument("id", metavar="ID", help="a task's id, or a unique start of it")
    if json:
        verb.add_argument("--json", action="store_true", help="print JSON")
    return verb


def _add_bus(parser: argparse.ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    about = "default: the bus around the current directory, else your personal bus"
    parser.add_argument("--bus", metavar="DIR", type=Path, default=default, help=about)


def _many(
    verb: argparse.ArgumentParser, flag: str, value: str, about: str, type: Any = str
) -> None:
    about = f"{about} (repeatable)"
    verb.add_argument(flag, metavar=value, action="append", default=[], type=type, help=about)


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def _positive(text: str) -> int:
    if _count(text) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
