"""Read the files that go with a request, within the limits."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from a2a_tui.agents.task_files import files_problem
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.request import (
    Request,
)
from a2a_tui.text import size_in_words

Attachments = Sequence[Path] | Mapping[str, Blob]
"""Paths to read, or contents by name."""


class AttachmentReader:
    """Reads the files of tasks that go together: each file once, within the limits for all."""

    def __init__(self) -> None:
        self._blobs: dict[Path, Blob] = {}
        self._seen: set[str] = set()
        self._read_bytes = self._all_bytes = 0

    def read(self, attachments: Attachments) -> dict[str, Blob]:
        if not isinstance(attachments, Mapping):
            named = _by_name(attachments)
            new = _read_named({n: path for n, path in named.items() if path not in self._blobs})
            self._blobs |= {named[name]: blob for name, blob in new.items()}
            attachments = {name: self._blobs[path] for name, path in named.items()}
        return self.count(read_attachments(attachments))

    def count(self, files: dict[str, Blob]) -> dict[str, Blob]:
        """Count one task's copy of these files, which every checkout will have to hold."""
        for blob in files.values():
            self._all_bytes += blob.size()
            self._read_bytes += 0 if blob.id in self._seen else blob.size()
            self._seen.add(blob.id)
        for total, limit, what in (
            (self._read_bytes, limits.TASK_BYTES, "the files"),
            (self._all_bytes, limits.CHECKOUT_BYTES // 2, "the tasks' copies of the files"),
        ):
            if total > limit:
                raise InputError(
                    f"{what} come to over {size_in_words(limit)}, the limit for one send; "
                    "send them in parts"
                )
        return files


def read_attachments(paths: Attachments) -> dict[str, Blob]:
    if isinstance(paths, Mapping):
        if problem := files_problem({name: blob.size() for name, blob in paths.items()}):
            raise InputError(f"cannot attach: {problem}")
        return dict(paths)
    return _read_named(_by_name(paths))


def read_file(path: Path) -> Blob:
    return Blob.of_file(str(path), lambda: open(path, "rb"))


def _by_name(paths: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in (Path(os.path.expanduser(path)) for path in paths):
        first = named.setdefault(path.name, path)
        if first is not path and first.resolve() != path.resolve():
            raise InputError(f"two attachments are named {path.name}; rename one")
    return named


def _read_named(named: Mapping[str, Path]) -> dict[str, Blob]:
    for path in named.values():
        if not path.is_file():  # A device or a pipe has no size, and may have no end.
            cause = "it is not a regular file" if path.exists() else "there is no such file"
            raise InputError(f"cannot attach {path}: {cause}")
    try:
        if problem := files_problem({name: path.stat().st_size for name, path in named.items()}):
            raise InputError(f"cannot attach: {problem}")
        return {name: read_file(path) for name, path in named.items()}
    except OSError as error:
        raise InputError(f"cannot attach {error.filename}: {error.strerror}") from None


def attachments_beside(path: Path, request: Request) -> dict[str, Blob]:
    """Read a ready-made request's attachments from their listed paths, relative to its file."""
    own = f"{attachment_directory(request.id)}/"
    if request.inline_files:
        return {}
    paths = [a.path for a in request.attachments if a.path.startswith(own)]
    if problem := files_problem(dict.fromkeys(paths, 0)):
        raise InputError(f"{path}: {problem}")
    named = {entry[len(own) :]: path.parent / entry for entry in paths}
    for file in named.values():
        if not file.resolve().is_relative_to(path.parent.resolve() / own):
            raise InputError(f"{path}: its attachment {file} is a link, which is not followed")
    return _read_named(named)
