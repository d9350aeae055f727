"""The figures for one column, as values that JSON can hold."""

import re
from decimal import Decimal
from typing import Any

from a2a_tui.agents.analyst.database import Column, Database, Table

TOP_VALUES = 10
QUANTILES = {"p5": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
MAX_VALUE_LENGTH = 200

_FLOATS = ("FLOAT", "DOUBLE")
_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")
_UNORDERED = re.compile(r"(STRUCT|MAP|UNION|JSON|VARIANT|GEOMETRY|BLOB).*|.*\]", re.DOTALL)
_MOMENT = re.compile(r"DATE|TIMESTAMP[A-Z_ ]*")


def column_figures(database: Database, table: Table, column: Column) -> dict[str, Any]:
    extremes = f"{_fetchable('min(v)', column)}, {_fetchable('max(v)', column)}"
    if _UNORDERED.fullmatch(column.type):
        extremes = "NULL, NULL"
    source = _values(table, column)
    nulls, distinct, low, high = database.row(
        f"SELECT count(*) - count(v), count(DISTINCT v), {extremes} FROM {source}"
    )
    mean = None
    if _NUMERIC.fullmatch(column.type) and low is not None:
        # Dividing by a power of two is exact, and keeps the sum of huge values finite.
        scale = 2.0**64 if max(abs(low), abs(high)) > 1e280 else 1.0
        mean = database.row(f"SELECT favg(v::DOUBLE / ?) FROM {source}", scale)[0] * scale
    return {
        "name": column.name,
        "type": column.type,
        "null_count": nulls,
        "distinct_count": distinct,
        "min": _json_value(low, column),
        "max": _json_value(high, column),
        "mean": mean,
    }


def column_detail(database: Database, table: Table, column: Column) -> dict[str, Any]:
    """The most frequent values and, for numbers, quantiles."""
    source = f"{_values(table, column)} WHERE v IS NOT NULL"
    frequent = database.rows(
        f"SELECT {_fetchable('v', column)}, count(*) AS times FROM {source} "
        f"GROUP BY v ORDER BY times DESC, v LIMIT {TOP_VALUES}"
    )
    detail: dict[str, Any] = {
        "top_values": [{"value": _json_value(v, column), "count": times} for v, times in frequent]
    }
    if frequent and _NUMERIC.fullmatch(column.type):
        # Halved, so that the gap between two neighbours cannot overflow.
        (halves,) = database.row(
            f"SELECT quantile_cont(v::DOUBLE / 2, {list(QUANTILES.values())}) FROM {source}"
        )
        detail["quantiles"] = {name: at * 2 for name, at in zip(QUANTILES, halves, strict=True)}
    return detail


def non_finite_count(database: Database, table: Table, column: Column) -> int:
    if column.type not in _FLOATS:
        return 0
    return int(
        database.row(f"SELECT count(*) FROM {table.sql} WHERE NOT isfinite({column.sql})")[0]
    )


def _values(table: Table, column: Column) -> str:
    value = column.sql
    if column.type in _FLOATS:
        value = f"CASE WHEN isfinite({value}) THEN {value} END"
    return f"(SELECT {value} AS v FROM {table.sql})"


def _fetchable(value: str, column: Column) -> str:
    """Python's own types lack some of DuckDB's dates, and its zones need another package."""
    native = _NUMERIC.fullmatch(column.type) or column.type == "BOOLEAN"
    return value if native else f"CAST({value} AS VARCHAR)"


def _json_value(value: Any, column: Column) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if not isinstance(value, str):
        return value
    if _MOMENT.fullmatch(column.type):
        return re.sub(r"\+00$", "Z", re.sub(r"(?<=\d) (?=\d)", "T", value))
    return value if len(value) <= MAX_VALUE_LENGTH else value[: MAX_VALUE_LENGTH - 1] + "…"
