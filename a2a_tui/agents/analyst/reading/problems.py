"""Why a file is refused."""

from collections.abc import Iterator
from pathlib import Path

MAX_COLUMNS = 2000
MAX_LINE = 4 * 2**20


class Unreadable(Exception):
    """The message names the cause and the cure, and goes after the file's name."""


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Unreadable(f"it has more than {MAX_COLUMNS:,} columns, which is the limit.")


def text_lines(path: Path) -> Iterator[str]:
    """The file's lines with their ends, refusing what is no UTF-8 text or too long."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise Unreadable(f"line {number} is over the limit of {MAX_LINE:,} characters.")
            try:
                line.encode()
            except UnicodeEncodeError as error:
                raise Unreadable(
                    f"line {number} is not UTF-8 text. Save the file with the UTF-8 encoding "
                    '(in Excel, as "CSV UTF-8").'
                ) from error
            yield line
