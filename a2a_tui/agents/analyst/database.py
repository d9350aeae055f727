"""One task's DuckDB database. Its tables and columns go by names of our own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from a2a_tui.agents.handler import TaskFailed

MEMORY_LIMIT = "1GiB"
SPILL_LIMIT = "8GiB"
FLOATS = ("FLOAT", "DOUBLE")
NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")
UNORDERED = re.compile(r"(STRUCT|MAP|UNION|JSON|VARIANT|GEOMETRY|BLOB).*|.*\]", re.DOTALL)
MOMENT = re.compile(r"DATE|TIMESTAMP[A-Z_ ]*")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    sql: str
    """What a query calls it: c0, c1 and so on."""


@dataclass(frozen=True)
class Table:
    file_name: str
    sql: str
    """What a query calls it: t0, t1 and so on."""
    columns: list[Column]
    notes: list[str] = field(default_factory=list)
    """Whatever was skipped, assumed or converted in reading it."""


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    """Files are read from here under names of our own, as DuckDB takes any path for a glob."""

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, values).fetchall()

    def row(self, query: str, *values: object) -> tuple[Any, ...]:
        return self.rows(query, *values)[0]

    def columns(self, relation: str, names: list[str]) -> list[Column]:
        described = self.rows(f"DESCRIBE {relation}")
        return [Column(name, row[1], row[0]) for name, row in zip(names, described, strict=True)]


def stacked(relation: str, columns: list[str], rows: int) -> Iterator[str]:
    """Yield SQL for columns of one type as rows of `col` and `v`, without nulls, in batches."""
    size = max(1, min(250, 1_000_000 // (rows or 1)))
    for start in range(0, len(columns), size):
        names = ", ".join(columns[start : start + size])
        yield f"(UNPIVOT (SELECT {names} FROM {relation}) ON {names} INTO NAME col VALUE v)"


@contextmanager
def open_database() -> Iterator[Database]:
    # In the working directory, so that the worker's clean-up covers a killed process too.
    with TemporaryDirectory(prefix="analyst-", dir=".") as directory:
        scratch = Path(Path(directory).name)
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": MEMORY_LIMIT,
            "threads": 2,
            "temp_directory": str(scratch / "spill"),
            "max_temp_directory_size": SPILL_LIMIT,
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            try:
                yield Database(connection, scratch)
            except duckdb.OutOfMemoryException as error:
                raise TaskFailed(
                    f"The tables need more than {MEMORY_LIMIT} of memory or {SPILL_LIMIT} of "
                    "scratch space. Attach fewer rows or columns."
                ) from error


def finite(value: str, kind: str) -> str:
    """Return SQL in which NaN and infinity count as null."""
    return f"CASE WHEN isfinite({value}) THEN {value} END" if kind in FLOATS else value


def fetchable(value: str, kind: str) -> str:
    """Return SQL for a value that Python can fetch.

    Python's own types lack some of DuckDB's dates, and its zones need another package.
    """
    native = NUMERIC.fullmatch(kind) or kind == "BOOLEAN"
    return value if native else f"CAST({value} AS VARCHAR)"


def json_value(value: Any, kind: str) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, str) and MOMENT.fullmatch(kind):
        return re.sub(r"\+00$", "Z", re.sub(r"(?<=\d) (?=\d)", "T", value))
    return value
