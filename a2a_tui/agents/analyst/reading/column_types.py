"""Give a table of text its types, judging by every value and not by a sample.

Columns are judged many at a time, as a query for each would make a wide table slow.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from a2a_tui.agents.analyst.database import Column, Database, stacked
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading import value_formats as formats
from a2a_tui.agents.analyst.reading.text_loading import Unreadable
from a2a_tui.agents.analyst.reading.value_formats import (
    DATE_ORDER,
    DECIMAL,
    MISSING,
    Conventions,
    Question,
    applied,
)
from a2a_tui.text import counted

_MOMENT_TYPE = (
    f"CASE WHEN bool_or({formats.HAS_ZONE}) THEN 'TIMESTAMP WITH TIME ZONE' "
    "WHEN bool_or(contains(v, ':')) THEN 'TIMESTAMP' ELSE 'DATE' END"
)
_PLAIN = f"CASE WHEN {formats.PLAIN_NUMBER} THEN v END"
_DATE_NAME = re.compile(r"date|datum|fecha|\bday\b|time|created|updated|_(at|on)$", re.IGNORECASE)
_DAY_ZERO = date(1899, 12, 30)
_SERIALS = range(18_264, 73_051)
"""The years 1950 to 2099."""


@dataclass(frozen=True)
class Reading:
    type: str
    value: str
    """SQL over the text `v`."""
    cleaned: str = "v"
    """SQL that tidies `v` before `value` reads it."""


@dataclass(frozen=True)
class Interpretation:
    readings: dict[str, Reading] = field(default_factory=dict)
    """By the choice that each needs, or under "" if none matters. Empty for text."""
    question: Question | None = None
    example: str = ""
    """A value whose meaning depends on the choice."""
    note: str = ""


def interpret(database: Database, values: str, strings: set[str]) -> dict[str, Interpretation]:
    """Return what each column can be read as.

    `values` holds each column `col` with its distinct values `v`, without markers for gaps.

    The columns in `strings` can be dates, but never numbers.
    """
    grouped = formats.matches("-?[1-9][0-9]{0,2}[.][0-9]{3}")
    surveyed = database.rows(
        f"SELECT col, count(*), count({_PLAIN}), count({formats.BOOLEAN}), "
        f"count({formats.TIME}), count_if({formats.DATE_LIKE}), "
        f"count_if({formats.matches('[^A-Za-z0-9]{0,3}[0-9].*')}), count_if(contains(v, '.')), "
        f"count_if({grouped}), {_number_type(_PLAIN)} FROM {values} GROUP BY col"
    )
    found, dates, numbers = {}, [], []
    for name, total, plain, boolean, time, dated, digits, fractions, doubtful, kind in surveyed:
        if time == total:
            found[name] = Interpretation({"": Reading("TIME", formats.TIME)})
        elif boolean == total and name not in strings:
            found[name] = Interpretation({"": Reading("BOOLEAN", formats.BOOLEAN)})
        elif plain == total and name in strings:
            note = "holds numbers in quotation marks, so it was read as text"
            found[name] = Interpretation(note=note)
        elif plain == total and (not fractions or fractions > doubtful):
            # The usual case, at a fraction of the cost: not every point could group thousands.
            found[name] = Interpretation({"point" if fractions else "": Reading(kind, _PLAIN)})
        else:
            dates += [name] * (dated >= total / 2)
            numbers += [name] * (digits >= total / 2 and name not in strings)
    weighed = _weigh(database, _only(values, dates), DATE_ORDER, "v") if dates else {}
    found |= {name: each for name, each in weighed.items() if each.readings or each.note}
    if numbers := [name for name in numbers if name not in found]:
        found |= _numbers(database, _only(values, numbers))
    return found


def _only(values: str, names: list[str]) -> str:
    return f"(FROM {values} WHERE col IN (SELECT unnest({names})))"


def _numbers(database: Database, values: str) -> dict[str, Interpretation]:
    found = _weigh(database, values, DECIMAL, formats.BARE_NUMBER)
    for name, units, unit in database.rows(
        f"SELECT col, count(DISTINCT u), min(u) FROM (SELECT col, {formats.UNIT} AS u "
        f"FROM {values}) WHERE u <> '' GROUP BY col"
    ):
        if units > 1:
            del found[name]
        elif found[name].readings:
            note = f"was read as numbers, without the unit {quoted(unit)}"
            found[name] = replace(found[name], note=note)
    return found


def _weigh(
    database: Database, values: str, question: Question, cleaned: str
) -> dict[str, Interpretation]:
    """Read the values both ways, and keep each way that fits them all."""
    spelled = formats.moment if question is DATE_ORDER else formats.number
    one, other = question.phrases
    database.rows(
        f"CREATE OR REPLACE TABLE weighed AS SELECT col, cell, v, {spelled(one)} AS {one}, "
        f"{spelled(other)} AS {other} FROM (SELECT col, v AS cell, {cleaned} AS v FROM {values})"
    )
    ways = ", ".join(
        f"count({way}), {_MOMENT_TYPE if question is DATE_ORDER else _number_type(way)}, "
        f"min(cell) FILTER ({way} IS NULL)"
        for way in (one, other)
    )
    found = {}
    for name, total, example, *measured in database.rows(
        f"SELECT col, count(*), min(cell) FILTER ({one} IS DISTINCT FROM {other}), {ways} "
        "FROM weighed GROUP BY col"
    ):
        fits = {one: measured[:3], other: measured[3:]}
        readings = {
            choice if example else "": Reading(kind, spelled(choice), cleaned)
            for choice, (fitting, kind, _) in fits.items()
            if fitting == total
        }
        fitting, _, odd = max(fits.values(), key=lambda fit: fit[0])
        if readings or fitting < total / 2:
            found[name] = Interpretation(readings, question, example or "")
        elif odd.isdigit() and odd.startswith("0"):
            found[name] = Interpretation()
        else:
            held = "dates" if question is DATE_ORDER else "numbers"
            note = f"was read as text: it holds {held}, but also {quoted(odd)}"
            found[name] = Interpretation(note=note)
    return found


def _number_type(value: str) -> str:
    # Whole numbers too long for any integer type are identifiers, which a float would merge.
    # Data frames write whole numbers as 12.0 once a column has a gap.
    return (
        f"CASE WHEN NOT bool_and({formats.matches('[-+]?[0-9]+([.]0)?', value)}) THEN 'DOUBLE' "
        f"WHEN bool_and(try_cast({value} AS BIGINT) IS NOT NULL) THEN 'BIGINT' "
        f"WHEN bool_and(try_cast({value} AS HUGEINT) IS NOT NULL) THEN 'HUGEINT' "
        "ELSE 'VARCHAR' END"
    )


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
