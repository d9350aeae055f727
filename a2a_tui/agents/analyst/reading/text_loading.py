"""Read a file as text and load its rows untyped, refusing what is unreadable or too large."""

import json
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import TextIO

from a2a_tui.agents.analyst.database import Database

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


def stage(
    database: Database, relation: str, rows: Iterable[Sequence[str | None]], names: Sized
) -> str:
    """Return a table with a text column for each name. `names` may grow as the rows are read."""
    path = database.scratch / f"{relation}.jsonl"
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    # JSON lets a file spell half a surrogate pair, which UTF-8 cannot hold.
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f'{{"cells":{encode(row)}}}\n' for row in rows)
    cells = ", ".join(f"nfc_normalize(cells[{at + 1}]) AS c{at}" for at in range(len(names)))
    database.rows(
        f"CREATE TABLE {relation}_text AS SELECT {cells or 'cells'} FROM read_json(?, "
        "format = 'newline_delimited', records = true, columns = {cells: 'VARCHAR[]'})",
        str(path),
    )
    path.unlink()
    return f"{relation}_text"
