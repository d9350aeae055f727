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
    r"[(\[（][^\d()\[\]][^()\[\]]{0,20}[)\]）]|[$€£¥₹₽%‰°℃℉]|(°|deg(rees?)?) ?[CFK]?"
    r"|USD|EUR|GBP|CHF|JPY|pcs|units?|count|percent|celsius|fahrenheit|inch(es)?|mph|knots?"
    r"|([kMGcmµμn]?(g|m|s|l|W|Wh|V|A|Hz|Pa|J|N|B|mol)|hPa|bar|K|t|h|min|ft|in|lbs?|oz|ppm|rpm"
    r"|days?|years?)\^?[²³23]?(/[a-z]{1,3}\^?[²³23]?)?",
    re.IGNORECASE,
)
_DASHES = ("", "-", "--", "–", "—")
# What a row of units has over a column that has none.
_NO_UNIT = re.compile(
    r"[ymdhs]{1,4}([-/.: T][ymdhs]{2,4})+|date|time|utc|iso ?8601|text|string|category|id|none"
    r"|n/?a|no units?|units?:",
    re.IGNORECASE,
)
_MISSING = re.compile(r"nan|null|unknown|missing|tbd|#.*", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"[^\W\d].{0,19}|°.{0,9}")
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
    """Yield the rows, less a first row that holds units."""
    opening = list(islice(rows, 1 + _ROWS_BELOW))
    line, first = opening[0] if opening else (0, [])
    if _holds_units(first, [row for _, row in opening[1:]]):
        said = " ".join(cell for cell in first if cell not in _DASHES) or "-"
        notes.append(f"Skipped line {line}, which holds units: {quoted(said)}.")
        del opening[0]
    return chain(opening, rows)


def _holds_units(row: Row, below: list[Row]) -> bool:
    """Return whether a row has only words above the numbers, and no values above the rest."""
    figures = {at for at in range(len(row)) if _holds_figures(below, at)}
    filled = {at: cell for at, cell in enumerate(row) if cell not in _DASHES}
    if not filled:  # Under a single column, a dash is a missing value.
        return bool(figures) and len(row) > 1
    said = {at: cell for at, cell in filled.items() if not _NO_UNIT.fullmatch(cell)}
    known = {at for at, cell in said.items() if _UNIT.fullmatch(cell)}
    rest = {at: cell for at, cell in said.items() if at not in known}
    if not all(
        at in figures and _OTHER_UNIT.fullmatch(cell) and not _MISSING.fullmatch(cell)
        for at, cell in rest.items()
    ):
        return False
    # One strange word among numbers is more likely a bad value.
    return bool(known & figures) or len(set(rest.values())) > 1


def _holds_figures(rows: list[Row], at: int) -> bool:
    cells = [row[at] for row in rows if at < len(row) and row[at]]
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells) / 2
