"""The row of totals that spreadsheets put below a table."""

import math
import re

from a2a_tui.agents.analyst.database import Database
from a2a_tui.agents.analyst.reading import spellings
from a2a_tui.agents.analyst.reading.conventions import DECIMAL

_LABEL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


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
    bare = spellings.applied(spellings.BARE_NUMBER, column)
    for decimal in DECIMAL.phrases:
        value = f"try_cast({spellings.number(decimal)} AS DOUBLE)"
        others, total = database.row(
            f"SELECT sum({value}) FILTER (NOT final), max({value}) FILTER (final) "
            f"FROM (SELECT {bare} AS v, rowid = ? AS final FROM {staged})",
            last,
        )
        if others and total and math.isclose(others, total, rel_tol=1e-4):
            return True
    return False
