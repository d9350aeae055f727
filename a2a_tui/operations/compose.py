"""Build a request and gather its attachments."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a2a_tui.agents.workspace import files_problem
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.names import new_id
from a2a_tui.protocol.request import Request, origin, parse_request


@dataclass(frozen=True)
class Outgoing:
    id: str
    request: bytes
    attachments: Mapping[str, Blob]


def compose(
    sender: str, fields: Mapping[str, Any], files: Mapping[str, Blob], task_id: str | None = None
) -> Outgoing:
    task_id = task_id or new_id()
    params = dict(fields["params"])
    if files:
        params["attachments"] = [
            {
                "name": name,
                "path": f"{attachment_directory(task_id)}/{name}",
                "sha256": hashlib.sha256(blob.read()).hexdigest(),
            }
            for name, blob in files.items()
        ]
    document = {"jsonrpc": "2.0", "method": fields["method"], "params": params}
    document |= {"id": task_id, "sender_id": sender, "timestamp": jsonfile.now()}
    document |= {k: v for k, v in fields.items() if k not in document and v is not None}
    document.setdefault("origin", origin(sender, "direct"))
    data = jsonfile.dump(document)
    parse_request(f"{task_id}.json", data)
    return Outgoing(task_id, data, files)


def again(
    sender: str,
    request: Request,
    files: Mapping[str, Blob],
    via: str,
    extra: Mapping[str, Any],
    task_id: str | None = None,
) -> Outgoing:
    """The same request under a new id. Its words stay those of its first sender."""
    inherited = {"origin": origin(request.first_sender, via, request.id)}
    return compose(sender, request.model_dump() | inherited | dict(extra), files, task_id)


def read_attachments(paths: Sequence[Path]) -> dict[str, Blob]:
    named: dict[str, Path] = {}
    for path in (path.expanduser() for path in paths):
        if not path.is_file():
            cause = "it is not a regular file" if path.exists() else "there is no such file"
            raise InputError(f"cannot attach {path}: {cause}")
        if not named.setdefault(path.name, path).samefile(path):
            raise InputError(f"two attachments are named {path.name}; rename one")
    return _read_named(named)


def _read_named(named: Mapping[str, Path]) -> dict[str, Blob]:
    try:
        if problem := files_problem({name: path.stat().st_size for name, path in named.items()}):
            raise InputError(f"cannot attach: {problem}")
        return {name: Blob.of(path.read_bytes()) for name, path in named.items()}
    except OSError as error:
        raise InputError(f"cannot attach {error.filename}: {error.strerror}") from None


def attachments_beside(path: Path, request: Request) -> dict[str, Blob]:
    """A ready-made request's attachments lie at their listed paths, relative to its file."""
    own = f"{attachment_directory(request.id)}/"
    listed = [a.path for a in request.attachments if a.path.startswith(own)]
    if problem := files_problem(dict.fromkeys(listed, 0)):
        raise InputError(f"{path}: {problem}")
    named = {entry[len(own) :]: path.parent / entry for entry in listed}
    for file in named.values():
        if not file.resolve().is_relative_to(path.parent.resolve() / own):
            raise InputError(f"{path}: its attachment {file} is a link, which is not followed")
    return _read_named(named)
