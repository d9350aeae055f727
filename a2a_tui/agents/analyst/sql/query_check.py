"""Refuse what is more than a query over the tables, before DuckDB binds any of it.

A locked, read-only connection is the guard. This covers what that leaves open: table functions
that change state, and views of the settings, which hold this machine's paths.
"""

import json
from collections.abc import Iterator
from typing import Any

import duckdb

_TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")
_BARRED_FUNCTIONS = ("current_setting", "getenv", "json_serialize_plan", "write_log")
_SYSTEM_VIEWS = ("duckdb_", "pg_", "pragma_")
_READ_ONLY = "Only one read-only SELECT statement is run. (A PIVOT needs its IN list.)"


class Refused(Exception):
    pass


def screen(connection: duckdb.DuckDBPyConnection, sql: str, tables: list[str]) -> None:
    tree = _parsed(connection, sql)
    if tree.get("error_type") == "parser":
        raise Refused(f"The query is not valid SQL: {tree['error_message'][:500]}")
    if len(tree.get("statements", ())) != 1:
        raise Refused(_READ_ONLY)
    attached = {name.lower() for name in tables}
    for node in _nodes(tree):
        match node:
            case {"type": "INSERT_QUERY_NODE" | "UPDATE_QUERY_NODE" | "DELETE_QUERY_NODE"}:
                raise Refused(_READ_ONLY)
            case {"type": "TABLE_FUNCTION", "function": dict(call)}:
                if (name := call.get("function_name", "")).lower() not in _TABLE_FUNCTIONS:
                    raise _barred(name)
            case {"function_name": str(name)} if name.lower() in _BARRED_FUNCTIONS:
                raise _barred(name)
            case {"table_name": str(name)} if name.lower() not in attached:
                if name.lower().strip('"').startswith(_SYSTEM_VIEWS):
                    raise _barred(name)


def reads_any(connection: duckdb.DuckDBPyConnection, sql: str, tables: list[str]) -> bool:
    named = {str(node.get("table_name")).lower() for node in _nodes(_parsed(connection, sql))}
    return any(name.lower() in named for name in tables)


def _parsed(connection: duckdb.DuckDBPyConnection, sql: str) -> Any:
    return json.loads(connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])


def _barred(name: str) -> Refused:
    return Refused(f"{name[:60]} is not available: a query reads the attached tables alone.")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node
