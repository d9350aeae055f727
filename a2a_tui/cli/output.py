"""Data goes to stdout and messages to stderr. Both may hold foreign text, so both are inert."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TextIO

from a2a_tui.text import inert, one_line

_ACTIVE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def say(message: str) -> None:
    with suppress(OSError):  # The terminal may be gone; the work goes on.
        # In one write, or the lines of tasks that end together would run into each other.
        print(f"{inert(message)}\n", end="", file=sys.stderr, flush=True)


def status_line(text: str) -> None:
    """Show a line that the next one replaces, on a terminal only. An empty one clears it."""
    with suppress(OSError):
        if sys.stderr.isatty():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(
                f"\r\x1b[K{one_line(text, max(width - 1, 2))}", end="", file=sys.stderr, flush=True
            )


def flush_or_drop(stream: TextIO) -> None:
    """Flush a stream or discard its output, which Python would else exit with 120 for."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(text: str) -> None:
    print(inert(text))


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return _ACTIVE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def show_json(value: Any) -> None:
    print(as_json(value))


def as_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[one_line(cell, 300) for cell in row] for row in (header, *rows)]
    widths = [max(_width(line[column]) for line in lines) for column in range(len(header))]
    return "\n".join("  ".join(map(_padded, line, widths)).rstrip() for line in lines)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(as_table(header, rows))


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(cell: str) -> int:
    if cell.isascii():  # Most are, which spares the import.
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)
