"""Find the tables in a result, and draw them: prose wraps to fit, and a figure is never cut."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from a2a_tui.protocol.message_text import result_text
from a2a_tui.text import one_line

MAX_ROWS = 200
MAX_COLUMNS = 40
_WIDEST_WORD = 32
_WIDEST_CELL = 100
_GAP = 2
_MOST_TABLES = 10


@dataclass(frozen=True)
class Grid:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shown = [self.header, *self.rows[:MAX_ROWS]]
        count = max(map(len, shown))
        columns = [
            [row[index] if index < len(row) else Text() for row in shown]
            for index in range(min(count, MAX_COLUMNS))
        ]
        gaps = _GAP * (len(columns) - 1)
        widths = _fit(columns, options.max_width - gaps)
        table = Table(
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
            border_style="dim",
        )
        for (title, *cells), width in zip(columns, widths, strict=True):
            numeric = all(_is_figure(cell.plain) for cell in cells)
            for cell in (title, *cells):
                cell.justify = None  # The column decides.
            table.add_column(
                title, width=width, overflow="fold", justify="right" if numeric else "left"
            )
        for row in list(zip(*columns, strict=True))[1:]:
            table.add_row(*row)
        yield from console.render(table, options.update_width(max(1, sum(widths) + gaps)))
        if len(self.rows) > MAX_ROWS:
            yield Text(f"Only the first {MAX_ROWS} rows are shown.", "dim")
        if count > MAX_COLUMNS:
            yield Text(f"Only the first {MAX_COLUMNS} of {count} columns are shown.", "dim")


def _is_figure(text: str) -> bool:
    return text == "null" or not text.strip("0123456789.,+-%e() ")


def _fit(columns: list[list[Text]], room: int) -> list[int]:
    """Narrow the columns that can wrap between words, until all fit or none can."""
    widths = [min(_WIDEST_CELL, max(1, *(cell.cell_len for cell in cells))) for cells in columns]
    floors = [_longest_word(cells) for cells in columns]
    while sum(widths) > room:
        slack, index = max((widths[i] - floor, i) for i, floor in enumerate(floors))
        if slack <= 0:
            break
        widths[index] -= 1
    return widths


def _longest_word(cells: list[Text]) -> int:
    lengths = (cell_len(word) for cell in cells for word in cell.plain.split())
    return min(_WIDEST_WORD, max(lengths, default=1)) or 1


def split_result(result: Any) -> tuple[str, Any]:
    """Return a result's text, and the rest of it."""
    if isinstance(result, str):
        return result, {}
    words = result_text(result) if isinstance(result, dict) else ""
    if not (words and words in result.values()):
        return "", result
    said_in = next(key for key, value in result.items() if value == words and result_text({key: 1}))
    return words, {key: value for key, value in result.items() if key != said_in}


def tables_in(result: Any) -> tuple[dict[str, Grid], Any]:
    """Return a result's tables by name (the main one has none), and the rest of it."""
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
    """Return the value as a table, or None if a table would leave some of it out."""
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
