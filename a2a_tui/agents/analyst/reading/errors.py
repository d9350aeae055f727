"""Why a file is refused."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

MAX_COLUMNS = 2000
MAX_LINE = 4 * 2**20
LEGACY_ENCODING = (
    "is not UTF-8 or UTF-16 text. The file is probably in a legacy code page, such as "
    'Windows-1252 or Windows-1251. Save it with the UTF-8 encoding (in Excel, as "CSV UTF-8").'
)


class Unreadable(Exception):
    """The message names the cause and the cure, and goes after the file's name."""


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns, which is the limit.")


def open_text(path: Path, errors: str) -> TextIO:
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors=errors, newline="")


def text_lines(path: Path) -> Iterator[str]:
    """Yield the file's lines with their ends, refusing what is no Unicode text or too long."""
    number = 0
    with open_text(path, errors="surrogateescape") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise Unreadable(f"line {number} is over the limit of {MAX_LINE:,} characters.")
                line.encode()
                yield line
        except UnicodeEncodeError as error:
            raise Unreadable(f"line {number} {LEGACY_ENCODING}") from error
        except UnicodeError as error:
            raise Unreadable(f"it starts as {file.encoding} text, but is damaged.") from error
