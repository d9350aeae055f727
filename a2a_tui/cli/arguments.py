"""The argparse helpers, flags and value types that several verbs share."""

import argparse
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from a2a_tui.errors import InputError

Run = Callable[[Namespace], int]
"""Runs a verb, and returns its exit status."""


def add_parser(subparsers: Any, name: str, about: str) -> ArgumentParser:
    parser: ArgumentParser = subparsers.add_parser(
        name,
        help=about,
        description=about,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # Or a new flag could break a script that shortens an old one.
    )
    return parser


def bind(
    verb: ArgumentParser, run: Run, *, bus: bool = True, id: bool = False, json: bool = False
) -> None:
    """Set the function that runs a verb, and add `--bus`, a task's ID and `--json` as asked."""
    verb.set_defaults(run=run)
    if bus:
        add_bus(verb)
    if id:
        verb.add_argument("id", metavar="ID", help="a task's id, or a unique start of it")
    if json:
        verb.add_argument("--json", action="store_true", help="print JSON")


def add_actions(verb: ArgumentParser, *, required: bool = False) -> Any:
    """Give a verb subcommands, such as the `add` of `agent add`."""
    metavar = "ACTION" if required else "[ACTION]"
    return verb.add_subparsers(title="actions", required=required, metavar=metavar)


def add_action(
    actions: Any, name: str, run: Run, about: str, *, id: bool = False, json: bool = False
) -> ArgumentParser:
    bind(action := add_parser(actions, name, about), run, id=id, json=json)
    return action


def add_examples(parser: ArgumentParser, *lines: str) -> None:
    parser.epilog = "\n".join(["examples:", *(f"  a2a-tui {line}" for line in lines)])


def add_reason(verb: ArgumentParser) -> None:
    verb.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")


def add_as_of(verb: ArgumentParser) -> None:
    about = "as of a commit or a date, such as 2026-05-20 or '2h ago'"
    verb.add_argument("--at", metavar="WHEN", help=about)


def add_bus(parser: ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    about = "default: the bus around the current directory, else your personal bus"
    parser.add_argument("--bus", metavar="DIR", type=Path, default=default, help=about)


def add_many(verb: ArgumentParser, flag: str, value: str, about: str, type: Any = str) -> None:
    about = f"{about} (repeatable)"
    verb.add_argument(flag, metavar=value, action="append", default=[], type=type, help=about)


def add_permission(verb: ArgumentParser) -> None:
    add_many(
        verb, "--reader", "NAME", "your permission to pass a sealed task on to this participant"
    )


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")


def dollars(text: str) -> float:
    try:
        if 0 < (amount := float(text.strip().removeprefix("$"))) < math.inf:
            return amount
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not an amount of dollars above 0, such as 2.50")


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def positive(text: str) -> int:
    if count(text) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def key_values(flag: str, given: Iterable[str]) -> dict[str, str]:
    """Parse the values of a repeatable KEY=VALUE flag."""
    found = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} wants KEY=VALUE, not '{pair}'")
        found[key] = value
    return found
