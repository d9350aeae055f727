"""Find the words and the tables in a result, whose shape is its agent's choice."""

import json
from itertools import islice
from typing import Any

from rich.text import Text

from a2a_tui.protocol.message_text import result_text
from a2a_tui.text import one_line
from a2a_tui.tui.documents.table import MAX_COLUMNS, MAX_ROWS, Grid

_MOST_TABLES = 10


def split_result(result: Any) -> tuple[str, Any]:
    """The words, and all the rest."""
    if isinstance(result, str):
        return result, {}
    words = result_text(result) if isinstance(result, dict) else ""
    if not (words and words in result.values()):
        return "", result
    said_in = next(key for key, value in result.items() if value == words and result_text({key: 1}))
    return words, {key: value for key, value in result.items() if key != said_in}


def tables_in(result: Any) -> tuple[dict[str, Grid], Any]:
    """The tables by name, the main one being nameless, and all the rest."""
    main = table_of(result) if isinstance(result, list) else None
    if not isinstance(result, dict):
        return ({"": main}, {}) if main else ({}, result)
    rest, tables = dict(result), {}
    if main := _columns_and_rows(result):
        tables[""] = main
        del rest["columns"], rest["rows"]
    for key, value in list(islice(rest.items(), 200)):
        if key and len(tables) < _MOST_TABLES and (table := table_of(value)):
            tables[key] = table
            del rest[key]
    return tables, rest


def table_of(value: Any) -> Grid | None:
    """Only if the table says all that the value does."""
    if isinstance(value, dict):
        return _columns_and_rows(value) if len(value) == 2 else None
    rows = value[: MAX_ROWS + 1] if isinstance(value, list) else []
    if not rows or not all(isinstance(row, dict) and row for row in rows):
        return None
    names = list(dict.fromkeys(name for row in rows for name in islice(row, MAX_COLUMNS + 1)))
    return _grid(names, [[row.get(name, "") for name in names[:MAX_COLUMNS]] for row in rows])


def _columns_and_rows(value: dict[str, Any]) -> Grid | None:
    columns, rows = value.get("columns"), value.get("rows")
    if not (columns and isinstance(columns, list) and isinstance(rows, list)):
        return None
    names = [c.get("name") if isinstance(c, dict) else c for c in columns[:1000]]
    if not all(isinstance(name, str) for name in names):
        return None
    cells = [
        [row.get(name, "") for name in names]
        if isinstance(row, dict) and row.keys() <= set(names)
        else row
        for row in rows[: MAX_ROWS + 1]
    ]
    return _grid(names, cells) if all(isinstance(row, list) for row in cells) else None


def _grid(names: list[Any], rows: list[list[Any]]) -> Grid | None:
    rows = [row[:MAX_COLUMNS] for row in rows]
    if any(isinstance(cell, dict | list) for row in rows for cell in row):
        return None
    return Grid([_cell(name) for name in names], [[_cell(cell) for cell in row] for row in rows])


def _cell(value: object) -> Text:
    if value is None:
        return Text("null", "dim")
    return Text(one_line(value if isinstance(value, str) else json.dumps(value)))
