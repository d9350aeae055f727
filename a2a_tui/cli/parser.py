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
        Verb("claim", "answer", "hold a task as a person"),
        Verb("steer", "send", "redirect a running task, keeping its edits"),
        Verb("cancel", "cancel", "stop a queued or running task"),
        Verb("retry", "retry", "send finished tasks again"),
        Verb("assign", "approve", "give a queued task to an agent"),
        Verb("code", "code", "review the branches of coding tasks"),
    ],
    "decide": [
        Verb("escalations", "escalations", "list what needs a person"),
        Verb("resolve", "escalations", "decide an escalation"),
        Verb("approve", "approve", "let a held task run"),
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
        Verb("sync", "sync", "exchange with the remote, and send dropped files"),
        Verb("report", "report", "sum up volume, failures, time to answer and cost"),
        Verb("audit", "audit", "check the whole history"),
        Verb("compact", "compact", "take finished tasks off the tip; they stay readable"),
    ],
}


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
    lines.append("With no verb, the console opens.")
    for title, verbs in VERBS.items():
        lines += ["", f"{title}:", *(f"  {verb.name:13}{verb.about}" for verb in verbs)]
    return "\n".join(lines)
