"""A job as an A2A message, and a remote task as a result."""

import json
from collections.abc import Callable
from typing import Any

from a2a_tui.agents.earlier_tasks import earlier_tasks
from a2a_tui.agents.forwarder.journal import Entry
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.agents.task_files import files_problem
from a2a_tui.protocol import a2a_parts
from a2a_tui.protocol.conversation import ITERATION, REPLY, derived_id
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.request import DEFAULT_METHOD, Request
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import regular_files

Json = dict[str, Any]
_FAILURES = {
    "FAILED": ("failed", ErrorCode.HANDLER_FAILED),
    "REJECTED": ("rejected the task", ErrorCode.REJECTED),
    "CANCELED": ("canceled the task", ErrorCode.CANCELED),
    # Not put as a question, for the answer would be a credential on the bus.
    "AUTH_REQUIRED": ("wants someone to sign in", ErrorCode.HANDLER_FAILED),
}
SETTLED = ("COMPLETED", "INPUT_REQUIRED", *_FAILURES)


def state_of(holder: Json) -> str:
    return str(holder.get("status", {}).get("state", "")).removeprefix("TASK_STATE_")


def text_of(message: Json) -> str:
    return "\n".join(part["text"] for part in message.get("parts", []) if "text" in part)


def conversation_of(request: Json) -> str:
    """Return the id of the task's conversation, which is empty unless an A2A client sent it.

    Two senders never share one.
    """
    context_id = _clients_field(request, "contextId")
    return digest(json.dumps([request["sender_id"], context_id])) if context_id else ""


def message_for(job: Job, parent: Entry | None, context_id: str) -> Json:
    """Return the job as an A2A message.

    Its id follows from the request, so a remote can tell a repeat.
    """
    request = Request.model_validate(job.request)
    is_stranger = parent is None and job.relation in (ITERATION, REPLY)
    names = [attachment.name for attachment in request.attachments]
    if is_stranger:
        names = [name for name, _ in regular_files(job.input_dir)]
    files = {name: (job.input_dir / name).read_bytes() for name in names}
    message: Json = {
        "messageId": derived_id(request.id, json.dumps(job.request, sort_keys=True)),
        "role": "ROLE_USER",
        "parts": a2a_parts.params_parts(job.params, files),
    }
    if parent is None:  # Otherwise the remote has had them.
        message["parts"] += _parts_waited_for(job)
    given = _clients_field(job.request, "metadata")
    metadata = dict(given) if isinstance(given, dict) else {}
    metadata.pop(a2a_parts.EXTENSION, None)
    if request.method != DEFAULT_METHOD:
        metadata[a2a_parts.EXTENSION] = {"method": request.method}
    if metadata:
        message["metadata"] = a2a_parts.data_part(metadata)["data"]
    if context_id:
        message["contextId"] = context_id
    if is_stranger:
        steps = [
            {
                "params": (s["request"] or {}).get("params"),
                "result": (s["response"] or {}).get("result"),
            }
            for s in job.history
        ]
        message["parts"].append(a2a_parts.data_part({"history": steps}))
    elif parent:
        message["contextId"] = parent.context_id
        if job.relation == REPLY and parent.question:
            message["taskId"] = parent.remote_id
        elif parent.remote_id:
            message["referenceTaskIds"] = [parent.remote_id]
    return message


def result_of(job: Job, task: Json, hide: Callable[[str], str]) -> Json:
    """Return the result of a settled remote task. Raise TaskFailed if it did not succeed."""
    state, closing = state_of(task), task["status"].get("message", {})
    words = text_of(closing)
    if state in _FAILURES:
        what, code = _FAILURES[state]
        raise TaskFailed(f"the A2A agent {what}" + (f": {hide(words)}" if words else ""), code)
    rest = [part for part in closing.get("parts", []) if "text" not in part]
    if state == "INPUT_REQUIRED":
        question = words.strip() or "The A2A agent needs more input."
        return saved(job, rest) | {"status": "input-required", "question": question}
    parts = [part for artifact in task.get("artifacts", []) for part in _whole(artifact)]
    result = saved(job, [*parts, *rest])
    if words and words != result.get("text"):
        result.setdefault("message" if "text" in result else "text", words)
    return result


def saved(job: Job, parts: list[Json]) -> Json:
    """Return the result that these parts make, once their files are in the envelope."""
    try:
        content = a2a_parts.read_parts(parts)
    except Invalid as error:
        raise TaskFailed(f"the A2A agent's answer cannot be read: {error}") from None
    for name, data in content.files.items():
        (job.output_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (job.output_dir / name).write_bytes(data)
    return content.as_result()


def _parts_waited_for(job: Job) -> list[Json]:
    """Return one data part with the earlier tasks' results, and their files, named ID/NAME."""
    if not (tasks := earlier_tasks(job)):
        return []
    files = {f"{task.id}/{name}": path for task in tasks for name, path in task.files.items()}
    answers = [task.directory / "response.json" for task in tasks]
    sizes = {name: path.stat().st_size for name, path in files.items()}
    sizes["results"] = sum(path.stat().st_size for path in answers if path.exists())
    if problem := files_problem(sizes):
        message = f"the results of the tasks that it comes after do not fit one message: {problem}"
        raise TaskFailed(message, ErrorCode.LIMIT_REACHED)
    results = [
        {"id": task.id, "params": task.request.get("params")}
        | {key: value for key, value in task.response.items() if key in ("result", "error")}
        | {"files": [f"{task.id}/{name}" for name in task.files]}
        for task in tasks
    ]
    attached = (a2a_parts.file_part(name, path.read_bytes()) for name, path in files.items())
    return [a2a_parts.data_part({"after": results}), *attached]


def _clients_field(request: Json, name: str) -> object:
    kept = request.get("a2a")
    return kept.get(name) if isinstance(kept, dict) else None


def _whole(artifact: Json) -> list[Json]:
    """Return an artifact's parts, joined up.

    A streamed text arrives as many parts. A file with no name takes its artifact's.
    """
    parts: list[Json] = []
    for part in artifact.get("parts", []):
        if "text" in part and parts and "text" in parts[-1]:
            parts[-1] = {"text": parts[-1]["text"] + part["text"]}
        else:
            parts.append({"filename": artifact.get("name")} | part if "raw" in part else part)
    return parts
