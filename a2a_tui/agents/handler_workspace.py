"""Lay out the directories that a handler works in, with its task and the tasks around it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import partial
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import attachments_of, files_problem, write_all
from a2a_tui.agents.variables import passed_variables
from a2a_tui.bus.task_record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local import progress_file
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.conversation import CONTINUATION, REPLY, is_steer
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.safe_names import is_safe_path, path_key
from a2a_tui.system.files import regular_files
from a2a_tui.system.untrusted_files import linked_from_outside, open_inside
from a2a_tui.text import listed, size_in_words

_HISTORY_STEPS = 30
_SAFE_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR")


@dataclass(frozen=True)
class Context:
    ancestors: Sequence[Record] = ()
    """The parent first."""
    subtasks: Sequence[tuple[Record, Record]] = ()
    """Of the task's latest delegation: each subtask, and its last step."""
    agents: Sequence[Mapping[str, Any]] = ()
    after: Mapping[str, tuple[Record, Record]] = field(default_factory=dict)
    """For the id of each task that it waited for: the attempt that counts, and its last step."""


def own_steps(record: Record, ancestors: Sequence[Record]) -> list[Record]:
    """Return the task's own steps, oldest first.

    A reply, a continuation or a steer is still the same task.
    """
    found = [record]
    for ancestor in ancestors:
        if not (request := found[0].request) or not (
            request.relation in (REPLY, CONTINUATION) or is_steer(request.id, ancestor.id)
        ):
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


def write_after(directory: Path, after: Mapping[str, tuple[Record, Record]]) -> None:
    """Write a folder for each task that was waited for. Past the limits, write none."""
    size = count = 0
    for asked, answered in after.values():
        files = asked.body.request_file, answered.body.response_file
        messages = [file.blob for file in files if file]
        blobs = [blob for blob in (*messages, *answered.body.artifacts.values()) if blob.is_regular]
        size, count = size + sum(blob.size() for blob in blobs), count + len(blobs)
        if size > limits.AFTER_BYTES or count > limits.AFTER_FILES:
            raise TaskFailed(
                "the results of the tasks that it comes after are over the limit of "
                f"{size_in_words(limits.AFTER_BYTES)} or {limits.AFTER_FILES:,} files in all. "
                "Let several tasks each take a part of them",
                ErrorCode.LIMIT_REACHED,
            )
    for task_id, (asked, answered) in after.items():
        _write_exchange(directory / path_key(task_id), asked, answered)


def write_request(path: Path, record: Record) -> None:
    if translation := record.body.translation:
        path.write_bytes(jsonfile.dump(translation))
    elif (file := record.body.request_file) and file.blob.is_regular:
        path.write_bytes(as_utf_8(file.blob))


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
    if (file := answered.body.response_file) and file.blob.is_regular:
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


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def request(self) -> Path:
        return self.root / "request.json"

    @property
    def work(self) -> Path:
        return self.root / "work"

    def prepare(self, record: Record, context: Context) -> None:
        for name in ("work", "input", "output", os.path.dirname(progress_file.NAME)):
            (self.root / name).mkdir(parents=True)
        write_request(self.request, record)
        for step in own_steps(record, context.ancestors):
            write_all(self.root / "input", attachments_of(step))
        if context.ancestors:
            write_context(self.root / "context", context)
        write_after(self.root / "after", context.after)
        (self.root / "agents.json").write_bytes(jsonfile.dump({"agents": context.agents}))

    def environment(self, task_id: str, agent: AgentConfig) -> dict[str, str]:
        env = {k: v for k, v in os.environ.items() if k in _SAFE_VARIABLES or k.startswith("LC_")}
        env |= passed_variables(agent)
        env |= {"A2A_TASK_ID": task_id, "A2A_AGENTS_FILE": str(self.root / "agents.json")}
        env[progress_file.VARIABLE] = str(self.root / progress_file.NAME)
        for name in ("input", "output", "context", "after"):
            if (self.root / name).is_dir():
                env[f"A2A_{name.upper()}_DIR"] = str(self.root / name)
        return env

    def artifacts(self, ours: Mapping[str, Blob], *, is_sandboxed: bool = False) -> dict[str, Blob]:
        """Return what the handler left for the envelope, beside our own files.

        Links are left out.
        """
        output = self.root / "output"
        sizes = {name: status.st_size for name, status in regular_files(output)}
        problem = files_problem(sizes)
        if is_sandboxed and (linked := sorted(sizes.keys() & linked_from_outside(output))):
            problem = f"{listed(linked)} is a hard link to a file outside it; copy that instead"
        if problem:
            raise TaskFailed(f"the output was refused: {problem}", ErrorCode.OUTPUT_REFUSED)
        try:
            blobs = {
                name: Blob.of_file(
                    name, partial(open_inside, self.root, f"output/{name}", may_be_linked=True)
                )
                for name in sizes
            }
        except OSError as error:
            raise TaskFailed(f"the output cannot be read: {error.strerror}") from None
        for name in [name for name in blobs if name.split("/")[0].lower() in (METADATA, *ours)]:
            free = f"agent-{name}"
            while free in blobs:
                free = f"agent-{free}"
            blobs[free] = blobs.pop(name)
        return {**blobs, **ours}
