"""STALE_CLAIM: a holder that has gone quiet."""

from collections.abc import Iterator

from a2a_tui.bus import task_moves
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    called,
    end_task,
    fingerprint,
    request_side,
)
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.text import span_in_words
from a2a_tui.trust.removed_partners import removal_of_holder

REQUEUE = "requeue"


def stale_claim(bus: BusReader, draft: Draft, record: Record) -> Case:
    def requeue(ruling: Ruling) -> None:
        ruling.set_aside(record.claim_file, record.cancel_file)
        task_moves.requeue(ruling.draft, record)

    def cancel(ruling: Ruling) -> None:
        ruling.set_aside(record.claim_file, record.cancel_file)
        end_task(record, ErrorCode.CANCELED, "canceled", "", ruling)

    options = [Option(REQUEUE, "Put it back in the inbox; a late answer will be kept", requeue)]
    if is_safe_id(record.id):
        position = 0 if record.cancel_file else 1
        options.insert(position, Option("cancel", "Cancel the task", cancel))
    claim = record.claim
    if removal := removal_of_holder(bus, draft, record, bus.removals().followed):
        detail = f"{removal.partner} holds it, but was removed from the bus, so cannot answer it."
    elif record.cancel_file:
        holder = claim.holder if claim else "a participant who works with plain git"
        detail = f"A cancel was asked for, but the task is held by {holder}, who has not stopped."
    else:
        assert claim
        detail = (
            f"{claim.holder} took {called(record)}, but has given no sign of life for "
            f"{span_in_words(claim.lease_seconds or 0)}. Its worker is probably stopped or offline."
        )

    def sides() -> Iterator[Side]:
        if record.processing:
            yield request_side(record.files, "the request", record.processing)
        if (file := record.claim_file) and claim:
            taken = f"{claim.holder} took the task."
            yield Side("the claim", file.path, taken, claim.holder, claim.claimed_at)

    about = fingerprint(record.processing, record.claim_file, record.cancel_file)
    return Case(Kind.STALE_CLAIM, record.id, about, detail, options, sides)
