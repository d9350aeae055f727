"""The tables as a query sees them: under their files' names, with their own column names."""

import re
import unicodedata
from pathlib import Path

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.sql.query_process import TABLES
from a2a_tui.agents.analyst.task_history import invalid
from a2a_tui.text import one_line


def by_name(tables: list[Table]) -> dict[str, Table]:
    """Return the tables by the names that a query uses.

    Files that share a stem go by their whole names.
    """
    stems = [Path(table.file_name).stem for table in tables]
    folded = [stem.lower() for stem in stems]
    names = [
        stem if folded.count(stem.lower()) == 1 else table.file_name
        for stem, table in zip(stems, tables, strict=True)
    ]
    if len({name.lower() for name in names}) < len(names):
        raise invalid("Two attachments would get the same name in SQL. Rename one.")
    return {unicodedata.normalize("NFC", n): t for n, t in zip(names, tables, strict=True)}


def listing(tables: dict[str, Table]) -> str:
    """Return a sentence that names the tables and their columns."""
    described = "; ".join(
        f"{quoted(name)} ({', '.join(quoted(column.name) for column in table.columns)})"
        for name, table in tables.items()
    )
    if not tables:
        return "No table is attached (send --attach FILE)."
    return f"Tables: {one_line(described, 1500)}."


def export(database: Database, tables: dict[str, Table]) -> None:
    """Move the tables into the file that the query's process opens."""
    database.rows(f"ATTACH '{database.scratch / TABLES}' AS handed (STORAGE_VERSION 'latest')")
    for name, table in tables.items():
        columns = ", ".join(f"{c.sql} AS {_identifier(c.name or c.sql)}" for c in table.columns)
        database.rows(
            f"CREATE TABLE handed.main.{_identifier(name)} AS SELECT {columns} FROM {table.sql}"
        )
        database.rows(f"DROP TABLE {table.sql}")
    database.rows("DETACH handed")


def sql_name(database: Database, name: str) -> str:
    """Return a name as a person would write it in a query: in quotes only if it needs them."""
    reserved = "FROM duckdb_keywords() WHERE keyword_name = ? AND keyword_category <> 'unreserved'"
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
    return name if is_plain and not database.rows(reserved, name.lower()) else _identifier(name)


def _identifier(name: str) -> str:
    return '"' + name.encode(errors="replace").decode().replace('"', '""').replace("\0", "") + '"'
