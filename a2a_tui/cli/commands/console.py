"""No verb: open the console."""

import gc
import sys
from argparse import Namespace

from a2a_tui.errors import InputError


def console(arguments: Namespace) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the console needs a terminal; `a2a-tui --help` lists verbs for scripts")
    # Imports make many objects and no garbage, so collecting during them only delays the start.
    gc.disable()
    from a2a_tui.admin.init_and_join import find_bus
    from a2a_tui.tui.app import run_console

    gc.freeze()
    # Textual makes some twenty containers for each line that it draws. At Python's threshold of
    # 700, collecting takes a fifth of the time to open a screen.
    gc.set_threshold(50_000, 5, 5)
    gc.enable()
    return run_console(find_bus(arguments.bus), arguments.read_only)
