"""What the operator does as an agent of the kind `person`, or as the sender who was asked."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

from a2a_tui.agents.manifests import agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.local.person_claims import PersonClaim, PersonClaims
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.manifest import takes
from a2a_tui.protocol.task import State
from a2a_tui.tasks import claim as claims
from a2a_tui.tasks import publish
from a2a_tui.tasks.attachments import read_attachments
from a2a_tui.tasks.conversation import last_step
from a2a_tui.text import one_line


class Move(StrEnum):
    ANSWER = "answer"
    ASK = "ask"
    DELEGATE = "delegate"
    DECLINE = "decline"


def claimed_by_me(bus: Bus, record: Record) -> PersonClaim | None:
    """Return the operator's own claim on a task, if there is one.

    A claim with a lease is a program's, even if it acts under a person's role.
    """
    is_for_good = record.claim is not None and record.claim.lease_seconds is None
    return claims.person_claim_on(bus, record) if is_for_good else None


def claim(bus: Bus, task_id: str) -> PersonClaim:
    """Claim the task's present step until it is answered or given back."""
    draft = bus.pending().draft
    record = _present_step(bus, draft, task_id)
    if own_claim := claimed_by_me(bus, record):
        return own_claim
    agent = _person_for(bus, draft, record)
    return PersonClaim(claims.take(bus, record.id, agent), record.id, agent)


def give_back(bus: Bus, task_id: str) -> str:
    """Give up the operator's claim on a task, and return what happened in words."""
    record = _present_step(bus, bus.pending().draft, task_id)
    if (own_claim := claimed_by_me(bus, record)) is None:
        raise InputError(f"you do not hold {record.id}: it is {record.summary().state}")
    claims.give_back(bus, record.id, own_claim.nonce)
    is_queued = Record(bus.tip(), record.id).inbox
    return f"{record.id} is {'back in the inbox' if is_queued else 'canceled, as was asked'}"


def respond(
    bus: Bus,
    task_id: str,
    text: str,
    attachments: Sequence[Path] = (),
    move: Move = Move.ANSWER,
    to: str | None = None,
    method: str | None = None,
) -> tuple[str, str | None]:
    """Answer, ask, delegate or decline, claiming first if need be.

    Returns the step's id, and any notice about its delivery.
    """
    text, files, draft = text.strip(), read_attachments(attachments), bus.pending().draft
    if move is Move.DECLINE and files:
        raise InputError("a refusal carries no files")
    if not text and (move is Move.ASK or (move is Move.ANSWER and not files)):
        what = "the question" if move is Move.ASK else "a text, or attach a file"
        raise InputError(f"there is nothing to send: write {what}")
    record = _present_step(bus, draft, task_id)
    result: dict[str, Any] = {"text": text} if text else {}
    if move is Move.ASK:
        result = {"status": State.INPUT_REQUIRED.value, "question": text}
    elif move is Move.DELEGATE:
        _check_known(bus, draft, to)
        subtask = {"to": to, "method": method, "text": text, "attach": list(files) or None}
        result = {"status": State.DELEGATED.value, "tasks": [subtask]}
    own_claim = _lost_claim(bus, record) or claim(bus, record.id)
    if move is Move.DECLINE:
        message = f"declined by {bus.me}" + (f": {text}" if text else "")
        return record.id, publish.publish_error(
            bus, record.id, own_claim.nonce, message, ErrorCode.REJECTED
        )
    return record.id, publish.publish(bus, record.id, own_claim.nonce, result, files)


def _present_step(bus: BusReader, draft: Draft, task_id: str) -> Record:
    return last_step(bus, draft, find(bus, draft, task_id))


def _lost_claim(bus: Bus, record: Record) -> PersonClaim | None:
    """Return a claim that was taken away while the person wrote, so that the answer is kept."""
    if record.inbox or claims.person_claim_on(bus, record):
        return None
    return next((c for c in PersonClaims(bus.clone.state).all() if c.task_id == record.id), None)


def _person_for(bus: BusReader, draft: Draft, record: Record) -> str:
    if record.responses or record.archive:
        raise StateChanged(
            one_line(f"{record.id} awaits no answer: it is {record.summary().state}")
        )
    if (request := record.request) is None:
        raise InputError(record.problem or "the request is invalid")
    assigned = assignee(draft, record.id)
    for name, agent in bus.config().agents.items():
        if agent.kind.is_person and takes(name, agent.capabilities, request, assigned):
            return name
    name = one_line(assigned or request.recipient_id or "NAME", 60)
    raise InputError(
        f"{record.id} is not for a person here. Assign it to one, "
        f"or serve it yourself: a2a-tui agent add {name} --person"
    )


def _check_known(bus: Bus, draft: Draft, agent: str | None) -> None:
    if agent not in (known := [info.id for info in agents_in(bus, draft)]):
        there = ", ".join(known) or "none"
        raise InputError(one_line(f"delegate to an agent of this bus; it has: {there}", 400))
