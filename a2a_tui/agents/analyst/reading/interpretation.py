"""What all the values of one text column can be read as."""

from dataclasses import dataclass, field

from a2a_tui.agents.analyst.database import Database
from a2a_tui.agents.analyst.phrases import quoted
from a2a_tui.agents.analyst.reading import spellings
from a2a_tui.agents.analyst.reading.conventions import DATE_ORDER, DECIMAL, Question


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


def interpret(database: Database, values: str, *, only_dates: bool) -> Interpretation:
    """`values` is a table of the column's distinct values `v`, without markers for gaps."""
    total, plain, boolean, time, dated, digits = database.row(
        f"SELECT count(*), count_if({spellings.PLAIN_NUMBER}), count({spellings.BOOLEAN}), "
        f"count({spellings.TIME}), count_if({spellings.DATE_LIKE}), "
        f"count_if({spellings.matches('[^A-Za-z0-9]{0,3}[0-9].*')}) FROM {values}"
    )
    if not total:
        return Interpretation()
    if time == total:
        return Interpretation({"": Reading("TIME", spellings.TIME)})
    if boolean == total and not only_dates:
        return Interpretation({"": Reading("BOOLEAN", spellings.BOOLEAN)})
    if plain == total and only_dates:
        return Interpretation(note="holds numbers in quotation marks, so it was read as text")
    found = Interpretation()
    if dated >= total / 2:
        found = _weigh(database, values, DATE_ORDER, "v")
    if digits >= total / 2 and not (only_dates or found.readings or found.note):
        found = _numbers(database, values, plain=plain == total)
    return found


def _numbers(database: Database, values: str, *, plain: bool) -> Interpretation:
    if plain:
        return _plain_numbers(database, values)
    units = database.rows(f"SELECT DISTINCT {spellings.UNIT} AS u FROM {values} WHERE u <> ''")
    if len(units) > 1:
        return Interpretation()
    found = _weigh(database, values, DECIMAL, spellings.BARE_NUMBER)
    if units and found.readings:
        note = f"was read as numbers, without the unit {quoted(units[0][0])}"
        return Interpretation(found.readings, found.question, found.example, note)
    return found


def _plain_numbers(database: Database, values: str) -> Interpretation:
    """The usual case, at a fraction of the cost, unless every point could group thousands."""
    grouped = spellings.matches("-?[1-9][0-9]{0,2}[.][0-9]{3}")
    fractions, doubtful = database.row(
        f"SELECT count_if(contains(v, '.')), count_if({grouped}) FROM {values}"
    )
    value = f"CASE WHEN {spellings.PLAIN_NUMBER} THEN v END"
    if not fractions:
        return Interpretation({"": Reading(_number_type(database, values, "v"), value)})
    if fractions > doubtful:
        return Interpretation({"point": Reading("DOUBLE", value)})
    return _weigh(database, values, DECIMAL, "v")


def _weigh(database: Database, values: str, question: Question, cleaned: str) -> Interpretation:
    """Read the values both ways, and keep each way that fits them all."""
    spelled = spellings.moment if question is DATE_ORDER else spellings.number
    one, other = question.phrases
    database.rows(
        f"CREATE OR REPLACE TABLE weighed AS SELECT cell, v, {spelled(one)} AS {one}, "
        f"{spelled(other)} AS {other} FROM (SELECT v AS cell, {cleaned} AS v FROM {values})"
    )
    total, example, *fitting = database.row(
        f"SELECT count(*), min(cell) FILTER ({one} IS DISTINCT FROM {other}), "
        f"count({one}), count({other}) FROM weighed"
    )
    fits = dict(zip((one, other), fitting, strict=True))
    readings = {}
    for choice in (choice for choice in fits if fits[choice] == total):
        kind = (
            _moment_type(database)
            if question is DATE_ORDER
            else _number_type(database, "weighed", choice)
        )
        readings[choice if example else ""] = Reading(kind, spelled(choice), cleaned)
    best = max(fits, key=fits.__getitem__)
    if readings or fits[best] < total / 2:
        return Interpretation(readings, question, example or "")
    (odd,) = database.row(f"SELECT min(cell) FROM weighed WHERE {best} IS NULL")
    if odd.isdigit() and odd.startswith("0"):
        return Interpretation()
    kind = "dates" if question is DATE_ORDER else "numbers"
    return Interpretation(note=f"was read as text: it holds {kind}, but also {quoted(odd)}")


def _number_type(database: Database, table: str, column: str) -> str:
    whole, small, huge = database.row(
        f"SELECT bool_and({spellings.matches('[-+]?[0-9]+', column)}), "
        f"bool_and(try_cast({column} AS BIGINT) IS NOT NULL), "
        f"bool_and(try_cast({column} AS HUGEINT) IS NOT NULL) FROM {table}"
    )
    # Whole numbers too long for any integer type are identifiers, which a float would merge.
    integer = "BIGINT" if small else "HUGEINT" if huge else "VARCHAR"
    return integer if whole else "DOUBLE"


def _moment_type(database: Database) -> str:
    zoned, timed = database.row(
        f"SELECT bool_or({spellings.HAS_ZONE}), bool_or(contains(v, ':')) FROM weighed"
    )
    return "TIMESTAMP WITH TIME ZONE" if zoned else "TIMESTAMP" if timed else "DATE"
