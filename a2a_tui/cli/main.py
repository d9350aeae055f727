"""The entry point. A verb's module is imported only when it runs, to keep start-up short."""

import gc
import io
import os
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Sequence

from a2a_tui.cli.output import flush_or_drop, say
from a2a_tui.cli.parser import build_parser
from a2a_tui.errors import BusError, InputError, RemoteUnreachable


def main(argv: Sequence[str] | None = None) -> int:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed, as by `>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115 - open until the end
    threading.excepthook = _thread_crashed
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        from a2a_tui.cli.crash_report import report_crash

        report_crash(error)
        return 1


def _thread_crashed(crash: threading.ExceptHookArgs) -> None:
    from a2a_tui.cli.crash_report import report_crash

    if isinstance(crash.exc_value, Exception):
        report_crash(crash.exc_value)


def _run(argv: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As JSON requires, whatever the locale.
    parser = _load_parser(sys.argv[1:] if argv is None else argv)
    arguments = parser.parse_args(argv)
    if arguments.read_only and arguments.run != parser.get_default("run"):
        parser.error("--read-only is for the console, and goes with no verb")
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        if "opened" in arguments:
            from a2a_tui.cli.open_bus import tell_of_new_keys

            tell_of_new_keys(arguments.opened)
    except BrokenPipeError:
        return 0
    except (BusError, OSError) as error:
        say(f"a2a-tui: {error}")
        if isinstance(error, RemoteUnreachable) and error.advice:
            say(error.advice)
        return 2 if isinstance(error, InputError) else 1
    finally:
        flush_or_drop(sys.stdout)
        flush_or_drop(sys.stderr)
    return status


def _load_parser(argv: Sequence[str]) -> ArgumentParser:
    # Or pydantic reads the metadata of every installed package, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and no garbage, so collecting them only delays start and exit.
    gc.disable()
    try:
        return build_parser(argv)
    finally:
        gc.freeze()
        gc.enable()
