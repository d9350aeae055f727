"""Format tasks and their outcomes as JSON and as plain text."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from a2a_tui.cli.output import as_json, as_table
from a2a_tui.protocol import sealed
from a2a_tui.protocol.escalation_words import action_in_words
from a2a_tui.protocol.message_text import request_text, result_text
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.task import State, Task
from a2a_tui.protocol.usage import Usage, without_usage
from a2a_tui.queries.live_progress import Progress
from a2a_tui.queries.task_detail import Artifact, Detail
from a2a_tui.queries.wait import Followed
from a2a_tui.text import listed, one_line, short_id, size_in_words
from a2a_tui.trust.signature_status import Signatures

_ROW_KEYS = (
    *("id", "state", "method", "sender_id", "timestamp", "parent_id", "processed_by", "delivered"),
    *("title", "recipient_id", "relation", "problem", "question_outcome", "steered_to"),
    *("batch", "after", "priority", "check_failed", "sealed", "stalled", "shared_progress"),
)


def task_json(task: Task, with_steps: Usage | None) -> dict[str, Any]:
    usage = {"usage": usage_json(task.usage), "total_usage": usage_json(with_steps)}
    return {key: getattr(task, key) for key in _ROW_KEYS} | {"title": task.json_title} | usage


def usage_json(usage: Usage | None) -> dict[str, Any] | None:
    return usage.as_json() if usage else None


def detail_json(followed: Followed, signatures: Signatures) -> dict[str, Any]:
    detail = followed.detail
    artifacts = [
        {"name": a.name, "type": a.type, "description": a.description, "path": a.path}
        for a in detail.artifacts
    ]
    whole = {"request": detail.request, "response": detail.response, "artifacts": artifacts}
    signed = {
        "request": signatures.request and asdict(signatures.request),
        **({"resent": asdict(signatures.resent)} if signatures.resent else {}),
        "response": signatures.response and asdict(signatures.response),
        "decisions": [
            {"action": decision.action, "decided_by": decision.decided_by} | asdict(signer)
            for decision, signer in signatures.decisions
        ],
    }
    return (
        task_json(detail.task, followed.usage)
        | whole
        | {"last_id": followed.last_id, "signatures": signed}
        | ({"readers": detail.readers, "locked": detail.task.locked} if detail.readers else {})
        | ({"answer_sealed": False} if detail.has_clear_answer else {})
    )


def remark(task: Task) -> str:
    is_opened = task.sealed and task.title != sealed.TITLE
    problem = None if task.stalled else task.problem  # Its state says that.
    notes = [is_opened and "sealed", problem, None if task.delivered else "not delivered"]
    notes.append(task.shared_progress and f"says: {task.shared_progress}")
    return "".join(f" [{note}]" for note in notes if note)


def detail_text(
    followed: Followed,
    signatures: Signatures,
    root: Path,
    progress: Progress | None = None,
    branch_fate: str = "",
) -> str:
    detail, task = followed.detail, followed.detail.task
    facts = {
        "id": task.id,
        "state": task.shown_state + ("" if task.delivered else " (not delivered)"),
        "problem": task.problem,
        "method": task.method != DEFAULT_METHOD and task.method,
        "from": ", ".join(filter(None, (task.sender_id, task.timestamp))),
        "to": task.recipient_id,
        "sealed to": listed(detail.readers, 50)
        + "; its answer is NOT sealed" * detail.has_clear_answer,
        "locked": task.locked,
        "parent": task.parent_id and f"{task.parent_id} ({task.relation})",
        "after": listed(task.after, 8),
        "last step": followed.last_id != task.id and followed.last_id,
        "held by": task.holder,
        "says": task.shared_progress,
        "answered by": task.processed_by,
        "branch": branch_fate,
        "usage": followed.usage and followed.usage.words,
        **(progress.in_full if progress else {}),
        "attached": ", ".join(file.name for file in detail.attachments),
        "request": signatures.request and str(signatures.request),
        "resent": signatures.resent and str(signatures.resent),
        "answer": signatures.response and str(signatures.response),
    }
    decided = [
        ("decision", f"{action_in_words(decision.action)} by {decision.decided_by} ({signer})")
        for decision, signer in signatures.decisions
    ]
    rows = (*facts.items(), *decided)
    parts = ["\n".join(f"{k + ':':13}{one_line(v, 800)}" for k, v in rows if v)]
    params = (detail.request or {}).get("params")
    if isinstance(params, dict) and (text := request_text(params)):
        parts.append(text)
    if detail.response:
        parts.append(outcome_text(detail, root, in_full=True))
    return "\n\n".join(parts)


def inputs_text(inputs: Sequence[Detail], more: Sequence[str], root: Path) -> Iterator[str]:
    """Yield a paragraph for each task that was waited for, set in so that it reads as a quote."""
    for detail in inputs:
        task = detail.task
        heading = one_line(f"After {short_id(task.id)} ({task.shown_state}): {task.title}", 200)
        outcome = outcome_text(detail, root) if detail.response else ""
        yield "\n".join([heading, *(f"  {line}" for line in outcome.splitlines())])
    if more:
        yield f"It also comes after {listed(more, 8)}. `a2a-tui show ID` shows each."


def outcome_text(detail: Detail, root: Path, *, in_full: bool = False) -> str:
    """Return how a task ended. Unless `in_full`, a summary stands for the whole result."""
    task, named = detail.task, shlex.quote(short_id(detail.task.id))
    last = []
    match detail.response:
        case _ if task.sealed and task.state is State.INVALID:
            body = f"{task.state}: {task.problem}"
        case _ if detail.is_answer_locked:
            body = f"{task.state}, but the answer cannot be opened here: {task.locked}"
        case {"error": {"code": code, "message": message}}:
            body = f"{task.state} ({code}): {message}"
        case {"result": {"status": "input-required"} as result}:
            body = f"{task.processed_by} asks: {result_text(result)}"
            last.append(f"Reply with: a2a-tui answer {named} TEXT")
        case {"result": {"text": str(text), **rest}} if not without_usage(rest):
            body = text
        case {"result": {"summary": str(summary), **rest}} if summary and not in_full:
            body = "\n".join([summary, *_notes(rest), *_query(rest), *_rows(rest)])
            if task.check_failed:
                last.append(f"Send the failure back to the agent: a2a-tui code fix {named}")
            last += [f"The whole result: a2a-tui show {named}"] if rest else []
        case {"result": result}:
            body = as_json(result)
        case _:
            body = f"{task.state}: {task.problem}"
    return "\n".join([body, *(_file(root, file, named) for file in detail.artifacts), *last])


def _notes(result: dict[Any, Any]) -> Iterator[str]:
    for key in ("notes", "warnings"):
        if isinstance(notes := result.get(key), list):
            yield from (f"{key[:-1]}: {one_line(str(note), 600)}" for note in notes)


def _query(result: dict[Any, Any]) -> Iterator[str]:
    """Yield a query that the sender did not write."""
    match result:
        case {"sql": str(sql), "sql_source": str(source)}:
            yield f"query, {one_line(source)}:"
            yield from (f"  {line}" for line in sql.splitlines())


def _rows(result: dict[Any, Any]) -> Iterator[str]:
    match result:
        case {"columns": list(names), "rows": list(rows)} if all(
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            yield as_table(_cells(names), map(_cells, rows))


def _cells(row: list[Any]) -> list[str]:
    return [cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) for cell in row]


def _file(root: Path, file: Artifact, task: str) -> str:
    """Return a file's line: its path, or how to get it if it is only in the history."""
    size = size_in_words(file.size)
    if file.is_sealed:
        how = f"sealed, so `a2a-tui wait {task}` makes a private copy"
        return f"file: {one_line(file.name, 1000)} ({size}; {how})"
    if os.path.exists(root / file.path):
        return f"file: {one_line(str(root / file.path), 1000)} ({size})"
    where = "not in the working tree; `o` in the console saves it"
    return f"file: {one_line(file.path, 1000)} ({size}; {where})"
