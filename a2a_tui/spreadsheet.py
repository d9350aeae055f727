"""CSV that a spreadsheet opens as text, whatever another organisation put into a cell."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from a2a_tui.text import one_line


def safe_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Return the rows as CSV, with the mark by which Excel knows UTF-8. None is an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    """Return text that a spreadsheet will not take for a formula.

    A spreadsheet that splits at semicolons starts a cell there too, quotes or not.
    """
    return ";".join(map(_defused, one_line("" if value is None else str(value), 2000).split(";")))


def _defused(text: str) -> str:
    start = unicodedata.normalize("NFKC", text).lstrip(' "')
    return f"'{text}" if start.startswith(("=", "+", "-", "@")) else text
