"""Recognise the rows of units and of totals that spreadsheets put around a table's data."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice

from a2a_tui.agents.analyst.database import Database
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading import value_formats
from a2a_tui.agents.analyst.reading.header_detection import Row
from a2a_tui.agents.analyst.reading.value_formats import DECIMAL

_LABEL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[][^\d()\[\]][^()\[\]]{0,14}[)\]]|[$€£¥₹₽%‰°]|°[CF]|USD|EUR|GBP|CHF|JPY|pcs|units?|count"
    r"|([kMGcmµμn]?(g|m|s|l|L|W|Wh|V|A|Hz|Pa|J|N|B|mol)|hPa|bar|K|t|h|min|ft|in|lbs?|oz|ppm|rpm"
    r"|days?|years?)[²³23]?(/[a-zA-Z]{1,3}[²³23]?)?"
)
_NO_UNIT = ("", "-", "—")
_FIGURE = re.compile(r"[^\w]{0,2}\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?\)?")
_ROWS_BELOW = 20


def drop_totals(database: Database, staged: str) -> list[str]:
    """Remove a last row that is labelled as a total and adds up. Return notes on it."""
    (last,) = database.row(f"SELECT coalesce(max(rowid), 0) FROM {staged}")
    cells = database.row(f"FROM {staged} WHERE rowid = ?", last) if last else ()
    if not _LABEL.fullmatch(next(filter(None, cells), "")):
        return []
    if any(_adds_up(database, staged, f"c{at}", last) for at, cell in enumerate(cells) if cell):
        database.rows(f"DELETE FROM {staged} WHERE rowid = ?", last)
        return ["Skipped the last row, which holds the totals of the others."]
    return ["The last row is labelled like totals but does not add up, so it counts as data."]


def _adds_up(database: Database, staged: str, column: str, last: int) -> bool:
    bare = value_formats.applied(value_formats.BARE_NUMBER, column)
    for decimal in DECIMAL.phrases:
        value = f"try_cast({value_formats.number(decimal)} AS DOUBLE)"
        others, total = database.row(
            f"SELECT sum({value}) FILTER (NOT final), max({value}) FILTER (final) "
            f"FROM (SELECT {bare} AS v, rowid = ? AS final FROM {staged})",
            last,
        )
        if others and total and math.isclose(others, total, rel_tol=1e-4):
            return True
    return False


def without_units(rows: Iterator[tuple[int, Row]], notes: list[str]) -> Iterator[tuple[int, Row]]:
    """Yield the rows, less a first row of nothing but units if one of them stands above numbers."""
    opening = list(islice(rows, 1 + _ROWS_BELOW))
    line, first = opening[0] if opening else (0, [])
    units = {at: cell for at, cell in enumerate(first) if cell not in _NO_UNIT}
    below = [row for _, row in opening[1:]]
    if all(map(_UNIT.fullmatch, units.values())) and any(_holds_figures(below, at) for at in units):
        notes.append(f"Skipped line {line}, which holds units: {quoted(' '.join(units.values()))}.")
        del opening[0]
    return chain(opening, rows)


def _holds_figures(rows: list[Row], at: int) -> bool:
    cells = [row[at] for row in rows if at < len(row) and row[at]]
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells) / 2
