"""What a handler is told of the tasks around its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import attachments_of, files_problem, write_all
from a2a_tui.bus.task_record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.conversation import CONTINUATION, REPLY
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.safe_names import is_safe_path

_HISTORY_STEPS = 30


@dataclass(frozen=True)
class Context:
    ancestors: Sequence[Record] = ()
    """The parent first."""
    subtasks: Sequence[tuple[Record, Record]] = ()
    """Of the task's latest delegation: each subtask, and its last step."""
    agents: Sequence[Mapping[str, Any]] = ()


def own_steps(record: Record, ancestors: Sequence[Record]) -> list[Record]:
    """Return the task's own steps, oldest first.

    A reply or a continuation is still the same task.
    """
    found = [record]
    for ancestor in ancestors:
        if not (request := found[0].request) or request.relation not in (REPLY, CONTINUATION):
            break
        found.insert(0, ancestor)
    return found


def write_context(directory: Path, context: Context) -> None:
    ancestors = context.ancestors
    _write_exchange(directory, ancestors[0], ancestors[0])
    steps = [
        {"request": _dumped(step.body.request), "response": _dumped(step.body.response)}
        for step in reversed(ancestors[:_HISTORY_STEPS])
    ]
    (directory / "history.json").write_bytes(jsonfile.dump({"steps": steps}))
    for number, (subtask, last) in enumerate(context.subtasks, start=1):
        _write_exchange(directory / "subtasks" / str(number), subtask, last)
    with_data = next((a for a in ancestors if a.body.request and a.body.request.attachments), None)
    try:
        write_all(directory / "attachments", attachments_of(with_data) if with_data else {})
    except TaskFailed:
        return  # That ancestor failed for them; this task may well bring better ones.


def write_request(path: Path, record: Record) -> None:
    if translation := record.body.translation:
        path.write_bytes(jsonfile.dump(translation))
    elif record.request_file and record.request_file.blob.is_regular:
        path.write_bytes(as_utf_8(record.request_file.blob))


def as_utf_8(message: Blob) -> bytes:
    """Return the sender's very bytes where any JSON reader takes them; otherwise the same JSON
    anew."""
    try:
        jsonfile.check_size(message.size())
    except jsonfile.Invalid as error:
        raise TaskFailed(f"its context was refused: {error}", ErrorCode.INVALID_PARAMS) from None
    data = message.read()
    try:
        is_plain = data.lstrip().startswith(b"{") and b"\0" not in data
        return data if is_plain else jsonfile.dump(jsonfile.load_object(data))
    except jsonfile.Invalid:
        return jsonfile.text_of(data).encode()


def _write_exchange(directory: Path, asked: Record, answered: Record) -> None:
    (directory / "files").mkdir(parents=True)
    write_request(directory / "request.json", asked)
    if (file := answered.response_file) and file.blob.is_regular:
        (directory / "response.json").write_bytes(as_utf_8(file.blob))
    files = {n: b for n, b in answered.body.artifacts.items() if b.is_regular and is_safe_path(n)}
    problem = files_problem({name: b.size() for name, b in files.items() if name != METADATA})
    if not problem and answered.files.has_unread(answered.layout.envelope(answered.id)):
        problem = "they nest or repeat directories past the limit"
    if problem:
        refusal = f"the files of {answered.id} were refused: {problem}"
        raise TaskFailed(refusal, ErrorCode.INVALID_PARAMS)
    write_all(directory / "files", files)


def _dumped(message: jsonfile.Model | None) -> dict[str, Any] | None:
    return message.model_dump() if message else None
