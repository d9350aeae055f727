"""Tasks as JSON and as plain text."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from a2a_tui.cli.outcome import outcome_text
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.task import Task
from a2a_tui.queries.wait import Followed
from a2a_tui.text import one_line
from a2a_tui.trust.signature_status import Signatures

_ROW_KEYS = (
    *("id", "state", "method", "sender_id", "timestamp", "parent_id", "processed_by", "delivered"),
    *("title", "recipient_id", "relation", "problem"),
)


def task_json(task: Task) -> dict[str, Any]:
    return {key: getattr(task, key) for key in _ROW_KEYS}


def detail_json(followed: Followed, signatures: Signatures) -> dict[str, Any]:
    detail = followed.detail
    artifacts = [
        {"name": a.name, "type": a.type, "description": a.description, "path": a.path}
        for a in detail.artifacts
    ]
    whole = {"request": detail.request, "response": detail.response, "artifacts": artifacts}
    signed = {
        "request": signatures.request and asdict(signatures.request),
        "response": signatures.response and asdict(signatures.response),
        "decisions": [
            {"action": decision.action, "decided_by": decision.decided_by} | asdict(signer)
            for decision, signer in signatures.decisions
        ],
    }
    return task_json(detail.task) | whole | {"last_id": followed.last_id, "signatures": signed}


def remark(task: Task) -> str:
    notes = [task.problem, None if task.delivered else "not delivered"]
    return "".join(f" [{note}]" for note in notes if note)


def detail_text(followed: Followed, signatures: Signatures, root: Path) -> str:
    detail, task = followed.detail, followed.detail.task
    facts = {
        "id": task.id,
        "state": task.state + ("" if task.delivered else " (not delivered)"),
        "problem": task.problem,
        "method": task.method,
        "from": ", ".join(filter(None, (task.sender_id, task.timestamp))),
        "to": task.recipient_id,
        "parent": task.parent_id and f"{task.parent_id} ({task.relation})",
        "last step": followed.last_id != task.id and followed.last_id,
        "held by": task.holder,
        "answered by": task.processed_by,
        "attached": ", ".join(file.name for file in detail.attachments),
        "request": signatures.request and str(signatures.request),
        "answer": signatures.response and str(signatures.response),
    }
    decided = [("decision", f"{d.action} by {d.decided_by} ({s})") for d, s in signatures.decisions]
    rows = (*facts.items(), *decided)
    parts = ["\n".join(f"{k + ':':13}{one_line(v, 800)}" for k, v in rows if v)]
    params = (detail.request or {}).get("params")
    if isinstance(params, dict) and (text := request_text(params)):
        parts.append(text)
    if detail.response:
        parts.append(outcome_text(detail, root, in_full=True))
    return "\n\n".join(parts)
