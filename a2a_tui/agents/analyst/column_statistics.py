"""The figures for a table's columns, as values that JSON can hold.

Nulls are not among the distinct values. Whole numbers are exact up to 38 digits, and fractions are
64-bit floats. Times with a zone are given in UTC. Text is ordered by code point.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from a2a_tui.agents.analyst.database import (
    NUMERIC,
    UNORDERED,
    Column,
    Database,
    Table,
    fetchable,
    finite,
    json_value,
    stacked,
)

TOP_VALUES = 10
QUANTILES = {"p5": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
MAX_VALUE_LENGTH = 200
# Dividing by a power of two is exact, and keeps the sum of huge values finite.
_MEAN = (
    "CASE WHEN max(abs(v::DOUBLE)) > 1e280 THEN favg(v::DOUBLE / 2 ** 64) * 2 ** 64 "
    "ELSE favg(CASE WHEN abs(v::DOUBLE) <= 1e280 THEN v::DOUBLE END) END"
)


def table_figures(database: Database, table: Table, rows: int) -> list[tuple[dict[str, Any], int]]:
    """Return for each column its figures, and how many NaN or infinite values counted as null."""
    by_type = defaultdict(list)
    found: dict[str, Sequence[Any]] = {}
    for column in table.columns:
        by_type[column.type].append(column.sql)
    for kind, names in by_type.items():
        extremes = f"{fetchable('min(v)', kind)}, {fetchable('max(v)', kind)}"
        for cells in stacked(table.sql, names, rows):
            measured = database.rows(
                "SELECT col, count(v), count(*) - count(v), count(DISTINCT v), "
                f"{'NULL, NULL' if UNORDERED.fullmatch(kind) else extremes}, "
                f"{_MEAN if NUMERIC.fullmatch(kind) else 'NULL'} "
                f"FROM (SELECT col, {finite('v', kind)} AS v FROM {cells}) GROUP BY col"
            )
            found |= {name: rest for name, *rest in measured}
    figures = []
    for column in table.columns:
        filled, odd, distinct, low, high, mean = found.get(column.sql, (0, 0, 0, None, None, None))
        each = {
            "name": column.name,
            "type": column.type,
            "null_count": rows - filled,
            "distinct_count": distinct,
            "min": _shortened(low, column),
            "max": _shortened(high, column),
            "mean": mean,
        }
        figures.append((each, odd))
    return figures


def top_values(
    database: Database, table: Table, column: Column, limit: int = TOP_VALUES
) -> list[dict[str, Any]]:
    frequent = database.rows(
        f"SELECT {fetchable('v', column.type)}, count(*) AS times FROM {present(table, column)} "
        f"GROUP BY v ORDER BY times DESC, v LIMIT {limit}"
    )
    return [{"value": _shortened(value, column), "count": times} for value, times in frequent]


def column_detail(database: Database, table: Table, column: Column) -> dict[str, Any]:
    """Return the most frequent values and, for numbers, quantiles."""
    detail: dict[str, Any] = {"top_values": top_values(database, table, column)}
    if detail["top_values"] and NUMERIC.fullmatch(column.type):
        # Halved, so that the gap between two neighbours cannot overflow.
        (halves,) = database.row(
            f"SELECT quantile_cont(v::DOUBLE / 2, {list(QUANTILES.values())}) "
            f"FROM {present(table, column)}"
        )
        detail["quantiles"] = {name: at * 2 for name, at in zip(QUANTILES, halves, strict=True)}
    return detail


def present(table: Table, column: Column) -> str:
    """Return SQL for the column's values `v`, without its nulls."""
    value = finite(column.sql, column.type)
    return f"(SELECT {value} AS v FROM {table.sql} WHERE {value} IS NOT NULL)"


def _shortened(value: Any, column: Column) -> Any:
    value = json_value(value, column.type)
    is_long = isinstance(value, str) and len(value) > MAX_VALUE_LENGTH
    return value[: MAX_VALUE_LENGTH - 1] + "…" if is_long else value
