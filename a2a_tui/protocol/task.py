"""A task in one row: what lists and trees show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from a2a_tui.protocol.task_title import method_first
from a2a_tui.protocol.usage import Usage, total

RESULT_QUARANTINED = "Its result is held for a person, and is not published."
REQUEST_QUARANTINED = "Held here and not sent, as it may hold a secret; see `a2a-tui escalations`."
CHECK_FAILED = "check failed"
"""What is shown in place of "completed" for code that did not pass its check."""
STALLED = "stalled"
"""What is shown in place of "submitted" for a task that has waited far longer than is usual."""


class State(StrEnum):
    SUBMITTED = "submitted"
    WORKING = "working"
    INPUT_REQUIRED = "input-required"
    DELEGATED = "delegated"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELED = "canceled"
    REJECTED = "rejected"
    INVALID = "invalid"

    @property
    def is_final(self) -> bool:
        return self is State.COMPLETED or self.is_failure

    @property
    def is_failure(self) -> bool:
        return self in (State.FAILED, State.CANCELED, State.REJECTED, State.INVALID)


HAS_RUN = (State.WORKING, State.COMPLETED, State.FAILED, State.INPUT_REQUIRED, State.DELEGATED)
"""The states in which an agent is known to have worked on a task."""


class Queue(StrEnum):
    INBOX = "inbox"
    PROCESSING = "processing"
    OUTBOX = "outbox"


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    state: State
    queue: Queue
    title: str
    """What the task is about, on one inert line."""
    method: str | None = None
    sender_id: str | None = None
    timestamp: str | None = None
    """As the sender wrote it."""
    sent_at: float = 0.0
    """The timestamp in seconds since the epoch, or 0."""
    parent_id: str | None = None
    relation: str | None = None
    """How it follows from its parent: iteration, delegation, continuation or reply."""
    recipient_id: str | None = None
    retry_of: str | None = None
    batch: str | None = None
    name: str | None = None
    """In its batch: its name in a plan, or the file that it is for. Not safe in a path."""
    attempt_group: str | None = None
    """As its sender wrote it. `tasks.attempts` says whether that can be believed."""
    after: Sequence[str] = ()
    priority: str = "normal"
    processed_by: str | None = None
    holder: str | None = None
    """agent@machine, while a claim file holds the task."""
    claimed_at: float = 0.0
    shared_progress: str | None = None
    """What its agent last said of the work, if it shares that."""
    delivered: bool = True
    """False while the remote lacks the request or the result."""
    problem: str | None = None
    """Why the task is invalid or cannot move."""
    check_failed: bool = False
    """Whether its answer is code that did not pass the gate."""
    is_quarantined: bool = False
    """Whether its request or its result waits for a person's permission to be published."""
    wait_reason: str | None = None
    """The name of the class in `tasks.readiness` that says why it does not start, or STALLED."""
    wait_label: str | None = None
    question_outcome: str | None = None
    """For a step that asked a question which is no longer open: answered or canceled."""
    steered_to: str | None = None
    """The task that was sent to redirect it."""
    sealed: bool = False
    locked: str | None = None
    """Why this clone cannot open it, if it is sealed and nothing is known to be wrong with it."""

    @property
    def was_steered(self) -> bool:
        """Whether it was stopped only to go on under another id, which is no failure."""
        return self.steered_to is not None and self.state is State.CANCELED

    usage: Usage | None = None
    """What this step cost, if its answer says. `usage_of` adds steps up."""

    @property
    def json_title(self) -> str:
        return method_first(self.title, self.method)

    @property
    def stalled(self) -> bool:
        return self.wait_reason == STALLED

    @property
    def shown_state(self) -> str:
        """The state in a row. `state` is the response's own, which never changes."""
        if self.was_steered:
            return "steered"
        if self.stalled:
            return STALLED
        return CHECK_FAILED if self.check_failed else self.question_outcome or self.state


def usage_of(steps: Iterable[Task]) -> Usage | None:
    """Return what these steps cost together. It is partial if one runs, or did not say."""
    return total(step.usage for step in steps if step.usage is not None or step.state in HAS_RUN)
