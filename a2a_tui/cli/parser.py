"""The command line. Each verb names the `module:function` that runs it."""

import argparse
from collections.abc import Sequence

from a2a_tui import __version__
from a2a_tui.cli.flags import (
    acting,
    agents,
    audit,
    code,
    keys,
    reading,
    sending,
    serving,
    setup,
    working,
)
from a2a_tui.cli.flags.common import add_bus
from a2a_tui.cli.help import examples, overview

_AREAS = (setup, agents, keys, sending, working, reading, acting, audit, code, serving)
_AREA_OF = {"list": reading, "show": reading, "send": sending}
"""For the verbs that scripts call in loops."""


class _WithoutVerbs(argparse.RawDescriptionHelpFormatter):
    """The description lists them, in groups."""

    def add_argument(self, action: argparse.Action) -> None:
        if action.nargs != argparse.PARSER:
            super().add_argument(action)


def build_parser(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """With arguments that plainly name a verb, other areas are left out, for a quicker start."""
    parser = argparse.ArgumentParser(
        prog="a2a-tui",
        epilog=examples("a2a-tui"),
        formatter_class=_WithoutVerbs,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"a2a-tui {__version__}")
    add_bus(parser, default=None)
    parser.add_argument(
        "--read-only", action="store_true", help="a console that only watches: no worker, no push"
    )
    parser.set_defaults(run="console:console")
    verbs = parser.add_subparsers(metavar="[VERB]")
    named = next(iter(argv[2:] if argv and argv[0] == "--bus" else argv), "")
    if named in _AREA_OF:
        _AREA_OF[named].declare(verbs)
        return parser
    for area in _AREAS:
        area.declare(verbs)
    parser.description = overview({name: verb.description for name, verb in verbs.choices.items()})
    return parser
