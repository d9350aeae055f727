"""Read a request's attachments from this machine."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from a2a_tui.agents.files import files_problem
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.request import Request

Attachments = Sequence[Path] | Mapping[str, Blob]
"""Paths to read, or contents by name."""


def read_attachments(paths: Attachments) -> dict[str, Blob]:
    if isinstance(paths, Mapping):
        if problem := files_problem({name: blob.size() for name, blob in paths.items()}):
            raise InputError(f"cannot attach: {problem}")
        return dict(paths)
    named: dict[str, Path] = {}
    for path in (Path(os.path.expanduser(path)) for path in paths):
        if named.setdefault(path.name, path).resolve() != path.resolve():
            raise InputError(f"two attachments are named {path.name}; rename one")
    return _read_named(named)


def _read_named(named: Mapping[str, Path]) -> dict[str, Blob]:
    for path in named.values():
        if not path.is_file():  # A device or a pipe has no size, and may have no end.
            cause = "it is not a regular file" if path.exists() else "there is no such file"
            raise InputError(f"cannot attach {path}: {cause}")
    try:
        if problem := files_problem({name: path.stat().st_size for name, path in named.items()}):
            raise InputError(f"cannot attach: {problem}")
        return {name: Blob.of(path.read_bytes()) for name, path in named.items()}
    except OSError as error:
        raise InputError(f"cannot attach {error.filename}: {error.strerror}") from None


def attachments_beside(path: Path, request: Request) -> dict[str, Blob]:
    """A ready-made request's attachments lie at their listed paths, relative to its file."""
    own = f"{attachment_directory(request.id)}/"
    if request.inline_files:
        return {}
    listed = [a.path for a in request.attachments if a.path.startswith(own)]
    if problem := files_problem(dict.fromkeys(listed, 0)):
        raise InputError(f"{path}: {problem}")
    named = {entry[len(own) :]: path.parent / entry for entry in listed}
    for file in named.values():
        if not file.resolve().is_relative_to(path.parent.resolve() / own):
            raise InputError(f"{path}: its attachment {file} is a link, which is not followed")
    return _read_named(named)
