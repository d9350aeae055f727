"""The process that runs one query, in a directory that holds the tables and its order."""

import csv
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from a2a_tui.agents.analyst.database import fetchable, json_value
from a2a_tui.agents.analyst.sql.query_check import Refused, screen

TABLES, ORDER, ANSWER, CSV = "tables.duckdb", "order.json", "answer.json", "result.csv"
_NESTED = re.compile(r"(STRUCT|MAP|TUPLE)\(.*|.*\]", re.DOTALL)


@dataclass(frozen=True)
class Limits:
    seconds: float = 60
    memory_mib: int = 1536
    """The whole process. DuckDB spills to disk at two thirds of it."""
    spill_mib: int = 2048
    csv_mib: int = 64
    rows: int = 1000
    """In the result itself."""
    inline_bytes: int = 2**20

    @property
    def too_hungry(self) -> str:
        return (
            f"The query needs more than its limit of {self.memory_mib:,} MiB of memory and "
            f"{self.spill_mib:,} MiB of scratch space."
        )


def locked_connection(limits: Limits) -> duckdb.DuckDBPyConnection:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        "allow_persistent_secrets": False,
        "python_enable_replacements": False,
        "memory_limit": f"{limits.memory_mib * 2 // 3}MiB",
        "threads": 2,
        "temp_directory": "query-spill",
    }
    connection = duckdb.connect(TABLES, read_only=True, config=settings)
    connection.execute(
        f"SET max_temp_directory_size = '{limits.spill_mib}MiB'; SET TimeZone = 'UTC'; "
        "SET enable_progress_bar = false; SET enable_external_access = false; "
        "SET lock_configuration = true"
    )
    return connection


def _answer(sql: str, tables: list[str], limits: Limits) -> dict[str, Any]:
    try:
        with locked_connection(limits) as connection:
            screen(connection, sql, tables)
            return _fetched(connection, sql, limits)
    except Refused as refusal:
        return {"problem": str(refusal)}
    except (duckdb.OutOfMemoryException, MemoryError):
        return {"limit": limits.too_hungry}
    except duckdb.PermissionException:
        return {"problem": "A query reads the attached tables alone, each by its file's stem."}
    except (duckdb.Error, RecursionError, UnicodeError) as error:
        return {"problem": f"The query failed. {str(error)[:1000]}"}


def _fetched(connection: duckdb.DuckDBPyConnection, sql: str, limits: Limits) -> dict[str, Any]:
    relation = connection.sql(sql)
    names, types = relation.columns, [str(each) for each in relation.types]
    plain = ", ".join(
        f"to_json(#{at})::VARCHAR" if _NESTED.fullmatch(kind) else fetchable(f"#{at}", kind)
        for at, kind in enumerate(types, 1)
    )
    connection.execute(f"SELECT {plain} FROM query(?)", [sql])
    rows: list[list[Any]] = []
    total = inline_bytes = 0
    with open(CSV, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        while batch := connection.fetchmany(500):
            total += len(batch)
            writer.writerows(batch)
            if file.tell() > limits.csv_mib * 2**20:
                return {"limit": f"The result is over the limit of {limits.csv_mib} MiB as CSV."}
            for row in batch[: limits.rows - len(rows)]:
                if inline_bytes <= limits.inline_bytes:
                    cells = [_cell(value, kind) for value, kind in zip(row, types, strict=True)]
                    inline_bytes += len(json.dumps(cells))
                    rows += [cells] * (inline_bytes <= limits.inline_bytes)
    return {"columns": names, "rows": rows, "row_count": total}


def _cell(value: Any, kind: str) -> Any:
    if value is not None and _NESTED.fullmatch(kind):
        return json.loads(value, parse_constant=lambda _: None)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return json_value(value, kind)


if __name__ == "__main__":
    order = json.loads(Path(ORDER).read_bytes())
    answer = _answer(order["sql"], order["tables"], Limits(**order["limits"]))
    Path(ANSWER).write_text(json.dumps(answer))
