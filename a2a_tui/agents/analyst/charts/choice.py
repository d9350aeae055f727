"""Decide what a chart shows, from the sender's parameters and words or else from the table."""

import re
from dataclasses import dataclass
from typing import Any

from a2a_tui.agents.analyst.database import MOMENT, NUMERIC, UNORDERED, Column
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.profile_options import columns_wanted
from a2a_tui.agents.analyst.task_history import AskSender, Step, invalid

MAX_CATEGORIES = 30
_CHANNELS = ("x", "y", "color")
_MARKS = {"bar": "bars?|histogram", "line": "lines?", "area": "area", "point": "points|scatter"}
_AGGREGATES = {
    "mean": "mean|average|avg",
    "median": "median",
    "min": "min|minimum",
    "max": "max|maximum",
    "count": "count|how many",
    "sum": "sum|total",
}
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|key|index|no|number|year)", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    x: Column
    y: Column | None
    """None counts rows."""
    color: Column | None
    mark: str | None
    aggregate: str | None
    named: bool
    """Whether the sender named the columns."""


def is_number(column: Column) -> bool:
    return bool(NUMERIC.fullmatch(column.type))


def is_moment(column: Column) -> bool:
    return bool(MOMENT.fullmatch(column.type))


def names_in(step: Step, names: list[str]) -> list[str]:
    """Return the names that a step mentions, in the order said, except that "price by year" puts
    the year first."""
    if given := [str(step.params[key]) for key in _CHANNELS if step.params.get(key)]:
        return given
    listed = step.params.get("columns") or step.params.get("columns_hint")
    if isinstance(listed, list):
        return list(map(str, listed))
    text = str(listed or step.text)
    wanted = columns_wanted(text, names)[0]
    spaced = text.casefold().replace("_", " ")
    found = sorted(wanted, key=lambda name: (spaced.find(name.casefold().replace("_", " ")), name))
    if re.search(r"\b(by|per|over|against|vs|versus)\b", spaced):
        found[:2] = found[1::-1]
    return found


def choose(steps: list[Step], columns: list[Column], distinct: dict[str, int]) -> Choice:
    names = [column.name for column in columns]
    step = next((step for step in steps if names_in(step, names)), None)
    picked = [_column(name, columns) for name in names_in(step, names)] if step else []
    if len(picked) > len(_CHANNELS):
        raise AskSender("A chart shows up to three columns. Which ones should it be?")
    mark = _option(steps, "mark", _MARKS, names)
    aggregate = _option(steps, "aggregate", _AGGREGATES, names)
    picked = picked or _sensible(columns, distinct)
    if step and step.params.get("x"):
        x, y, color = (
            _column(str(step.params[key]), columns) if step.params.get(key) else None
            for key in _CHANNELS
        )
        if x and (y is None or is_number(y)):
            return Choice(x, y, color, mark, aggregate, named=True)
    x, *rest = sorted(picked, key=lambda column: (is_number(column), not is_moment(column)))
    y = next(filter(is_number, rest), None)
    rest = [column for column in rest if column is not y]
    if y and (second := next(filter(is_number, rest), None)) and not is_number(x):
        x, y, rest = (x, second, [y]) if is_moment(x) else (y, second, [x])
    if len(rest) > 1:
        raise AskSender("Three columns need a number among them. Which two should I count by?")
    return Choice(x, y, next(iter(rest), None), mark, aggregate, named=bool(step))


def _column(name: str, columns: list[Column]) -> Column:
    alike = [column for column in columns if column.name.casefold() == name.casefold()]
    if not alike:
        known = ", ".join(quoted(column.name) for column in columns[:50])
        raise AskSender(f"There is no column {quoted(name)}. Which of these do you mean: {known}?")
    return next((column for column in alike if column.name == name), alike[0])


def _sensible(columns: list[Column], distinct: dict[str, int]) -> list[Column]:
    usable = [c for c in columns if distinct[c.name] and not UNORDERED.fullmatch(c.type)]
    measures = [c for c in usable if is_number(c) and not _IDENTIFIER.fullmatch(c.name)]
    groups = [c for c in usable if is_moment(c) and distinct[c.name] > 1]
    groups += [c for c in usable if not is_number(c) and 1 < distinct[c.name] <= MAX_CATEGORIES]
    if not usable:
        raise invalid("The table has no values to chart.")
    return groups[:1] + measures[:1] or usable[:1]


def _option(steps: list[Step], key: str, words: dict[str, str], names: list[str]) -> str | None:
    taken = {word for name in names for word in re.split(r"[\W_]+", name.casefold())}
    for step in steps:
        given: Any = step.params.get(key)
        said = [str(given).lower()] if given else re.findall(r"how many|\w+", step.text.lower())
        for option, pattern in words.items():
            if any(
                w == option or re.fullmatch(pattern, w) for w in said if given or w not in taken
            ):
                return option
        if given:
            raise invalid(f"{key} must be one of {', '.join(words)}.")
    return None
