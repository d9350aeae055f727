"""Markdown in which foreign text stays text, and which fits 80 columns unrendered."""

import re
import textwrap

from rich.cells import cell_len

from a2a_tui.text import one_line

# An underscore inside a word is no emphasis. The rest stops bare addresses becoming links.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_BLOCK_START = re.compile(r"^( *\d*)([-+=]|(?<=\d)[.)])(?=[-= ]|$)")


def escaped(text: str, limit: int = 2000) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text, limit))


def paragraph(text: str, bullet: str = "") -> str:
    lines = textwrap.wrap(escaped(text), 76, break_long_words=False, break_on_hyphens=False)
    indent = "\n" + " " * len(bullet)
    return bullet + indent.join(_BLOCK_START.sub(r"\1\\\2", line) for line in lines)


def bullets(items: list[str]) -> str:
    return "\n".join(paragraph(item, "- ") for item in items)


def table(header: list[str], rows: list[list[str]], right: set[int]) -> str:
    """Return a padded table in which the widest columns are cut until it fits."""
    places = range(len(header))
    widths = [max(3, *(cell_len(escaped(row[at])) for row in [header, *rows])) for at in places]
    room = 80 - 3 * len(header) - 1
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    rule = ["-" * (widths[at] - 1) + (":" if at in right else "-") for at in places]
    lines = [[_cell(row[at], widths[at], at in right) for at in places] for row in [header, *rows]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [lines[0], rule, *lines[1:]])


def _cell(text: str, width: int, right: bool) -> str:
    limit = width
    while cell_len(cell := escaped(text, limit)) > width:
        limit -= 1
    padding = " " * (width - cell_len(cell))
    return padding + cell if right else cell + padding


def quoted(text: str, limit: int = 60) -> str:
    return f'"{one_line(text, limit)}"'
