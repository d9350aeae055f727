"""The format of a sealed request or response: what stays visible, and what binds the rest to it.

The clear text of `sealed.age` is a `Binding` on one line, and then the message, byte for byte.

A sealed task with a result in the clear is invalid for its readers. An error in the clear is
accepted, because anyone may cancel or reject.
"""

import shlex
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from a2a_tui.errors import InputError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.conversation import NEXT_RELATION, listed_ids
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.task import State
from a2a_tui.text import listed, one_line

KEY = "sealed"
METHOD = "task.sealed"
TITLE = "(sealed)"
"""The title of a task that cannot be opened here."""
SEALED_SIGN = "§"
"""The sign of a sealed task. Many terminals have no font for a padlock."""
PASSES_ON = "passes_on"
"""A request's key for the sealed tasks that its sender gave permission to copy to its readers."""
Kind = Literal["request", "response"]
_ROUTING = (
    *("id", "sender_id", "timestamp", "recipient_id", "parent_id", "relation", "retry_of"),
    *("after", "batch", "attempt_group", "priority", "origin", PASSES_ON),
)
_STOP = {"name": "sealed", "path": "sealed (upgrade a2a-tui to open this task)"}
"""Release 0.1.0 finds no such attachment, and so fails the task before its handler starts."""
_CODES = {State.CANCELED: ErrorCode.CANCELED, State.REJECTED: ErrorCode.REJECTED}
_STAND_IN = "This answer is sealed."


class Locked(InputError):
    """Something sealed cannot be opened here, though nothing is known to be wrong with it."""


class BrokenSeal(InputError):
    """Something sealed was cut short, altered, or copied from where it belongs."""


class NoKey(InputError):
    """Something cannot be sealed, as it is not known who must read it or what their key is."""


class WouldDisclose(InputError):
    """A new task would pass what is sealed to someone who is not among its readers."""

    def __init__(self, task_ids: Sequence[str], names: Sequence[str]) -> None:
        self.task_ids, self.names = task_ids, names
        flags = " ".join(f"--reader {shlex.quote(name)}" for name in names[:5])
        super().__init__(
            one_line(
                f"that would let {listed(names)} read what is sealed in {listed(task_ids)}, "
                f"so nothing was done. A person can give permission on the command line, "
                f"with {flags}. "
                "Or else choose an agent that its readers serve",
                600,
            )
        )


@dataclass(frozen=True)
class Seal:
    """What a sealed message shows to everyone. Only opening it shows that this is true."""

    by: str
    """The participant who sealed it, and must have signed its commit."""
    readers: tuple[str, ...]
    ciphertext: str


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)


class Part(_Strict):
    """One age file on the bus. Its name is a number."""

    name: str
    blob: str
    sha256: str


class SealedFile(_Strict):
    name: str
    size: int = Field(ge=0)
    blob: str = Field(pattern="^[0-9a-f]{40}$")
    """The id that git would give its clear text."""
    parts: list[Part]


class Binding(_Strict):
    """Where a ciphertext belongs, and which files belong to it."""

    format: Literal[1] = 1
    bus: str
    """The commit that founded the bus."""
    id: str
    kind: Kind
    by: str
    readers: list[str]
    files: list[SealedFile]

    @property
    def parts(self) -> list[Part]:
        return [part for file in self.files for part in file.parts]


def seal_on(message: object) -> Seal | None:
    """Return the seal of a request or a response. Of a malformed one, some fields are empty."""
    if not isinstance(message, Request | Response):
        return None
    match (message.model_extra or {}).get(KEY):
        case {"by": str(by), "readers": list(names), "age": str(text)}:
            return Seal(by, tuple(name for name in names if isinstance(name, str)), text)
        case {"age": _, "readers": _}:
            return Seal("", (), "")
    return None


def passes_on(request: Request | None) -> list[str]:
    """Return the sealed tasks that a request's readers are to be given copies of."""
    given = _extras(request).get(PASSES_ON) if request and seal_on(request) else None
    return [id for id in given if isinstance(id, str)] if isinstance(given, list) else []


def visible(message: Request | Response, parts: Sequence[Part]) -> dict[str, Any]:
    """Return the valid message, less its seal, that stands for a clear one on the bus."""
    if isinstance(message, Request):
        folder, fields = attachment_directory(message.id), vars(message) | _extras(message)
        files = [{"name": p.name, "path": f"{folder}/{p.name}", "sha256": p.sha256} for p in parts]
        head = {"jsonrpc": "2.0", "method": METHOD, "params": {"attachments": [_STOP, *files]}}
        return head | {key: fields[key] for key in _ROUTING if fields.get(key) is not None}
    state = message.state
    result: dict[str, Any] = {"status": state.value} if state in NEXT_RELATION else {}
    if state is State.DELEGATED:
        result["tasks"] = [{"id": id} for id in listed_ids(message.result.get("tasks"))]
    error = {"code": int(_CODES.get(state, ErrorCode.HANDLER_FAILED)), "message": _STAND_IN}
    return {
        "jsonrpc": "2.0",
        "result": None if message.error else result | {"text": _STAND_IN},
        "error": error if message.error else None,
        "id": message.id,
        "processed_by": message.processed_by,
    }


def differing_key(
    stored: Request | Response, clear: Request | Response, parts: Sequence[Part]
) -> str | None:
    """Return a key in which the visible message contradicts the one inside it, if any."""
    shown, inside = stored.model_dump(exclude={KEY}), visible(clear, parts)
    known = _extras(clear) | inside
    return next((key for key in (*inside, *shown) if shown.get(key) != known.get(key)), None)


def without_content(stored: Request | Response) -> dict[str, Any]:
    """Return what someone who cannot open a message is shown of it."""
    seal = seal_on(stored)
    assert seal
    shown = stored.model_dump(exclude_unset=True) | {KEY: {"by": seal.by, "readers": seal.readers}}
    return shown | {"params": {}} if isinstance(stored, Request) else shown


def _extras(message: Request | Response) -> dict[str, Any]:
    return message.model_extra or {}
