"""Give a table of text its types, judging by every value and not by a sample."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from a2a_tui.agents.analyst.database import Column, Database, stacked
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading.errors import Unreadable
from a2a_tui.agents.analyst.reading.formats import DECIMAL, MISSING, Conventions, Question, applied
from a2a_tui.agents.analyst.reading.type_candidates import Interpretation, interpret
from a2a_tui.text import counted

_DATE_NAME = re.compile(r"date|datum|fecha|\bday\b|time|created|updated|_(at|on)$", re.IGNORECASE)
_DAY_ZERO = date(1899, 12, 30)
_SERIALS = range(18_264, 73_051)
"""The years 1950 to 2099."""


@dataclass(frozen=True)
class TextColumn:
    name: str
    sql: str
    quoted: bool = False
    """The format itself says that these are strings, so "12" is no number."""
    nested: bool = False


def type_columns(
    database: Database,
    staged: str,
    relation: str,
    columns: list[TextColumn],
    told: Conventions | None,
    separator: str = ",",
) -> tuple[list[Column], list[str]]:
    """Turn the table `staged` into `relation`. Return its columns and notes on the reading.

    With None for `told`, every value stays the text that it is.
    """
    if told is None:
        database.rows(f"ALTER TABLE {staged} RENAME TO {relation}")
        return [Column(column.name, "VARCHAR", column.sql) for column in columns], []
    meanings, missing = _survey(database, staged, columns)
    found = [meanings.get(column.sql, Interpretation()) for column in columns]
    typed, notes = [], []
    cleaned = {column.sql: column.sql for column in columns}
    values = dict(cleaned)
    for column, meaning in zip(columns, found, strict=True):
        about = f"Column {quoted(column.name)}"
        if meaning.note:
            notes.append(f"{about} {meaning.note}.")
        if not meaning.readings:
            typed.append(Column(column.name, "JSON" if column.nested else "VARCHAR", column.sql))
            continue
        choice = next(iter(meaning.readings))
        if meaning.question and len(meaning.readings) > 1:
            choice = _settle(about, meaning, meaning.question, found, told, separator)
            if choice != "point" or "," in meaning.example:
                phrase = meaning.question.phrases[choice]
                notes.append(f"{about}: assumed {phrase} in {quoted(meaning.example)}.")
        gaps, marker = missing.get(column.sql, (0, ""))
        if gaps:
            notes.append(
                f"{about}: {counted(gaps, 'value')} like {quoted(marker)} counted as null."
            )
        reading = meaning.readings[choice]
        cleaned[column.sql] = applied(reading.cleaned, column.sql)
        values[column.sql] = f"CAST({applied(reading.value, column.sql)} AS {reading.type})"
        typed.append(Column(column.name, reading.type, column.sql))
    database.rows(
        f"CREATE TABLE {relation} AS SELECT {_select_list(values)} "
        f"FROM (SELECT {_select_list(cleaned)} FROM {staged})"
    )
    database.rows(f"DROP TABLE {staged}")
    return typed, notes + _serial_dates(database, relation, typed)


def _serial_dates(database: Database, relation: str, columns: list[Column]) -> list[str]:
    """Return notes on the columns that may hold a spreadsheet's dates.

    Nothing in the file tells a spreadsheet's day count from any other number.
    """
    notes = []
    for column in columns:
        if column.type in ("BIGINT", "DOUBLE") and _DATE_NAME.search(column.name):
            low, high = database.row(f"SELECT min({column.sql}), max({column.sql}) FROM {relation}")
            if low is not None and low >= _SERIALS.start and high < _SERIALS.stop:
                notes.append(
                    f"Column {quoted(column.name)} was read as numbers, but may hold a "
                    f"spreadsheet's dates: {low} would be {_DAY_ZERO + timedelta(low)}. "
                    "If so, format it as dates and save the file again."
                )
    return notes


def _select_list(expressions: dict[str, str]) -> str:
    return ", ".join(f"{expression} AS {name}" for name, expression in expressions.items())


def _survey(
    database: Database, staged: str, columns: list[TextColumn]
) -> tuple[dict[str, Interpretation], dict[str, tuple[int, str]]]:
    """Return, by column, what it can be read as and its markers for gaps with an example."""
    (rows,) = database.row(f"SELECT count(*) FROM {staged}")
    strings = {column.sql for column in columns if column.quoted}
    meanings: dict[str, Interpretation] = {}
    missing: dict[str, tuple[int, str]] = {}
    for cells in stacked(staged, [column.sql for column in columns if not column.nested], rows):
        database.rows(
            f"CREATE OR REPLACE TABLE spelled AS SELECT col, v, count(*) AS times FROM {cells} "
            "GROUP BY col, v"
        )
        meanings |= interpret(database, f"(FROM spelled WHERE NOT {MISSING})", strings)
        gaps = database.rows(
            f"SELECT col, sum(times), min(v) FROM spelled WHERE {MISSING} GROUP BY col"
        )
        missing |= {name: (count, marker) for name, count, marker in gaps}
    return meanings, missing


def _settle(
    about: str,
    meaning: Interpretation,
    question: Question,
    found: list[Interpretation],
    told: Conventions,
    separator: str,
) -> str:
    """Choose between two readings that both fit: as told, or as the other columns show."""
    if question.parameter in told:
        return told[question.parameter]
    # Between commas, a quoted "1,5" is too weak a sign to turn 1.234 into a thousand.
    if question is DECIMAL and separator == "," and "." in meaning.example:
        return "point"
    shown = {choice for each in found if len(each.readings) == 1 for choice in each.readings}
    if len(shown := shown & set(question.phrases)) == 1:
        return shown.pop()
    if question is DECIMAL and (separator == "," or (separator != ";" and "." in meaning.example)):
        return "point"
    raise Unreadable(
        f"{about} is ambiguous: {quoted(meaning.example)} can be read "
        f"{' or '.join(map(quoted, question.phrases.values()))}, and no other value settles it. "
        f"Say which in the task's text, or send --param {question.parameter}="
        f"{' or '.join(question.phrases)}."
    )
