"""The table of verbs, and the argument parser that is built from it."""

import argparse
import importlib
from collections.abc import Sequence
from typing import NamedTuple

from a2a_tui import __version__
from a2a_tui.cli.arguments import add_bus, add_examples, add_parser
from a2a_tui.cli.commands.console import console


class Verb(NamedTuple):
    name: str
    module: str
    """Its file in `commands/`, whose `declare_NAME(parser)` adds its flags and binds its code."""
    about: str


VERBS = {
    "send and follow": [
        Verb("send", "send", "send a task and print its id"),
        Verb("iterate", "send", "ask for a revision of an answer"),
        Verb("wait", "wait", "wait for an answer"),
        Verb("collect", "collect", "save answers and their files, a folder for each task"),
        Verb("list", "list", "list tasks"),
        Verb("show", "show", "show one task"),
        Verb("tree", "list", "show tasks under their parents"),
        Verb("logs", "logs", "print a task's log"),
    ],
    "act on a task": [
        Verb("answer", "answer", "reply to a question, or answer a task as a person"),
        Verb("claim", "answer", "take a task, to answer it yourself"),
        Verb("steer", "send", "redirect a running task, keeping its edits"),
        Verb("cancel", "cancel", "stop a queued or running task"),
        Verb("retry", "retry", "send finished tasks again"),
        Verb("assign", "approve", "give a queued task to an agent"),
        Verb("code", "code", "review the branches of coding tasks"),
    ],
    "decide": [
        Verb("escalations", "escalations", "list what needs a person"),
        Verb("resolve", "escalations", "decide one of those"),
        Verb("approve", "approve", "let a task that awaits approval run"),
        Verb("reject", "approve", "refuse a queued task"),
    ],
    "run agents": [
        Verb("agent", "agent", "add, list, pause or remove agents; set whom they trust"),
        Verb("work", "work", "answer tasks with the agents configured here"),
        Verb("serve", "serve", "present an agent of the bus as an A2A server"),
        Verb("mcp", "mcp", "offer the bus to an editor's agent, over stdio"),
    ],
    "set up": [
        Verb("init", "init", "make a bus, or adopt an existing one"),
        Verb("join", "init", "clone a bus"),
        Verb("key", "key", "list, link, rotate or revoke keys"),
        Verb("partner", "partner", "list who takes part; remove someone, or restore them"),
        Verb("policy", "policy", "show or set the bus's policy"),
        Verb("notify", "notify", "have workers tell you when something needs you, or fails"),
        Verb("doctor", "doctor", "check the set-up, and say how to mend it"),
        Verb("completion", "completion", "print a script that completes these verbs in a shell"),
    ],
    "look after the bus": [
        Verb("sync", "sync", "fetch the news, and send what waits here"),
        Verb("report", "report", "sum up volume, failures, time to answer and cost"),
        Verb("audit", "audit", "check the whole history"),
        Verb("compact", "compact", "shrink the checkout; finished tasks stay readable"),
    ],
}
_MOST_USED = (
    ("", "open the console"),
    ("init DIR, or join URL", "make a bus, or take part in one"),
    ("send TEXT --to AGENT", "send a task"),
    ("wait ID", "print its answer when that comes"),
    ("list", "see all tasks"),
    ("escalations", "see what needs you"),
    ("work", "run this machine's agents"),
)


class _WithoutVerbs(argparse.RawDescriptionHelpFormatter):
    """Leaves the verbs out of `--help`, since the description lists them in groups."""

    def add_argument(self, action: argparse.Action) -> None:
        if action.nargs != argparse.PARSER:
            super().add_argument(action)


def build_parser(argv: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """Return a parser for `argv`, importing only the verb that it names; without it, all verbs."""
    parser = argparse.ArgumentParser(
        prog="a2a-tui", description=_overview(), formatter_class=_WithoutVerbs, allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"a2a-tui {__version__}")
    add_bus(parser, default=None)
    parser.add_argument(
        "--read-only", action="store_true", help="a console that only watches: no worker, no push"
    )
    add_examples(
        parser, "send --to data_analyst --attach orders.csv", "work --drain", "send --help"
    )
    parser.set_defaults(run=console)
    subparsers = parser.add_subparsers(metavar="[VERB]")
    verbs = [verb for group in VERBS.values() for verb in group]
    words = argv or ()
    first = next(iter(words[2:] if words and words[0] == "--bus" else words), "")
    for verb in [verb for verb in verbs if verb.name == first] or verbs:
        subparser = add_parser(subparsers, verb.name, verb.about)
        if argv is None or verb.name in argv:
            module = importlib.import_module(f"a2a_tui.cli.commands.{verb.module}")
            getattr(module, f"declare_{verb.name}")(subparser)
    return parser


def _overview() -> str:
    lines = ["A console and worker for a task bus in a git repository."]
    lines += ["", "most used:", *(f"  a2a-tui {words:27}{about}" for words, about in _MOST_USED)]
    for title, verbs in VERBS.items():
        lines += ["", f"{title}:", *(f"  {verb.name:13}{verb.about}" for verb in verbs)]
    return "\n".join(lines)
