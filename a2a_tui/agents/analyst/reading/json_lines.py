"""JSON Lines, or one JSON array of objects."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.reading.column_types import TextColumn, type_columns
from a2a_tui.agents.analyst.reading.text_loading import (
    LEGACY_ENCODING,
    Unreadable,
    check_width,
    open_text,
    stage,
    text_lines,
)
from a2a_tui.agents.analyst.reading.value_formats import Conventions

MAX_ARRAY = 32 * 2**20


def load_json_lines(
    database: Database, path: Path, relation: str, told: Conventions | None
) -> Table:
    kinds: dict[str, set[type]] = {}

    def rows() -> Iterator[list[str | None]]:
        for place, record in _records(path):
            if not isinstance(record, dict):
                raise Unreadable(f"{place} is not a JSON object, as each row has to be.")
            for key, value in record.items():
                kinds.setdefault(key, set()).add(type(value))
            check_width(len(kinds))
            yield [_cell(record.get(key)) for key in kinds]

    staged = stage(database, relation, rows(), kinds)
    if not kinds:
        raise Unreadable("it is empty.")
    columns = [
        TextColumn(
            key,
            f"c{index}",
            quoted=seen <= {str, type(None)},
            nested=bool(seen & {dict, list}),
        )
        for index, (key, seen) in enumerate(kinds.items())
    ]
    told = None if told is None else {"decimal": "point", **told}
    typed, notes = type_columns(database, staged, relation, columns, told)
    return Table(path.name, relation, typed, notes)


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    with open_text(path, errors="replace") as file:
        is_array = file.read(1024).lstrip().startswith("[")
    if not is_array:
        for number, line in enumerate(text_lines(path), 1):
            if line.strip():
                yield f"line {number}", _parse(line.rstrip(), number)
    elif path.stat().st_size > MAX_ARRAY:
        raise Unreadable("a JSON array may have 32 MiB at most. Save it as JSON Lines.")
    else:
        for number, record in enumerate(_parse(path.read_bytes(), 1), 1):
            yield f"item {number}", record


def _parse(source: str | bytes, first_line: int) -> Any:
    try:
        return json.loads(source)
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"line {first_line + error.lineno - 1} is not valid JSON ({error.msg}, at column "
            f"{error.colno}). A table has one object on each line."
        ) from error
    except UnicodeDecodeError as error:
        raise Unreadable(f"it {LEGACY_ENCODING}") from error
    except (RecursionError, ValueError) as error:
        raise Unreadable(
            f"line {first_line} is nested too deeply, or has a number of thousands of digits."
        ) from error


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return str(value).lower()
