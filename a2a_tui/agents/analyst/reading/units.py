"""The row of units that instruments and spreadsheets put below a header."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from a2a_tui.agents.analyst.phrases import quoted
from a2a_tui.agents.analyst.reading.layout import Row

_UNIT = re.compile(
    r"[(\[][^\d()\[\]][^()\[\]]{0,14}[)\]]|[$€£¥₹₽%‰°]|°[CF]|USD|EUR|GBP|CHF|JPY|pcs|units?|count"
    r"|([kMGcmµμn]?(g|m|s|l|L|W|Wh|V|A|Hz|Pa|J|N|B|mol)|hPa|bar|K|t|h|min|ft|in|lbs?|oz|ppm|rpm"
    r"|days?|years?)[²³23]?(/[a-zA-Z]{1,3}[²³23]?)?"
)
_NO_UNIT = ("", "-", "—")
_FIGURE = re.compile(r"[^\w]{0,2}\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?\)?")
_ROWS_BELOW = 20


def without_units(rows: Iterator[tuple[int, Row]], notes: list[str]) -> Iterator[tuple[int, Row]]:
    """A first row of nothing but units goes, if one of them stands above numbers."""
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
