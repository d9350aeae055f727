"""Offer queries for a table, guessed from a request that was not understood.

They are only ever offered, so a loose guess does no harm.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from a2a_tui.agents.analyst.charts.choice import groups_in, is_moment, is_number, measures_in
from a2a_tui.agents.analyst.database import FLOATS, Column, Database, Table
from a2a_tui.agents.analyst.instruction_words import (
    AGGREGATES,
    PERIODS,
    columns_wanted,
    folded,
    said_among,
    unused_words,
    values_named,
    without_columns,
    without_files,
)
from a2a_tui.agents.analyst.profiling import table_profile
from a2a_tui.agents.analyst.sql.tables import sql_name
from a2a_tui.agents.analyst.task_history import Offer
from a2a_tui.text import one_line

_WORDS = {"sum": "total", "mean": "average", "min": "minimum", "max": "maximum"}
_FORMATS = {"month": "%Y-%m", "year": "%Y", "day": "%Y-%m-%d"}
_LOWEST = re.compile(r"\b(least|fewest|bottom|(low|small|cold|cool|dri|cheap|short|calm)est)\b")
_RANKING = re.compile(r"\b(\w{3,}est|best|worst|most|least|top|bottom|which)\b")


@dataclass(frozen=True)
class _Group:
    words: str
    sql: str
    in_order: bool


def suggest(
    database: Database, name: str, table: Table, text: str
) -> tuple[list[Offer], list[Offer]]:
    """Return queries and charts, the likeliest first. `name` is the table's in SQL."""
    guess = _Guess(database, name, table, text)
    return list(islice(guess.queries(), 4)), list(islice(guess.charts(), 2))


class _Guess:
    def __init__(self, database: Database, name: str, table: Table, text: str) -> None:
        self._database, self._table = database, sql_name(database, name)
        names = [column.name for column in table.columns]
        text = without_files(text, [table.file_name], names)
        self._rest = without_columns(text, names)
        words = unused_words(self._rest, "|".join([*AGGREGATES.values(), *PERIODS.values()]))
        self._figures = {each["name"]: each for each in table_profile(database, table)["columns"]}
        distinct = {name: each["distinct_count"] for name, each in self._figures.items()}
        named, left_out = columns_wanted(text, names)
        meant = [c for c in table.columns if c.name in named | left_out or _resembles(c, words)]
        self._named = list(filter(is_number, meant))
        self._measures = self._named or measures_in(table.columns, distinct)[:3]
        self._aggregates = said_among(AGGREGATES, self._rest)[:1]
        self._conditions = [
            (f"{one_line(column.name, 40)} is {'in ' * is_moment(column)}{value}", column, value)
            for _, column, value in values_named(database, table, words)
        ]
        moment = next(filter(is_moment, [*meant, *table.columns]), None)
        periods = said_among(PERIODS, re.sub(r"(?<=month|.year|.week)s\b", "", self._rest))
        self._groups = [self._period(moment, periods[0])] if moment and periods else []
        self._groups += [self._group(column) for column in meant if not is_number(column)]
        self._usual_groups = list(map(self._group, groups_in(table.columns, distinct)[:2]))

    def queries(self) -> Iterator[Offer]:
        is_ranking = bool(_RANKING.search(self._rest))
        order = "ASC" if _LOWEST.search(self._rest) else "DESC"
        end = "lowest" if order == "ASC" else "highest"
        if not self._groups and is_ranking:
            for measure in self._measures[:2]:
                last = f"ORDER BY {self._name(measure.name)} {order} LIMIT 10"
                yield self._offer(f"the ten rows with the {end} {measure.name}", "*", last)
        elif not self._groups and (self._aggregates or self._conditions):
            yield from (self._offer(words, sql) for words, sql in islice(self._amounts(), 2))
        for words, amount in self._amounts():
            for group in self._groups[:2] or self._usual_groups:
                is_ranked = is_ranking or not group.in_order
                last = f"GROUP BY 1 ORDER BY {f'2 {order} LIMIT 10' if is_ranked else '1'}"
                about = f"{words} by {group.words}" + f", the {end} ten" * is_ranked
                yield self._offer(about, f"{group.sql}, {amount}", last)
        yield self._offer("the first 20 rows", "*", "LIMIT 20")

    def charts(self) -> Iterator[Offer]:
        (aggregate,) = self._aggregates or ["mean"]
        amounts = [f"{_WORDS.get(aggregate, aggregate)} {_said(c.name)}" for c in self._measures]
        is_count = aggregate == "count" or not amounts or (self._groups and not self._named)
        about = "A chart, of all rows" if self._conditions else "A chart"
        for amount in [*amounts[:1], "rows"] if is_count else amounts:
            for group in self._groups[:1] or self._usual_groups[:1]:
                yield Offer(about, f"chart {amount} by {group.words}")

    def _amounts(self) -> Iterator[tuple[str, str]]:
        """Yield what there is to add up, in words and in SQL."""
        rows = ("the number of rows", "count(*) AS row_count")
        is_count = self._aggregates == ["count"] or not self._measures
        if is_count and not self._named:
            yield rows
        for place, measure in enumerate(self._measures):
            for aggregate in {*self._aggregates} - {"count"} or ["sum", "mean"][bool(place) :]:
                word, figures = _WORDS.get(aggregate, aggregate), self._figures[measure.name]
                sql = f"{aggregate.replace('mean', 'avg')}({self._name(measure.name)})"
                is_large = max(abs(figures["min"] or 0), abs(figures["max"] or 0)) >= 1
                if is_large and (aggregate == "mean" or measure.type in FLOATS):
                    sql = f"round({sql}, 3)"
                yield f"{word} {measure.name}", f"{sql} AS {word}"
        if self._named or not is_count:
            yield rows

    def _offer(self, about: str, selected: str, last: str = "") -> Offer:
        tests: dict[str, list[str]] = {}
        for _, column, value in self._conditions:
            name, text = self._name(column.name), "'" + value.replace("'", "''") + "'"
            left, right = (f"year({name})", value) if is_moment(column) else (name, text)
            tests.setdefault(left, []).append(right)
        where = " AND ".join(
            f"{left} IN ({', '.join(right)})" if right[1:] else f"{left} = {right[0]}"
            for left, right in tests.items()
        )
        if where:
            about += ", where " + ", ".join(words for words, *_ in self._conditions)
        parts = (f"SELECT {selected} FROM {self._table}", where and f"WHERE {where}", last)
        return Offer(one_line(about[0].upper() + about[1:]), " ".join(filter(None, parts)))

    def _group(self, column: Column) -> _Group:
        if is_moment(column):
            return self._period(column, "month")
        return _Group(_said(column.name), self._name(column.name), in_order=False)

    def _period(self, column: Column, period: str) -> _Group:
        name, form = self._name(column.name), _FORMATS.get(period)
        start = f"strftime({name}, '{form}')" if form else f"date_trunc('{period}', {name})"
        return _Group(period, f"{start} AS {period}", in_order=True)

    def _name(self, name: str) -> str:
        return sql_name(self._database, name)


def _resembles(column: Column, words: list[str]) -> bool:
    """Return whether a word may mean the column, as "windiest" means wind."""
    name = folded(column.name)
    parts = [part for part in name.split() if len(part) > 3]
    starts = any(word.startswith(part) for word in words for part in parts)
    forms = [name, re.sub("y$", "ies", name)]
    return starts or any(get_close_matches(form, words, cutoff=0.8) for form in forms)


def _said(name: str) -> str:
    return name if re.fullmatch(r"\w{4,}", name) else f'"{name}"'
