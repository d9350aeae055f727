"""CSV and its relatives.

The rows are split here because DuckDB's sniffer guesses without saying so: it may take data rows
for a preamble, or a ragged file for one column.
"""

import csv
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading.column_types import TextColumn, type_columns
from a2a_tui.agents.analyst.reading.header_detection import Row, find_layout
from a2a_tui.agents.analyst.reading.text_loading import (
    MAX_LINE,
    Unreadable,
    check_width,
    stage,
    text_lines,
)
from a2a_tui.agents.analyst.reading.unit_and_total_rows import drop_totals, without_units
from a2a_tui.agents.analyst.reading.value_formats import Conventions
from a2a_tui.text import counted

_CODE_FENCE = "```"


def load_delimited(
    database: Database, path: Path, relation: str, told: Conventions | None
) -> Table:
    csv.field_size_limit(MAX_LINE)
    opening = dropwhile(str.isspace, text_lines(path))
    try:
        layout = find_layout(list(islice(opening, 500)))
    except csv.Error as error:
        raise Unreadable(f"a quotation mark near its start is never closed ({error}).") from error
    rows = _numbered_rows(path, layout.separator)
    above = [" ".join(row) for _, row in islice(rows, layout.rows_above)]
    notes = []
    if above:
        notes.append(f"Skipped {counted(len(above), 'row')} above the table: {quoted(above[0])}.")
    first = next(rows, None)
    if first is None:
        raise Unreadable("it is empty.")
    header = first[1]
    check_width(len(header))
    if not layout.has_header:
        notes.append(f"Line {first[0]} looks like data, so the table was read with no header.")
        rows = chain([first], rows)
        header = [""] * len(header)
    else:
        rows = without_units(rows, notes)
    staged = stage(database, relation, _checked(rows, header, notes), header)
    notes += drop_totals(database, staged)
    columns = [
        TextColumn(name, f"c{index}")
        for index, name in enumerate(_distinct_names(header))
        if header[index] or database.row(f"SELECT count(c{index}) FROM {staged}")[0]
    ]
    typed, remarks = type_columns(database, staged, relation, columns, told, layout.separator)
    return Table(path.name, relation, typed, notes + remarks)


def _numbered_rows(path: Path, separator: str) -> Iterator[tuple[int, Row]]:
    """Yield each row that has something in it, with the line on which it starts."""
    plain = separator == "\t" and not _quotes_pair_up(path)
    reader = csv.reader(
        text_lines(path),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(
            f"the row at line {line} has a quotation mark that is not closed, or text after a "
            'closing one. Inside a quoted value, write " as "".'
        ) from error


def _quotes_pair_up(path: Path) -> bool:
    """Return whether the file's quotes enclose its values.

    Spreadsheets quote tab-separated values; most other programs write them as they are.
    """
    try:
        deque(csv.reader(text_lines(path), delimiter="\t", skipinitialspace=True, strict=True), 0)
    except csv.Error:
        return False
    return True


def _checked(
    rows: Iterable[tuple[int, Row]], header: Row, notes: list[str]
) -> Iterator[list[str | None]]:
    """Yield every row. A long one stops the reading; short ones get a note."""
    width = len(header)
    named = max((index for index, name in enumerate(header, 1) if name), default=width)
    short = first_short = 0
    for line, row in rows:
        if row == [_CODE_FENCE]:
            continue
        if len(row) > width and any(row[width:]):
            raise Unreadable(
                f"line {line} has {len(row)} fields, but the table has "
                f"{counted(width, 'column')}. Quote any value that contains the separator."
            )
        if len(row) < named:
            short, first_short = short + 1, first_short or line
        yield [cell or None for cell in row]
    if short:
        notes.append(
            f"Kept {counted(short, 'row')} with fewer than {named} fields, the first at line "
            f"{first_short}. The missing fields count as nulls."
        )


def _distinct_names(header: Row) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = unicodedata.normalize("NFC", cell) or f"column{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)
