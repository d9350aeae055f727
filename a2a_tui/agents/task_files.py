"""Check the files that travel with a task, and write them out."""

from collections.abc import Mapping
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.task_record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.git.trees import MAX_DEPTH
from a2a_tui.protocol import limits
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import ATTACHMENTS
from a2a_tui.protocol.safe_names import folders_above, is_safe_path
from a2a_tui.system.files import replacing
from a2a_tui.text import one_line, size_in_words

_DEEPEST = MAX_DEPTH - 2
"""A task's own folder is two directories deep already."""


def files_problem(sizes: Mapping[str, int]) -> str | None:
    """Return why these files may not travel with one task."""
    if len(sizes) > limits.TASK_FILES:
        return f"{len(sizes)} files, and the limit is {limits.TASK_FILES}"
    for name, size in sizes.items():
        if not is_safe_path(name):
            return f"'{one_line(name, 80)}' is no usable file name"
        if name.count("/") > _DEEPEST:
            return f"'{one_line(name, 80)}' lies over {_DEEPEST} directories deep"
        if size > limits.FILE_BYTES:
            limit = size_in_words(limits.FILE_BYTES)
            return f"{name} is {size_in_words(size)}, and the limit for one file is {limit}"
    if (total := sum(sizes.values())) > limits.TASK_BYTES:
        return f"{size_in_words(total)} in all, and the limit is {size_in_words(limits.TASK_BYTES)}"
    return None


def attachments_of(record: Record) -> dict[str, Blob]:
    """Return the files that a request lists, each checked to be what it claims."""
    listed = record.body.request.attachments if record.body.request else []
    inline = record.body.request.inline_files if record.body.request else {}
    found: dict[str, Blob] = {}
    for attachment in listed:
        is_inside = attachment.path.startswith(f"{ATTACHMENTS}/") and is_safe_path(attachment.path)
        blob = record.body.listed_file(attachment.path) if is_inside else None
        blob = record.body.attachments[attachment.name] if attachment.name in inline else blob
        if blob is None or not blob.is_regular:
            raise _refused(f"{attachment.path} is not a regular file under {ATTACHMENTS}/")
        if found.setdefault(attachment.name, blob) != blob:
            raise _refused(f"two attachments are named {attachment.name}")
    if problem := files_problem({name: blob.size() for name, blob in found.items()}):
        raise _refused(problem)
    folders = {folder for name in found for folder in folders_above(name)}
    for attachment in listed:
        if attachment.name in folders:
            raise _refused(f"{attachment.name} names both a file and a directory")
        if found[attachment.name].is_opened:
            continue  # It is checked as it is decrypted.
        if attachment.sha256 is not None and attachment.sha256 != found[attachment.name].sha256():
            raise _refused(f"{attachment.path} does not have the sha256 that the request states")
    return found


def _refused(problem: str) -> TaskFailed:
    return TaskFailed(
        one_line(f"an attachment was refused: {problem}", 400), ErrorCode.INVALID_PARAMS
    )


def write_all(directory: Path, files: Mapping[str, Blob]) -> None:
    for name, blob in files.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        # The last piece of a sealed file may show that the others are not to be believed.
        with replacing(path) if blob.is_opened else path.open("wb") as file:
            file.writelines(blob.pieces())
