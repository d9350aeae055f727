"""The records of what was decided, and of what waits for a decision."""

from typing import Literal

from pydantic import Field, field_validator

from a2a_tui.protocol.jsonfile import Model

NO_TASK = "_bus"
"""Stands for the task id in records that concern the bus as a whole."""
RUN_ANYWAY = "run-anyway"
"""The action that lets a task start despite an overlap, or without its parent's output."""
ACCEPT_ANSWER = "accept-answer"
"""The action by which an agent's owner accepts what another participant signed as it."""
REMOVE, RESTORE = "remove", "restore"
"""The actions of a decision on a partner."""
NOTICE = "notice-"
"""Starts the key of a rival that only tells release 0.1.0, as an escalation, of such a decision."""
PASS_ON = "pass-on"
"""The action that keeps a copy of a sealed task for more readers."""


class Lost(Model):
    path: str
    """Where the file stood."""
    kept_as: str
    """Its verbatim copy, relative to the decision."""
    blob: str


class Decision(Model):
    task_id: str | None = None
    kind: str
    action: str
    decided_by: str
    reason: str
    sealed_reason: str | None = None
    """The reason as armored age ciphertext. `reason` then only says that it is sealed."""
    timestamp: str
    escalation_id: str | None = None
    assignee: str | None = None
    rival: str | None = None
    """The key of the rival that this settles."""
    agent: str | None = None
    approves: str | None = None
    """A digest of the exact request and attachments that `agent` may run."""
    approves_in_advance: str | None = None
    """The same, given while the task waited for others. Release 0.1.0 takes it for no approval."""
    accepts: list[str] | None = None
    """The commits whose acts on this task, in the name of `agent`, its owner stands behind."""
    without: str | None = None
    """A task that it came after, and that it may start without."""
    partner: str | None = None
    """Who is removed from the bus, or restored to it."""
    retired_agents: list[str] | None = None
    """The agents that only that partner served."""
    sent_as: str | None = None
    """The id under which a sealed task went on to another agent."""
    passed_to: list[str] | None = None
    """Who can read the copy of a sealed task that lies beside this record."""
    lost: list[Lost] = Field(default_factory=list)


class RivalNote(Model):
    """Describes a version that could not take its place because another was there first."""

    kind: Literal["request", "response", "file"]
    path: str
    """Where it would have gone."""
    author: str
    timestamp: str


PUSH_RATES = range(2, 601)
"""The pushes a minute that a bus may ask for."""


class Policy(Model):
    auto_requeue: int = Field(default=0, ge=0)
    """How many times a task's stale claim is freed without asking a person."""
    push_rate: int = 0
    """Pushes a minute that the clones aim to stay under, together. 0 is no limit."""

    @field_validator("push_rate", mode="before")
    @classmethod
    def _within_bounds(cls, rate: object) -> int:
        """Any partner can write it, so no value may freeze the bus or void the other settings."""
        if isinstance(rate, bool) or not isinstance(rate, int | float) or rate <= 0:
            return 0
        return int(min(max(rate, PUSH_RATES[0]), PUSH_RATES[-1]))
