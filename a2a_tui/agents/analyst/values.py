"""DuckDB's types, and its values as JSON can hold them."""

import re
from decimal import Decimal
from typing import Any

FLOATS = ("FLOAT", "DOUBLE")
NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")
UNORDERED = re.compile(r"(STRUCT|MAP|UNION|JSON|VARIANT|GEOMETRY|BLOB).*|.*\]", re.DOTALL)
MOMENT = re.compile(r"DATE|TIMESTAMP[A-Z_ ]*")


def finite(value: str, kind: str) -> str:
    """SQL in which NaN and infinity count as null."""
    return f"CASE WHEN isfinite({value}) THEN {value} END" if kind in FLOATS else value


def fetchable(value: str, kind: str) -> str:
    """Python's own types lack some of DuckDB's dates, and its zones need another package."""
    native = NUMERIC.fullmatch(kind) or kind == "BOOLEAN"
    return value if native else f"CAST({value} AS VARCHAR)"


def json_value(value: Any, kind: str) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, str) and MOMENT.fullmatch(kind):
        return re.sub(r"\+00$", "Z", re.sub(r"(?<=\d) (?=\d)", "T", value))
    return value
