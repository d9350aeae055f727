"""The sql_analysis capability."""

import json
import re
import shutil
import subprocess
import sys
import time
import unicodedata
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb
import psutil

from a2a_tui.agents.analyst.attachments import attached_files, load_tables
from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.sql import query_process
from a2a_tui.agents.analyst.sql.query_process import CSV, TABLES, Limits
from a2a_tui.agents.analyst.task_history import AskSender, invalid, steps_of
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.text import counted, one_line

MAX_QUERY = 100_000
_FENCED = re.compile(r"```(?:sql)?\s(.*?)```", re.IGNORECASE | re.DOTALL)
_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n)*+(select|with)\b.*\bfrom\b", re.IGNORECASE | re.DOTALL)


def plain_sql(text: str) -> bool:
    """Return whether a text is SQL even though no method says so."""
    opening = _QUERY.match(text := _unfenced(text))
    return bool(opening and (opening[1].isupper() or _parses(text)))


def analyse(job: Job, database: Database) -> dict[str, Any]:
    files = attached_files(job)
    sql = _query_of(job)
    tables = _by_name(load_tables(job, database, files) if files or not sql else [])
    listing = one_line("; ".join(_described(*each) for each in tables.items()), 1500)
    hint = f"Tables: {listing}." if tables else "No table is attached (send --attach FILE)."
    if not sql:
        raise AskSender(f"Which query should I run? Answer with one SELECT statement. {hint}")
    _export(database, tables)
    job.log("Running the query")
    result = run_apart(database.scratch, sql, list(tables), Limits())
    if "problem" in result:
        raise invalid(f"{result['problem']}\n{hint}")
    shown, total = len(result["rows"]), result["row_count"]
    summary = f"{counted(total, 'row')}, {counted(len(result['columns']), 'column')}"
    if shown < total:
        shutil.move(database.scratch / CSV, job.output_dir / CSV)
        summary += f"; the first {shown:,} are here, and all are in {CSV}"
    notes = [f"{table.file_name}: {note}" for table in tables.values() for note in table.notes]
    return {"summary": summary, **result, "truncated": shown < total, "sql": sql, "notes": notes}


def _query_of(job: Job) -> str:
    """Return the newest query.

    A follow-up in words keeps it only if it brings data or mends a failure.
    """
    steps = steps_of(job)
    for step, earlier in zip(steps, [*steps[1:], None], strict=True):
        text = _unfenced(step.text)
        if sql := step.params.get("sql") or (text if plain_sql(text) or _parses(text) else ""):
            if not isinstance(sql, str) or len(sql) > MAX_QUERY:
                raise invalid(f"sql must be a text of at most {MAX_QUERY:,} characters.")
            return unicodedata.normalize("NFC", _unfenced(sql))
        if earlier and "rows" in earlier.result and not step.params.get("attachments"):
            break
    return ""


def _unfenced(text: str) -> str:
    fenced = _FENCED.search(text)
    return (fenced[1] if fenced else text).strip().removeprefix("\ufeff")


def _parses(text: str) -> bool:
    """Return whether the text parses as SQL.

    To extract its statements would already carry out an IMPORT.
    """
    if not 0 < len(text) <= MAX_QUERY:
        return False
    with duckdb.connect(config={"enable_external_access": False}) as parser:
        query = "SELECT json_serialize_sql(?) ->> 'error_type'"
        return bool(parser.execute(query, [text]).fetchall()[0][0] != "parser")


def _by_name(tables: list[Table]) -> dict[str, Table]:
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


def _described(name: str, table: Table) -> str:
    return f"{quoted(name)} ({', '.join(quoted(column.name) for column in table.columns)})"


def _export(database: Database, tables: dict[str, Table]) -> None:
    database.rows(f"ATTACH '{database.scratch / TABLES}' AS handed (STORAGE_VERSION 'latest')")
    for name, table in tables.items():
        columns = ", ".join(f"{c.sql} AS {_identifier(c.name or c.sql)}" for c in table.columns)
        database.rows(
            f"CREATE TABLE handed.main.{_identifier(name)} AS SELECT {columns} FROM {table.sql}"
        )
        database.rows(f"DROP TABLE {table.sql}")
    database.rows("DETACH handed")


def _identifier(name: str) -> str:
    return '"' + name.encode(errors="replace").decode().replace('"', '""').replace("\0", "") + '"'


def run_apart(
    directory: Path, sql: str, tables: list[str], limits: query_process.Limits
) -> dict[str, Any]:
    order = {"sql": sql, "tables": tables, "limits": asdict(limits)}
    (directory / query_process.ORDER).write_text(json.dumps(order))
    # The import path is all that it learns of this environment: no key, and no home.
    environment = {"PYTHONPATH": str(Path(query_process.__file__).parents[4])}
    command = [sys.executable, "-P", "-m", query_process.__name__]
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr
    ) as process:
        try:
            _watch(process, limits)
        finally:
            process.kill()
    if process.returncode:
        raise TaskFailed(f"The query crashed DuckDB (exit status {process.returncode}).")
    answer: dict[str, Any] = json.loads((directory / query_process.ANSWER).read_bytes())
    if "limit" in answer:
        raise TaskFailed(answer["limit"], ErrorCode.LIMIT_REACHED)
    return answer


def _watch(process: subprocess.Popen[bytes], limits: query_process.Limits) -> None:
    deadline, watched = time.monotonic() + limits.seconds, psutil.Process(process.pid)
    while process.poll() is None:
        if time.monotonic() > deadline:
            message = f"The query ran past its limit of {limits.seconds:g} s."
            raise TaskFailed(message, ErrorCode.TIMED_OUT)
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            if watched.memory_info().rss > limits.memory_mib * 2**20:
                raise TaskFailed(limits.too_hungry, ErrorCode.LIMIT_REACHED)
            process.wait(0.02)
