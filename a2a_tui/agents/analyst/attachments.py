"""Find the tables that a task is about, and load them."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import duckdb

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.instruction_words import columns_wanted
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.reading.delimited import load_delimited
from a2a_tui.agents.analyst.reading.json_lines import load_json_lines
from a2a_tui.agents.analyst.reading.parquet import load_parquet
from a2a_tui.agents.analyst.reading.text_loading import Unreadable
from a2a_tui.agents.analyst.reading.value_formats import Conventions, conventions_in
from a2a_tui.agents.analyst.task_history import AskSender, steps_of
from a2a_tui.agents.earlier_tasks import earlier_tasks
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.sandbox.choose import INSIDE_VARIABLE
from a2a_tui.text import one_line

Loader = Callable[[Database, Path, str, Conventions | None], Table]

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


def attached_files(job: Job, *, beside_tables: bool = False) -> list[Path]:
    """Return the task's own attachments in the order sent or, if it has none, those that it
    inherits, or else those that the tasks before it made.

    With `beside_tables`, a contract or a document of its own joins the inherited tables.
    """
    listed = job.params.get("attachments")
    entries = listed if isinstance(listed, list) else []
    order = [entry.get("name") for entry in entries if isinstance(entry, dict)]
    files = _files_in(job.input_dir)
    files.sort(key=lambda at: order.index(at.name) if at.name in order else len(order))
    if job.context_dir and not any(map(is_table, files) if beside_tables else files):
        own = {path.name for path in files}
        inherited = _files_in(job.context_dir / "attachments")
        files += [path for path in inherited if path.name not in own]
    if not any(map(is_table, files) if beside_tables else files):
        files += _made_earlier(job, {path.name for path in files})
    return files


def _made_earlier(job: Job, taken: set[str]) -> list[Path]:
    """Return the files of the tasks that it waited for. Where names repeat, each gains its id."""
    made = [(task.id, name, at) for task in earlier_tasks(job) for name, at in task.files.items()]
    if any(is_table(path) for *_, path in made):
        # Beside a table, a JSON file would pass for the sender's contract.
        made = [each for each in made if each[2].suffix.lower() != ".json"]
    uses, found = Counter([*taken, *(path.name for *_, path in made)]), []
    for number, (task_id, name, path) in enumerate(made):
        if uses[path.name] > 1:
            unique = f"{task_id}-{name}".replace("/", "-").encode()[-200:].decode(errors="ignore")
            # A sandbox's inputs are read-only, and no hard link may lead out of them.
            is_confined = INSIDE_VARIABLE in os.environ
            root = Path(tempfile.gettempdir()) if is_confined else job.input_dir.parent
            link = root / "renamed" / str(number) / unique
            if not link.exists():
                link.parent.mkdir(parents=True)
                (shutil.copyfile if is_confined else os.link)(path, link)
            path = link
        found.append(path)
    return found


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _LOADERS


def conventions_of(job: Job) -> Conventions:
    """Return what the sender has said of the data, since they attached it."""
    told: Conventions = {}
    for step in steps_of(job):
        told = conventions_in(step.params, step.text) | told
        if step.params.get("attachments") and step.result.get("status") != "input-required":
            break
    return told


def chosen_table(job: Job, tables: list[Table], columns: set[str]) -> Table:
    """Return the table that the sender named, or else the only one with most of these columns."""
    names = {table.file_name: table for table in tables}
    stems = {Path(name).stem: name for name in names}
    for step in steps_of(job) if len(tables) > 1 else ():
        said = str(step.params.get("table") or step.text)
        named = columns_wanted(said, [*names, *stems])[0]
        meant = [t for name, t in names.items() if {name, Path(name).stem} & named]
        if len(meant) == 1:
            return meant[0]
    fits = [len(columns & {column.name for column in table.columns}) for table in tables]
    if fits.count(max(fits)) > 1:
        raise AskSender(f"Which table do you mean: {' or '.join(map(quoted, names))}?")
    return tables[fits.index(max(fits))]


def load_tables(
    job: Job, database: Database, files: list[Path], *, as_text: bool = False
) -> list[Table]:
    told = None if as_text else conventions_of(job)
    for loaders in (_LOADERS, _LAST_RESORT):
        if found := [path for path in files if path.suffix.lower() in loaders]:
            break
    else:
        earlier = " No task that it came after left one among its files." if job.after_dir else ""
        raise TaskFailed(_what_to_attach(files) + earlier, ErrorCode.INVALID_PARAMS)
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
