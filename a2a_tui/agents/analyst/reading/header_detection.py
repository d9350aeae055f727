"""Find the separator and the header in the first rows of a delimited file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, takewhile

# On a tie the earlier one wins: commas turn up inside values far more often than the others.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_MAX_DETAILS = 10
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T].*)?")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    rows_above: int
    """Rows with something in them, such as a title, above the table."""
    has_header: bool


def find_layout(lines: list[str]) -> Layout:
    declared = re.fullmatch(r'"?sep=([^"\s]|\t)"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        separator, lines = declared[1], lines[1:]
    else:
        fits = {each: _fit(_rows(lines, each)) for each in _SEPARATORS}
        separator = max(fits, key=fits.__getitem__) if any(fits.values()) else _ONE_COLUMN
    rows = _rows(lines, separator)
    start = _table_start(rows) if rows else 0
    gap = len(list(takewhile(any, csv.reader(lines, delimiter=separator))))
    if start < gap <= _MAX_DETAILS and _is_new_table(rows[:gap], rows[gap:]):
        start = gap
    return Layout(separator, start + bool(declared), not _is_data(rows[start : start + 2]))


def _rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader)
    return list(islice(filter(any, rows), 200))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(rows: list[Row]) -> float:
    """Return how evenly a separator splits the rows; 0 if it only occurs inside some values."""
    width = _usual_width(rows)
    if width == 1:
        return 0
    even = sum(len(row) == width for row in rows)
    if len(rows[0]) == 1:
        split = [row for row in rows if len(row) > 1]
        decimal_commas = all(_NUMBER.fullmatch(",".join(row)) for row in split)
        below = rows[rows.index(split[0]) :]
        if decimal_commas or len(split) < 2 or len(split) <= len(below) / 2:
            return 0
    return even / len(rows)


def _table_start(rows: list[Row]) -> int:
    width = _usual_width(rows)
    if width == 1:
        return 0
    extent = max(_extent(row) for row in rows if len(row) == width)
    for index, row in enumerate(rows):
        if _is_remark(row, extent):
            continue
        # What stands above a row of data is its header, however sparse.
        if index and _filled(rows[index - 1]) > 1 and not _all_names(row):
            return index - 1
        return index
    return next((index for index, row in enumerate(rows) if _filled(row) > 1), 0)


def _is_new_table(above: list[Row], below: list[Row]) -> bool:
    """Return whether pairs like "Exported,today" end at an empty row, and a table follows."""
    if len(below) < 2 or any(_filled(row) > 2 for row in above):
        return False
    header, data = ([_kind(cell) for cell in row] for row in below[:2])
    unlike_above = all([_kind(cell) for cell in row] != data for row in above)
    return all(below[0]) and set(header) == {"text"} and header != data and unlike_above


def _is_remark(row: Row, extent: int) -> bool:
    """Return whether a row above a table of this many columns is a title, a detail or a group's
    name."""
    if row[0].startswith("#") and len(row) < extent:
        return True
    if _filled(row) <= 2 and row[0].endswith(":") and not row[-1].endswith(":"):
        return True
    return _filled(row) <= extent / 2 and (extent > 2 or bool(row[0]))


def _is_data(rows: list[Row]) -> bool:
    """Return whether the first of two rows holds numbers or dates just where the second does."""
    if len(rows) < 2 or _all_names(rows[0]):
        return False
    numbers = [cell for cell in rows[0] if _kind(cell) != "text"]
    for first in (0, 1):
        numbered = [str(first + step) for step in range(len(numbers))]
        if numbers == numbered and (first == 0 or 1 < len(numbers) < len(rows[0])):
            return False
    return all(_kind(a) == _kind(b) for a, b in zip(*rows, strict=False) if a and b)


def _all_names(row: Row) -> bool:
    return all(_kind(cell) == "text" or _YEAR.fullmatch(cell) for cell in row)


def _kind(cell: str) -> str:
    return "number" if _NUMBER.fullmatch(cell) else "date" if _DATE.fullmatch(cell) else "text"


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _extent(row: Row) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell)
