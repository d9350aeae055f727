"""How a task ended, for a person to read."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from a2a_tui.cli.output import as_json, as_table
from a2a_tui.protocol.message_text import result_text
from a2a_tui.queries.task_detail import Artifact, Detail
from a2a_tui.text import one_line, short_id, size_in_words


def outcome_text(detail: Detail, root: Path, *, in_full: bool = False) -> str:
    """Unless `in_full`, a result that sums itself up is given by its summary."""
    task, named = detail.task, shlex.quote(short_id(detail.task.id))
    last = []
    match detail.response:
        case {"error": {"code": code, "message": message}}:
            body = f"{task.state} ({code}): {message}"
        case {"result": {"status": "input-required"} as result}:
            body = f"{task.processed_by} asks: {result_text(result)}"
            last.append(f"Reply with: a2a-tui answer {named} TEXT")
        case {"result": {"text": str(text), **rest}} if not rest:
            body = text
        case {"result": {"summary": str(summary), **rest}} if summary and not in_full:
            body = "\n".join([summary, *_notes(rest), *_rows(rest)])
            if task.check_failed:
                last.append(f"Send the failure back to the agent: a2a-tui code fix {named}")
            last += [f"The whole result: a2a-tui show {named}"] if rest else []
        case {"result": result}:
            body = as_json(result)
        case _:
            body = f"{task.state}: {task.problem}"
    return "\n".join([body, *(_file(root, file) for file in detail.artifacts), *last])


def _notes(result: dict[Any, Any]) -> Iterator[str]:
    for key in ("notes", "warnings"):
        if isinstance(listed := result.get(key), list):
            yield from (f"{key[:-1]}: {one_line(str(note), 600)}" for note in listed)


def _rows(result: dict[Any, Any]) -> Iterator[str]:
    match result:
        case {"columns": list(names), "rows": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            yield as_table(_cells(names), map(_cells, rows))


def _cells(row: list[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) for cell in row]


def _file(root: Path, file: Artifact) -> str:
    """A compacted task's files are only in the history."""
    size = size_in_words(file.size)
    if os.path.exists(root / file.path):
        return f"file: {one_line(str(root / file.path), 1000)} ({size})"
    where = "not in the working tree; `o` in the console saves it"
    return f"file: {one_line(file.path, 1000)} ({size}; {where})"
