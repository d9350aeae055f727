"""Claim a task, for a worker or a person, and give a person's claim back."""

import os
import secrets
from collections.abc import Callable
from functools import partial

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.claim_rename import LocalClaim
from a2a_tui.errors import BusError, InputError, RemoteUnreachable, StateChanged
from a2a_tui.local.person_claims import PersonClaim, PersonClaims
from a2a_tui.protocol.claim import Claim
from a2a_tui.tasks.cancel import stage_release
from a2a_tui.tasks.inbox import assess
from a2a_tui.tasks.readiness import InConflict, NeedsApproval, NoAgent, Ready
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.tasks.wait_messages import words_for
from a2a_tui.text import one_line

_PATIENCE_SECONDS = 30


def new_nonce() -> str:
    return secrets.token_hex(16)


def stage_claim(
    bus: Bus, draft: Draft, record: Record, claim: Claim, journal: Callable[[], None]
) -> BusError | None:
    """Stage a claim on a task that is ready for its agent, or return why that cannot be done.

    `journal` writes the nonce down before anything moves, so that a crash leaves no orphan claim.
    The caller commits. Raises RenameFailed if the checkout cannot be changed.
    """
    if refusal := _why_not_ready(bus, draft, record, claim.agent):
        return refusal
    file = record.inbox
    assert file
    if draft.tip.blob(file.path) != file.blob and os.path.lexists(bus.root / file.path):
        return _Dropped()  # The file stays where its author put it until the bus has it.
    journal()
    renamed = bus.checkout.renames.claim(record, file, claim.nonce, following=draft.is_checked_out)
    if renamed is not LocalClaim.CLAIMED:
        return StateChanged(f"{record.id} was just taken by someone else in this clone")
    task_moves.claim(draft, record.id, file, claim)
    return None


def take(bus: Bus, task_id: str, agent: str, lease: float | None = None) -> str:
    """Claim a queued task outside any worker, and return the claim's nonce.

    With no lease the claim never expires. No worker renews or releases it.
    """
    own_claims, nonce = PersonClaims(bus.clone.state), new_nonce()
    claim = task_moves.new_claim(agent, nonce, lease)

    def decide(draft: Draft) -> None:
        stage_unblocked(bus, draft)
        record = find(bus, draft, task_id)
        journal = partial(own_claims.record, PersonClaim(nonce, record.id, agent))
        if refusal := stage_claim(bus, draft, record, claim, journal):
            raise refusal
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
    """Return the task's current claim, if `take` made it in this clone."""
    own_claim = PersonClaims(bus.clone.state).get(record.claim.nonce) if record.claim else None
    return own_claim if own_claim and own_claim.task_id == record.id else None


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


def _why_not_ready(bus: Bus, draft: Draft, record: Record, name: str) -> BusError | None:
    if name not in bus.config().agents:
        return InputError(f"no agent named {one_line(name, 60)} is configured here")
    if record.responses or record.archive:
        return StateChanged(one_line(f"{record.id} has already finished: {record.summary().state}"))
    if record.processing:
        holder = record.claim.holder if record.claim else "a participant who works with plain git"
        return StateChanged(one_line(f"{record.id} is already held by {holder}", 300))
    match found := assess(bus, draft, record, name):
        case Ready(agents) if name in agents:
            return None
        case Ready() | NoAgent():
            return InputError(f"{record.id} is not for {name}; `a2a-tui assign` changes that")
        case InConflict():
            return StateChanged(f"{record.id} is in conflict; see `a2a-tui escalations`")
        case NeedsApproval(_, doubt):
            return InputError(f"{record.id} awaits approval. {doubt}")
        case _:
            return InputError(words_for(found).sentence)


def require_person_claim(bus: Bus, record: Record, nonce: str) -> PersonClaim:
    own_claim = PersonClaims(bus.clone.state).get(nonce)
    if own_claim is None or own_claim.task_id != record.id:
        raise InputError(one_line(f"this clone has no such open claim on {record.id}", 300))
    return own_claim


def _still_claimed(bus: Bus, draft: Draft, task_id: str, nonce: str) -> Record:
    record = find(bus, draft, task_id)
    require_person_claim(bus, record, nonce)
    if not record.is_claimed_by(nonce):
        raise StateChanged(f"the claim on {record.id} is gone: it is {record.summary().state}")
    return record
