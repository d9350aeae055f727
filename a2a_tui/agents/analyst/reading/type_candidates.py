"""What all the values of each text column can be read as.

Columns are judged many at a time, as a query for each would make a wide table slow.
"""

from dataclasses import dataclass, field, replace

from a2a_tui.agents.analyst.database import Database
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading import formats
from a2a_tui.agents.analyst.reading.formats import DATE_ORDER, DECIMAL, Question

_MOMENT_TYPE = (
    f"CASE WHEN bool_or({formats.HAS_ZONE}) THEN 'TIMESTAMP WITH TIME ZONE' "
    "WHEN bool_or(contains(v, ':')) THEN 'TIMESTAMP' ELSE 'DATE' END"
)
_PLAIN = f"CASE WHEN {formats.PLAIN_NUMBER} THEN v END"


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
