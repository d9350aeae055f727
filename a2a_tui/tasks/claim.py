"""Claim and answer a task outside any worker, as a person or an editor's agent does."""

import os
import secrets
from collections.abc import Mapping
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import files_problem
from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.claim_rename import LocalClaim
from a2a_tui.errors import BusError, InputError, RemoteUnreachable, StateChanged
from a2a_tui.git.blob import Blob
from a2a_tui.local.person_claims import PersonClaim, PersonClaims
from a2a_tui.local.spool import is_quarantined
from a2a_tui.protocol import limits, response
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import METADATA
from a2a_tui.tasks.cancel import stage_release
from a2a_tui.tasks.publish import success
from a2a_tui.tasks.readiness import InConflict, NeedsApproval, NoAgent, Ready, assess
from a2a_tui.tasks.wait_messages import words_for
from a2a_tui.text import one_line

_PATIENCE_SECONDS = 30


def take(bus: Bus, task_id: str, agent: str, lease: float | None = None) -> str:
    """Claim a queued task for an agent that is configured here, and return the claim's nonce.

    With no lease the claim never expires. No worker renews or releases it.
    """
    own_claims, nonce = PersonClaims(bus.clone.state), secrets.token_hex(16)
    claim = task_moves.new_claim(agent, nonce, lease)

    def decide(draft: Draft) -> None:
        record = find(bus, draft, task_id)
        _require_ready(bus, draft, record, agent)
        file = record.inbox
        assert file
        if draft.tip.blob(file.path) != file.blob and os.path.lexists(bus.root / file.path):
            raise _Dropped
        own_claims.record(PersonClaim(nonce, record.id, agent))
        renamed = bus.checkout.renames.claim(record, file, nonce, following=draft.is_checked_out)
        if renamed is not LocalClaim.CLAIMED:
            raise StateChanged(f"{record.id} was just taken by someone else in this clone")
        task_moves.claim(draft, record.id, file, claim)
        draft.commit(f"Claim {record.id}")

    try:
        try:
            transact(bus, decide, patience=_PATIENCE_SECONDS)
        except _Dropped:
            transact(bus, carry_only, patience=_PATIENCE_SECONDS)
            transact(bus, decide, patience=_PATIENCE_SECONDS)
    except RemoteUnreachable:
        raise  # The push may have landed, and then the note is what makes the claim ours.
    except BusError:
        own_claims.forget(nonce)
        raise
    return nonce


def person_claim_on(bus: Bus, record: Record) -> PersonClaim | None:
    """Set while a claim that `take` made in this clone holds the task."""
    own_claim = PersonClaims(bus.clone.state).get(record.claim.nonce) if record.claim else None
    return own_claim if own_claim and own_claim.task_id == record.id else None


def publish(
    bus: Bus, task_id: str, nonce: str, result: dict[str, Any], files: Mapping[str, Blob]
) -> str | None:
    """Returns a notice if the result is kept, but is not yet the task's published answer."""
    draft = bus.pending().draft
    record = find(bus, draft, task_id)
    own_claim = _own_claim(bus, record, nonce)
    if METADATA in files:
        raise InputError(f"the envelope has its own {METADATA}; rename that file")
    if problem := files_problem({name: blob.size() for name, blob in files.items()}):
        raise InputError(f"cannot publish: {problem}")
    try:
        message, envelope = success(bus, draft, record, own_claim.agent, result, files)
    except TaskFailed as failure:
        raise InputError(str(failure)) from None
    return _deliver(bus, own_claim, message, envelope)


def fail(
    bus: Bus, task_id: str, nonce: str, message: str, code: int = ErrorCode.HANDLER_FAILED
) -> str | None:
    """Answer with an error. Returns a notice as `publish` does."""
    record = find(bus, bus.pending().draft, task_id)
    own_claim, message = _own_claim(bus, record, nonce), message[: limits.MESSAGE_BYTES // 8]
    return _deliver(
        bus, own_claim, response.failure(record.call_id, own_claim.agent, code, message), {}
    )


def give_back(bus: Bus, task_id: str, nonce: str) -> None:
    """Return the task to the inbox, unless a cancel that counts was asked for meanwhile."""

    def decide(draft: Draft) -> None:
        record = _still_claimed(bus, draft, task_id, nonce)
        if record.inbox:
            raise StateChanged(f"{record.id} is in the inbox too; see `a2a-tui escalations`")
        stage_release(bus, draft, record)

    transact(bus, decide, patience=_PATIENCE_SECONDS)
    PersonClaims(bus.clone.state).forget(nonce)


class _Dropped(StateChanged):
    def __init__(self) -> None:
        super().__init__("the request is a dropped file that the bus does not have yet")


def _require_ready(bus: Bus, draft: Draft, record: Record, name: str) -> None:
    if name not in bus.config().agents:
        raise InputError(f"no agent named {one_line(name, 60)} is configured here")
    if record.responses or record.archive:
        raise StateChanged(one_line(f"{record.id} has already finished: {record.summary().state}"))
    if record.processing:
        holder = record.claim.holder if record.claim else "a participant who works with plain git"
        raise StateChanged(one_line(f"{record.id} is already held by {holder}", 300))
    match found := assess(bus, draft, record, name):
        case Ready(agents) if name in agents:
            return
        case Ready() | NoAgent():
            raise InputError(f"{record.id} is not for {name}; `a2a-tui assign` changes that")
        case InConflict():
            raise StateChanged(f"{record.id} is in conflict; see `a2a-tui escalations`")
        case NeedsApproval(_, doubt):
            raise InputError(f"{record.id} awaits approval. {doubt}")
        case _:
            raise InputError(words_for(found).sentence)


def _own_claim(bus: Bus, record: Record, nonce: str) -> PersonClaim:
    own_claim = PersonClaims(bus.clone.state).get(nonce)
    if own_claim is None or own_claim.task_id != record.id:
        raise InputError(one_line(f"this clone has no such open claim on {record.id}", 300))
    return own_claim


def _still_claimed(bus: Bus, draft: Draft, task_id: str, nonce: str) -> Record:
    record = find(bus, draft, task_id)
    _own_claim(bus, record, nonce)
    if not record.is_claimed_by(nonce):
        raise StateChanged(f"the claim on {record.id} is gone: it is {record.summary().state}")
    return record


def _deliver(
    bus: Bus, own_claim: PersonClaim, message: bytes, files: Mapping[str, Blob]
) -> str | None:
    task_id, delay = own_claim.task_id, None
    review = bool((agent := bus.config().agents.get(own_claim.agent)) and agent.review)
    try:
        parcel = bus.spool.put(
            "result", task_id, own_claim.agent, message, files, own_claim.nonce, review
        )
    except OSError as error:
        raise BusError(f"the answer could not be saved, and was not sent: {error}") from None
    PersonClaims(bus.clone.state).forget(own_claim.nonce)
    try:
        transact(bus, carry_only, fetch=False, patience=_PATIENCE_SECONDS)
    except BusError as error:
        delay = str(error)
    if is_quarantined(parcel):
        held = (h for h in bus.pending().draft.quarantined if h.parcel and h.parcel.name == parcel)
        return next((item.notice for item in held), "the answer was held, and is not published")
    if parcel in bus.spool.names():
        refusals = {failure.subject: failure.detail for failure in bus.failures.all()}
        return f"saved, not delivered yet: {refusals.get(parcel) or delay}"
    published = Record(bus.tip(), task_id).response_file
    if published is None or published.blob != Blob.of(message):
        return "the claim had been lost, so the answer awaits a decision: `a2a-tui escalations`"
    return None
