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
from a2a_tui.agents.analyst.instruction_words import (
    folded,
    further_wishes,
    in_quotes,
    without_files,
)
from a2a_tui.agents.analyst.reading.value_formats import without_conventions
from a2a_tui.agents.analyst.sql import query_process
from a2a_tui.agents.analyst.sql.query_check import reads_any
from a2a_tui.agents.analyst.sql.query_process import CSV, Limits
from a2a_tui.agents.analyst.sql.tables import by_name, export, listing
from a2a_tui.agents.analyst.task_history import NotUnderstood, Offer, Step, invalid, steps_of
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.text import counted

MAX_QUERY = 100_000
_FENCED = re.compile(r"```(?:sql)?\s(.*?)```", re.IGNORECASE | re.DOTALL)
_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n)*+(select|with)\b.*\bfrom\b", re.IGNORECASE | re.DOTALL)


def plain_sql(text: str) -> bool:
    """Return whether a text is SQL even though no method says so."""
    opening = _QUERY.match(text := unfenced(text))
    return bool(opening and (opening[1].isupper() or _parses(text)))


def analyse(job: Job, database: Database) -> dict[str, Any]:
    files = attached_files(job)
    sql, newest = _query_of(job), steps_of(job)[0]
    loaded = load_tables(job, database, files) if files or not sql else []
    if not sql:
        raise NotUnderstood("Which query should I run?", loaded, may_be_a_question=True)
    if loaded and (words := _wishes_beside(sql, newest, database, loaded)):
        reason = f"The query would run as it is, with nothing done about {in_quotes(words)}."
        offer = Offer("The query as it is", sql)
        raise NotUnderstood(reason, loaded, [offer], may_be_a_question=sql not in newest.text)
    export(database, tables := by_name(loaded))
    result = run_query(job, database, tables, sql)
    if "problem" in result:
        raise invalid(f"{result['problem']}\n{listing(tables)}")
    return result | ({"sql_source": f"offered as {newest.option}"} if newest.option else {})


def run_query(
    job: Job,
    database: Database,
    tables: dict[str, Table],
    sql: str,
    *,
    must_read_a_table: bool = False,
) -> dict[str, Any]:
    """Return the result of a query over the exported tables, or else its `problem`."""
    job.log("Running the query")
    result = run_apart(database.scratch, sql, list(tables), Limits())
    if "problem" in result:
        return result
    if must_read_a_table and not reads_any(database.connection, sql, list(tables)):
        return {"problem": "The query reads none of the tables."}
    shown, total = len(result["rows"]), result["row_count"]
    summary = f"{counted(total, 'row')}, {counted(len(result['columns']), 'column')}"
    if shown < total:
        shutil.move(database.scratch / CSV, job.output_dir / CSV)
        summary += f"; the first {shown:,} are here, and all are in {CSV}"
    notes = [f"{table.file_name}: {note}" for table in tables.values() for note in table.notes]
    return {"summary": summary, **result, "truncated": shown < total, "sql": sql, "notes": notes}


def _wishes_beside(sql: str, step: Step, database: Database, tables: list[Table]) -> list[str]:
    """Return the words around a query that ask for more than it, such as "and chart it"."""
    text = _FENCED.sub(" ", unicodedata.normalize("NFC", step.text))
    if unfenced(text) == sql:
        return []
    rest = folded(without_conventions(without_files(text, [t.file_name for t in tables], [])))
    if step.params.get("sql") or text != step.text:  # The words may say what the query does.
        return re.findall(r"\b(?:chart|plot|graph|draw)(?= (?:it|this|that|the)\b)", rest)
    return further_wishes(database, tables, rest, "query|sql|rerun|results?|mended|fixed|updated")


def _query_of(job: Job) -> str:
    """Return the newest query.

    A follow-up in words keeps it only if it brings data or mends a failure.
    """
    steps = steps_of(job)
    for step, earlier in zip(steps, [*steps[1:], None], strict=True):
        text = unfenced(step.text)
        given = step.params.get("sql") or step.result.get("sql")
        if sql := given or (text if plain_sql(text) or _parses(text) else ""):
            if not isinstance(sql, str) or len(sql) > MAX_QUERY:
                raise invalid(f"sql must be a text of at most {MAX_QUERY:,} characters.")
            return unicodedata.normalize("NFC", unfenced(sql))
        is_answered = earlier and ("rows" in earlier.result or earlier.was_asked_back)
        if is_answered and not step.params.get("attachments"):
            break
    return ""


def unfenced(text: str) -> str:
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
