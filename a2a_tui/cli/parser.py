"""The command line. Each verb names the `module:function` that runs it."""

import argparse

from a2a_tui import __version__
from a2a_tui.cli.flags import acting, agents, code, reading, sending, serving, setup, working
from a2a_tui.cli.flags.common import add_bus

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
    add_bus(parser, default=None)
    parser.add_argument(
        "--read-only", action="store_true", help="a console that only watches: no worker, no push"
    )
    parser.set_defaults(run="console:console")
    verbs = parser.add_subparsers(title="verbs (with none, the console opens)", metavar="VERB")
    for area in (setup, agents, sending, working, reading, acting, code, serving):
        area.declare(verbs)
    return parser
