"""The entry point. A verb's module is imported only when it runs, to keep start-up short."""

import importlib
import os
import sys
from collections.abc import Sequence

from a2a_tui.cli.output import say
from a2a_tui.cli.parser import build_parser
from a2a_tui.errors import BusError, InputError


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.read_only and arguments.run != parser.get_default("run"):
        parser.error("--read-only is for the console, and goes with no verb")
    module, _, function = arguments.run.partition(":")
    try:
        status: int = getattr(importlib.import_module(f"a2a_tui.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (BusError, OSError) as error:
        say(f"a2a-tui: {error}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return status
