"""Something that needs a person, and the choices that they have."""

from enum import StrEnum

from a2a_tui.lazy_dataclasses import dataclass


class Kind(StrEnum):
    CONFLICT_EXISTS = "CONFLICT_EXISTS"
    DUPLICATE_RESPONSE = "DUPLICATE_RESPONSE"
    STALE_CLAIM = "STALE_CLAIM"
    MISSING_CONTEXT = "MISSING_CONTEXT"
    INVALID_REQUEST = "INVALID_REQUEST"
    IO_FAILURE = "IO_FAILURE"
    NO_AGENT = "NO_AGENT"
    HISTORY_REWRITTEN = "HISTORY_REWRITTEN"
    DEPENDENCY_FAILED = "DEPENDENCY_FAILED"
    USAGE_LIMIT = "USAGE_LIMIT"
    OVERLAP = "OVERLAP"
    BRANCH_CHANGED = "BRANCH_CHANGED"
    APPROVAL = "APPROVAL"
    UNANNOUNCED_KEY = "UNANNOUNCED_KEY"
    UNKNOWN_ADDRESS = "UNKNOWN_ADDRESS"
    MANIFEST_CHANGED = "MANIFEST_CHANGED"
    PARTNER = "PARTNER"
    PERMISSION = "PERMISSION"
    SECRET = "SECRET"
    REVIEW = "REVIEW"
    SEALED_SUBTASK = "SEALED_SUBTASK"
    DISCLOSURE = "DISCLOSURE"
    CANNOT_OPEN = "CANNOT_OPEN"
    FOR_PERSON = "FOR_PERSON"
    QUESTION = "QUESTION"
    DAMAGED = "DAMAGED"


ANSWERABLE = (Kind.FOR_PERSON, Kind.QUESTION)
"""What these wait for is an answer. Their actions are the ways to give none."""
UNRECORDED = (
    Kind.PARTNER,
    Kind.PERMISSION,
    Kind.SECRET,
    Kind.REVIEW,
    Kind.SEALED_SUBTASK,
    Kind.DAMAGED,
)
"""These are decided on this machine alone, and need no reason."""


@dataclass(frozen=True)
class Side:
    """One of the files that a person compares."""

    label: str
    path: str
    text: str
    """Cut short if long, and not yet made inert."""
    author: str | None = None
    time: str | None = None
    blob: str | None = None
    signature: str | None = None
    """Of a request or an answer. It starts with verified, unsigned or mismatched."""


@dataclass(frozen=True)
class Action:
    name: str
    label: str


@dataclass(frozen=True)
class AwaitedApproval:
    """What a list of many approvals shows of one task."""

    sender: str
    agent: str
    grounds: str
    """Why it must be approved, and what would run it."""
    title: str
    inputs: str
    """Its files, and the results of other tasks that it is given."""
    wording: str
    """The same for requests that differ only in their files."""
    in_advance: bool = False
    """Whether the task still waits for others."""
    reach: str = ""
    """What the agent can reach on this machine, as a sentence."""


@dataclass(frozen=True)
class Escalation:
    id: str
    """Derived from the files in question, so it is the same on every clone."""
    task_id: str | None
    kind: Kind
    detail: str
    actions: tuple[Action, ...]
    """The safest first."""
    sides: tuple[Side, ...] = ()
    has_two_versions: bool = False
    """Whether the sides are versions of one thing, so that their differences mean something."""
    approval: AwaitedApproval | None = None
