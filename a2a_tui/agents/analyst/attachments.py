"""Find the tables that a task is about, and load them."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.phrases import quoted
from a2a_tui.agents.analyst.reading.conventions import Conventions
from a2a_tui.agents.analyst.reading.delimited import load_delimited
from a2a_tui.agents.analyst.reading.json_lines import load_json_lines
from a2a_tui.agents.analyst.reading.parquet import load_parquet
from a2a_tui.agents.analyst.reading.problems import Unreadable
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.text import one_line

Loader = Callable[[Database, Path, str, Conventions], Table]

_LOADERS: dict[str, Loader] = {
    ".csv": load_delimited,
    ".tsv": load_delimited,
    ".tab": load_delimited,
    ".jsonl": load_json_lines,
    ".ndjson": load_json_lines,
    ".parquet": load_parquet,
    ".pq": load_parquet,
}
# Beside a table, these are more likely a read-me or a schema.
_LAST_RESORT: dict[str, Loader] = {".txt": load_delimited, ".json": load_json_lines}


def attached_files(job: Job) -> list[Path]:
    """The task's own attachments in the order sent or, if it has none, those that it inherits."""
    listed = job.params.get("attachments")
    entries = listed if isinstance(listed, list) else []
    order = [entry.get("name") for entry in entries if isinstance(entry, dict)]
    files = _files_in(job.input_dir)
    if not files and job.context_dir:
        return _files_in(job.context_dir / "attachments")
    return sorted(files, key=lambda at: order.index(at.name) if at.name in order else len(order))


def load_tables(job: Job, database: Database, files: list[Path], told: Conventions) -> list[Table]:
    for loaders in (_LOADERS, _LAST_RESORT):
        if found := [path for path in files if path.suffix.lower() in loaders]:
            break
    else:
        raise TaskFailed(_what_to_attach(files), ErrorCode.INVALID_PARAMS)
    tables = []
    for index, path in enumerate(found):
        job.log(f"Reading {quoted(path.name)}")
        try:
            tables.append(loaders[path.suffix.lower()](database, path, f"t{index}", told))
        except (Unreadable, duckdb.InvalidInputException) as error:
            message = f"Cannot read {quoted(path.name)}: {one_line(str(error), 500)}"
            raise TaskFailed(message, ErrorCode.INVALID_PARAMS) from error
    return tables


def _files_in(directory: Path) -> list[Path]:
    return sorted(path for path in directory.glob("*") if path.is_file() and not path.is_symlink())


def _what_to_attach(files: list[Path]) -> str:
    names = ", ".join(quoted(path.name) for path in files[:5])
    problem = f"No table among the attachments ({names})." if files else "No table is attached."
    return (
        f"{problem} Attach a .csv, .tsv, .jsonl or .parquet file (send --attach FILE); save a "
        "spreadsheet as CSV first. A link or path in the request is never opened."
    )
