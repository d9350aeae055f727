"""Decide what a chart shows, from the sender's parameters and words or else from the table.

A number gives a histogram, a category bars, and a date a line. A further number is averaged in
place of counting rows, and a further column gives the colour. With no column named, it takes the
first date or category and the first number that is no identifier.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from a2a_tui.agents.analyst.database import MOMENT, NUMERIC, UNORDERED, Column, Table
from a2a_tui.agents.analyst.instruction_words import (
    AGGREGATES,
    PERIODS,
    columns_wanted,
    in_quotes,
    said_among,
    unused_words,
    without_columns,
    without_files,
)
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading.value_formats import without_conventions
from a2a_tui.agents.analyst.task_history import AskSender, Step, invalid

MAX_CATEGORIES = 30
MAX_COLORS = 10
_CHANNELS = ("x", "y", "color")
_MARKS = {
    "bar": "bars?|barchart|histogram",
    "line": "lines?",
    "area": "area",
    "point": "points?|scatter|scatterplot",
}
_CHART = r"charts?|plots?|graphs?|draw|visuali[sz](?:e|ation)|histogram"
_OVER_TIME = r"\b(?:time series|timeline|trend|date|time)\b"
_ONE_PERIOD = rf"\b(?:this|that|the same|one) (?:{'|'.join(PERIODS)})\b"
_KNOWN = "|".join(
    [
        *(words for each in (_MARKS, AGGREGATES, PERIODS) for words in each.values()),
        _CHART,
        _OVER_TIME,
        "by|per|over|against|vs|versus|across|each|colou?r(?:ed|s)?|split|grouped|broken down",
        "distribution|frequency|records|vega|lite|spec|specification|change|switch|rather|one",
    ]
)
_IDENTIFIER = re.compile(r"(.*[\W_])?(id|key|index|no|number|year)", re.IGNORECASE)


class CannotChart(Exception):
    """The chart would not be the one that was asked for. The message says why."""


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
    period: str | None = None
    """For dates along x. None leaves it to their span."""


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


def mentions_chart(text: str) -> bool:
    return bool(re.search(rf"\b(?:{_CHART})\b", text, re.IGNORECASE))


def own_words(steps: list[Step], tables: list[Table]) -> list[Step]:
    """Return the steps without what does not bear on the chart's shape.

    A request that was asked back is replaced by its reply.
    """
    files = [table.file_name for table in tables]
    names = [column.name for table in tables for column in table.columns]
    texts = ("" if step.was_asked_back else without_conventions(step.text) for step in steps)
    return [
        replace(step, text=without_files(text, files, names))
        for step, text in zip(steps, texts, strict=True)
    ]


def query_to_chart(steps: list[Step], names: list[str]) -> tuple[dict[str, Any], str | None] | None:
    """Return an earlier query's result and the mark, if all since has been "chart it" or a mark."""
    shaping = "|".join([*AGGREGATES.values(), *PERIODS.values(), _OVER_TIME, "histogram"])
    for at, step in enumerate(steps):
        if "rows" in step.result:
            return step.result, _option(steps[:at], "mark", _MARKS, names)
        rest = without_columns(step.text, names)
        has_more = step.params.keys() & {"aggregate", "period"} or step.params.get("attachments")
        is_shaped = names_in(step, names) or re.search(rf"\b(?:{shaping})\b", rest)
        if has_more or is_shaped or unused_words(rest, f"{_KNOWN}|results?|query|answer"):
            break
    return None


def choose(steps: list[Step], columns: list[Column], distinct: dict[str, int]) -> Choice:
    """Return the chart that the steps ask for. Raise CannotChart rather than ignore a word."""
    names = [column.name for column in columns]
    step = next((step for step in steps if names_in(step, names)), None)
    since = steps[: steps.index(step) + 1] if step else steps
    said = " ".join(without_columns(each.text, names) for each in since if not each.is_completed)
    _check_words(steps, step, said)
    picked = [_column(name, columns) for name in names_in(step, names)] if step else []
    mark = _option(steps, "mark", _MARKS, names)
    aggregate = _option(steps, "aggregate", AGGREGATES, names)
    period = _option(steps if any(map(is_moment, picked)) else since, "period", PERIODS, names)
    over_time = any(re.search(_OVER_TIME, without_columns(each.text, names)) for each in since)
    if (period or over_time) and not any(map(is_moment, picked)):
        picked = [_only_moment(columns), *picked]
    if len(picked) > len(_CHANNELS):
        raise AskSender("A chart shows up to three columns. Which ones should it be?")
    x, y, color = _placed(picked or _sensible(columns, distinct), step, columns)
    choice = Choice(x, y, color, mark, aggregate, named=bool(picked), period=period)
    _check_choice(choice, said, distinct, by_words=not (step and step.params.get("x")))
    return choice


def _check_words(steps: list[Step], naming: Step | None, said: str) -> None:
    if naming and "rows" in naming.result:
        raise CannotChart('Name the columns to chart, or say "chart it" for the query\'s result.')
    if words := re.findall(_ONE_PERIOD, said) or unused_words(said, _KNOWN):
        raise CannotChart(f"I do not know how to chart {in_quotes(words)}.")
    is_reply = len(steps) > 1 and steps[1].was_asked_back
    if is_reply and not ("\0" in said or mentions_chart(said) or said_among(PERIODS, said)):
        raise CannotChart("I still need to know what to chart.")
    if naming is steps[0] and naming.params.get("x"):
        given = [str(naming.params[key]) for key in _CHANNELS if naming.params.get(key)]
        if said.count("\0") > without_columns(naming.text, given).count("\0"):
            raise CannotChart("The text names other columns than x, y and color do.")


def _check_choice(choice: Choice, said: str, distinct: dict[str, int], *, by_words: bool) -> None:
    """Raise CannotChart if the words were all known, but the chart would not do as they say."""
    x, y, color = choice.x, choice.y, choice.color
    if choice.period and not is_moment(x):
        raise CannotChart(f"A chart by {choice.period} needs the dates along its x axis.")
    asked = set(said_among(AGGREGATES, said)) - {"count"}
    if y is None and asked and not re.search(r"\btotal (rows|records|count|number)", said):
        lacking = "say by what to group it" if is_number(x) else "name a column of numbers"
        raise CannotChart(f"For a chart of the {choice.aggregate}, {lacking}.")
    if y and re.search(r"\b(histogram|distribution)\b", said):
        raise CannotChart("A histogram shows how often the values of one column occur.")
    is_second = color and is_number(color) and distinct[color.name] > MAX_COLORS
    numbers = sum(is_number(column) for column in (x, y, color) if column)
    are_both = numbers > 1 and re.search(r"\0\W*(?:,|and)\W*\0 (by|per|over)\b", said)
    if by_words and (is_second or (are_both and choice.mark != "point")):
        raise CannotChart("A chart shows one column of numbers at a time.")


def _only_moment(columns: list[Column]) -> Column:
    moments = list(filter(is_moment, columns))
    if len(moments) > 1:
        raise CannotChart(f"Name the dates to chart by: {in_quotes([c.name for c in moments])}.")
    if not moments:
        raise CannotChart("The table has no column of dates to chart by.")
    return moments[0]


def _placed(
    picked: list[Column], step: Step | None, columns: list[Column]
) -> tuple[Column, Column | None, Column | None]:
    """Return the columns for x, y and colour."""
    if step and step.params.get("x"):
        x, y, color = (
            _column(str(step.params[key]), columns) if step.params.get(key) else None
            for key in _CHANNELS
        )
        if x and (y is None or is_number(y)):
            return x, y, color
    x, *rest = sorted(picked, key=lambda column: (is_number(column), not is_moment(column)))
    y = next(filter(is_number, rest), None)
    rest = [column for column in rest if column is not y]
    if y and (second := next(filter(is_number, rest), None)) and not is_number(x):
        x, y, rest = (x, second, [y]) if is_moment(x) else (y, second, [x])
    if len(rest) > 1:
        raise AskSender("Three columns need a number among them. Which two should I count by?")
    return x, y, next(iter(rest), None)


def _column(name: str, columns: list[Column]) -> Column:
    alike = [column for column in columns if column.name.casefold() == name.casefold()]
    if not alike:
        known = ", ".join(quoted(column.name) for column in columns[:50])
        raise AskSender(f"There is no column {quoted(name)}. Which of these do you mean: {known}?")
    return next((column for column in alike if column.name == name), alike[0])


def measures_in(columns: list[Column], distinct: dict[str, int]) -> list[Column]:
    """Return the columns of numbers that are worth adding up."""
    filled = (column for column in columns if distinct[column.name])
    return [c for c in filled if is_number(c) and not _IDENTIFIER.fullmatch(c.name)]


def groups_in(columns: list[Column], distinct: dict[str, int]) -> list[Column]:
    """Return the columns that are worth grouping by, dates first."""
    varied = [c for c in columns if distinct[c.name] > 1 and not UNORDERED.fullmatch(c.type)]
    few = (c for c in varied if distinct[c.name] <= MAX_CATEGORIES)
    return [*filter(is_moment, varied), *(c for c in few if not (is_number(c) or is_moment(c)))]


def _sensible(columns: list[Column], distinct: dict[str, int]) -> list[Column]:
    usable = [c for c in columns if distinct[c.name] and not UNORDERED.fullmatch(c.type)]
    if not usable:
        raise invalid("The table has no values to chart.")
    return groups_in(columns, distinct)[:1] + measures_in(columns, distinct)[:1] or usable[:1]


def _option(steps: list[Step], key: str, words: dict[str, str], names: list[str]) -> str | None:
    """Return the newest choice among `words`, as the parameter `key` or in the text."""
    for step in steps:
        given: Any = step.params.get(key)
        rest = str(given).lower() if given else without_columns(step.text, names)
        said = said_among(words, re.sub(r"\btotal (?=count|number)", "", rest))
        if len(said) > 1 and not step.is_completed:
            raise CannotChart(f"A chart has one {key}, and this names {in_quotes(said)}.")
        if said:
            return said[0]
        if given:
            raise invalid(f"{key} must be one of {', '.join(words)}.")
    return None
