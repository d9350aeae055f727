"""A task may take several steps: it can ask its sender a question, or delegate and continue."""

import hashlib
import uuid
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from a2a_tui.protocol.task import State

ITERATION, DELEGATION, CONTINUATION, REPLY = "iteration", "delegation", "continuation", "reply"
MERGE_BASE = "merge_base"
"""If this parameter is true, a coding iteration starts merged with its base branch."""
NEXT_RELATION = {State.DELEGATED: CONTINUATION, State.INPUT_REQUIRED: REPLY}
"""What follows a response that is not the final one."""
NEW_READERS = "new_readers"
"""A key that the worker, and never the handler, adds to a subtask that needs permission."""
_STEER_IDS = 4


class Subtask(BaseModel):
    """One entry of `tasks`, as a handler writes it."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    to: str | None = None
    method: str | None = None
    text: str = ""
    params: dict[str, Any] = Field(default_factory=dict)
    attach: list[str] | None = None
    """Names of the handler's output files or attachments. None passes all its attachments on."""

    @model_validator(mode="after")
    def _has_an_address(self) -> "Subtask":
        if not (self.to or (self.method or "").strip()):
            raise ValueError('needs "to" or "method"')
        return self


def derived_id(parent_id: str, label: str) -> str:
    """Return a step's id: the same on every clone, so that it is made only once."""
    seed = hashlib.sha256(f"{parent_id}\0{label}".encode(errors="surrogatepass")).digest()
    return str(uuid.UUID(bytes=seed[:16], version=4))


def step_ids(parent_id: str, relation: str) -> tuple[str, str]:
    """Return the id of a reply or a continuation, and the one for a sealed step if that is taken.

    Someone who cannot open a task can still follow it with a clear step, which does not count.
    """
    return derived_id(parent_id, relation), derived_id(parent_id, f"sealed {relation}")


def steer_ids(parent_id: str) -> list[str]:
    """Return the ids that mark an iteration as a steer, in the order in which they are used.

    There are several, so that a stranger who takes one does not keep the sender from steering.
    """
    return [derived_id(parent_id, f"steer {number}") for number in range(1, _STEER_IDS + 1)]


def is_steer(task_id: str, parent_id: str | None) -> bool:
    """Whether a task was sent to redirect its parent while that was under way."""
    return parent_id is not None and task_id in steer_ids(parent_id)


def new_readers(result: Any) -> list[str]:
    """Return those outside a sealed task's readers to whom its result delegates."""
    match result:
        case {"status": State.DELEGATED, "tasks": list(entries)}:
            named = (entry.get(NEW_READERS) for entry in entries if isinstance(entry, dict))
            return sorted({str(n) for names in named if isinstance(names, list) for n in names})
    return []


def listed_ids(entries: Any) -> list[str]:
    """Return the ids in a response's `tasks`, or in a continuation's `results`."""
    found = (e.get("id") for e in entries if isinstance(e, dict)) if type(entries) is list else ()
    return list(dict.fromkeys(id for id in found if isinstance(id, str)))
