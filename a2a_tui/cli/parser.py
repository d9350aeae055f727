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

_AREAS = (setup, agents, keys, sending, working, reading, acting, audit, code, serving)
_AREA_OF = {"list": reading, "show": reading, "send": sending}
"""For the verbs that scripts call in loops."""
_EXAMPLES = """\
examples:
  a2a-tui                                    open the console
  a2a-tui send --to data_analyst --attach orders.csv
  a2a-tui work --drain                       answer what is queued, then stop
  a2a-tui init team --remote git@example.com:acme/bus.git --as ann
  a2a-tui agent add counter --command 'wc -c'
"""


def build_parser(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """With arguments that plainly name a verb, other areas are left out, for a quicker start."""
    parser = argparse.ArgumentParser(
        prog="a2a-tui",
        description="A console and worker for a task bus in a git repository.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"a2a-tui {__version__}")
    add_bus(parser, default=None)
    parser.add_argument(
        "--read-only", action="store_true", help="a console that only watches: no worker, no push"
    )
    parser.set_defaults(run="console:console")
    verbs = parser.add_subparsers(title="verbs (with none, the console opens)", metavar="VERB")
    verb = next(iter(argv[2:] if argv and argv[0] == "--bus" else argv), "")
    for area in [_AREA_OF[verb]] if verb in _AREA_OF else _AREAS:
        area.declare(verbs)
    return parser
