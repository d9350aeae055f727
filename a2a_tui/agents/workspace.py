"""The directories that a handler works in, outside the clone."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.layout import ATTACHMENTS, METADATA
from a2a_tui.protocol.names import is_safe_path
from a2a_tui.system.files import regular_files
from a2a_tui.text import one_line, size_in_words

_SAFE_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def request(self) -> Path:
        return self.root / "request.json"

    @property
    def work(self) -> Path:
        return self.root / "work"

    def prepare(self, record: Record, ancestors: Sequence[Record]) -> None:
        """`ancestors` start with the parent."""
        for name in ("work", "input", "output"):
            (self.root / name).mkdir(parents=True)
        if record.request_file:
            self.request.write_bytes(_as_utf_8(record.request_file.blob))
        _write_all(self.root / "input", attachments_of(record))
        if ancestors:
            _write_context(self.root / "context", ancestors)

    def environment(self, task_id: str, passed: Sequence[str]) -> dict[str, str]:
        names = {*_SAFE_VARIABLES, *passed}
        env = {k: v for k, v in os.environ.items() if k in names or k.startswith("LC_")}
        env["A2A_TASK_ID"] = task_id
        for name in ("input", "output", "context"):
            if (self.root / name).is_dir():
                env[f"A2A_{name.upper()}_DIR"] = str(self.root / name)
        return env

    def artifacts(self) -> dict[str, Blob]:
        """What the handler left for the envelope. Links are left out."""
        output = self.root / "output"
        sizes = {name: status.st_size for name, status in regular_files(output)}
        if problem := files_problem(sizes):
            raise TaskFailed(f"the output was refused: {problem}", ErrorCode.OUTPUT_REFUSED)
        try:
            blobs = {name: Blob.of((output / name).read_bytes()) for name in sizes}
        except OSError as error:
            raise TaskFailed(f"the output cannot be read: {error.strerror}") from None
        # The envelope's own metadata takes this name.
        for name in [name for name in blobs if name.split("/")[0].lower() == METADATA]:
            free = f"agent-{name}"
            while free in blobs:
                free = f"agent-{free}"
            blobs[free] = blobs.pop(name)
        return blobs


def files_problem(sizes: Mapping[str, int]) -> str | None:
    """Why these files may not travel with one task."""
    if len(sizes) > limits.TASK_FILES:
        return f"{len(sizes)} files, and the limit is {limits.TASK_FILES}"
    for name, size in sizes.items():
        if not is_safe_path(name):
            return f"'{one_line(name, 80)}' is no usable file name"
        if size > limits.FILE_BYTES:
            limit = size_in_words(limits.FILE_BYTES)
            return f"{name} is {size_in_words(size)}, and the limit for one file is {limit}"
    if (total := sum(sizes.values())) > limits.TASK_BYTES:
        return f"{size_in_words(total)} in all, and the limit is {size_in_words(limits.TASK_BYTES)}"
    return None


def attachments_of(record: Record) -> dict[str, Blob]:
    """The files that a request lists, each checked to be what it claims."""
    listed = record.request.attachments if record.request else []
    found: dict[str, Blob] = {}
    for attachment in listed:
        is_inside = attachment.path.startswith(f"{ATTACHMENTS}/") and is_safe_path(attachment.path)
        blob = record.files.blob(attachment.path) if is_inside else None
        if blob is None or not blob.is_regular:
            raise _refused(f"{attachment.path} is not a regular file under {ATTACHMENTS}/")
        if found.setdefault(attachment.name, blob) != blob:
            raise _refused(f"two attachments are named {attachment.name}")
    if problem := files_problem({name: blob.size() for name, blob in found.items()}):
        raise _refused(problem)
    for attachment in listed:
        if any(name.startswith(f"{attachment.name}/") for name in found):
            raise _refused(f"{attachment.name} names both a file and a directory")
        actual = hashlib.sha256(found[attachment.name].read()).hexdigest()
        if attachment.sha256 not in (None, actual):
            raise _refused(f"{attachment.path} does not have the sha256 that the request states")
    return found


def _refused(problem: str) -> TaskFailed:
    return TaskFailed(
        one_line(f"an attachment was refused: {problem}", 400), ErrorCode.INVALID_PARAMS
    )


def _write_context(directory: Path, ancestors: Sequence[Record]) -> None:
    parent = ancestors[0]
    (directory / "files").mkdir(parents=True)
    for name, file in (
        ("request.json", parent.request_file),
        ("response.json", parent.response_file),
    ):
        if file and file.blob.is_regular:
            (directory / name).write_bytes(_as_utf_8(file.blob))
    files = {n: b for n, b in parent.envelope.items() if b.is_regular and is_safe_path(n)}
    if problem := files_problem({name: b.size() for name, b in files.items() if name != METADATA}):
        raise TaskFailed(f"the parent's files were refused: {problem}", ErrorCode.INVALID_PARAMS)
    _write_all(directory / "files", files)
    with_data = next((a for a in ancestors if a.request and a.request.attachments), None)
    try:
        _write_all(directory / "attachments", attachments_of(with_data) if with_data else {})
    except TaskFailed:
        return  # That ancestor failed for them; this task may well bring better ones.


def _write_all(directory: Path, files: Mapping[str, Blob]) -> None:
    for name, blob in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(blob.read())


def _as_utf_8(message: Blob) -> bytes:
    """The sender's very bytes where any JSON reader takes them; otherwise the same JSON anew."""
    data = message.read()
    try:
        is_plain = data.lstrip().startswith(b"{") and b"\0" not in data
        return data if is_plain else jsonfile.dump(jsonfile.load_object(data))
    except jsonfile.Invalid:
        return data
