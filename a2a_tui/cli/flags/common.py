"""What the verbs' declarations share."""

import argparse
import math
from pathlib import Path
from typing import Any

from a2a_tui.cli.help import examples


def add_verb(
    verbs: Any,
    name: str,
    run: str,
    about: str,
    bus: bool = True,
    id: bool = False,
    json: bool = False,
) -> argparse.ArgumentParser:
    verb = _add_parser(verbs, name, about)
    verb.set_defaults(run=run)
    if bus:
        add_bus(verb)
    if id:
        verb.add_argument("id", metavar="ID", help="a task's id, or a unique start of it")
    if json:
        verb.add_argument("--json", action="store_true", help="print JSON")
    return verb


def add_group(verbs: Any, name: str, about: str) -> Any:
    """A verb that only holds others."""
    group = _add_parser(verbs, name, about)
    add_bus(group)
    return group.add_subparsers(title="actions", required=True, metavar="ACTION")


def _add_parser(verbs: Any, name: str, about: str) -> argparse.ArgumentParser:
    verb: argparse.ArgumentParser = verbs.add_parser(
        name,
        help=about,
        description=about,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # Or a new flag could break a script that shortens an old one.
    )
    verb.epilog = examples(verb.prog)
    return verb


def add_bus(parser: argparse.ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    about = "default: the bus around the current directory, else your personal bus"
    parser.add_argument("--bus", metavar="DIR", type=Path, default=default, help=about)


def add_many(
    verb: argparse.ArgumentParser, flag: str, value: str, about: str, type: Any = str
) -> None:
    about = f"{about} (repeatable)"
    verb.add_argument(flag, metavar=value, action="append", default=[], type=type, help=about)


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above 0")


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def positive(text: str) -> int:
    if count(text) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
