"""Whether a task, or the claim or cancel on it, is that of a partner who was removed."""

from collections.abc import Iterator, Sequence

from a2a_tui.bus.draft import View, tip_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_moves import who_asks_to_cancel
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.removals import is_by_partner
from a2a_tui.bus.trust.signing import signing_of
from a2a_tui.local.config import CALLERS
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.safe_names import path_key


def removal_of_sender(
    bus: BusReader,
    view: View,
    record: Record,
    among: Sequence[PartnerDecision],
    keyring: Keyring | None = None,
) -> PartnerDecision | None:
    """Return the removal, of these, whose partner's words the task is.

    A retry, a resend or a subtask is the words of whoever sent the task that it came from.
    Who asks about many tasks gives the `keyring`, which is slow to get.
    """
    if not among or bus.as_of:
        return None
    keyring = keyring or bus.trust()[0]
    for step in _with_sources(bus, view, record):
        request, file = step.request, step.request_file
        if not (request and file):
            continue
        events = bus.history.events(tip_of(view), step.id)
        commit = next((event.commit for event in events if event.blob == file.blob.id), None)
        is_callers = request.origin_part("via") in CALLERS
        for removal in among:
            if removal.partner == request.sender_id or (
                removal.partner == request.first_sender and not is_callers
            ):
                return removal
            # What they only carried for someone else, while they were a partner, is not theirs.
            if commit and is_by_partner(keyring, removal, commit, request.sender_id):
                signing = signing_of(bus.repository, commit)
                was_carried = signing.key and not signing.vouches
                if not was_carried or not keyring.is_up_to(commit, removal.commit):
                    return removal
    return None


def removal_of_holder(
    bus: BusReader, view: View, record: Record, among: Sequence[PartnerDecision]
) -> PartnerDecision | None:
    """Return the removal, of these, whose partner claimed the task."""
    if not (among and record.processing):
        return None
    place = Place.CLAIM if record.claim else Place.PROCESSING
    events = [e for e in bus.history.events(tip_of(view), record.id) if e.place is place]
    # The commit that began this claim, as anyone could write a renewal.
    start = max((at + 1 for at, event in enumerate(events) if not event.blob), default=0)
    commit = events[start].commit if events[start:] else None
    agent, keyring = record.claim.agent if record.claim else None, bus.trust()[0]
    return next((r for r in among if commit and is_by_partner(keyring, r, commit, agent)), None)


def is_cancel_by_removed(bus: BusReader, view: View, record: Record) -> bool:
    """Whether the task's cancel marker is a removed partner's."""
    if not ((marker := record.cancel_file) and (removals := bus.removals()).followed):
        return False
    events = bus.history.events(tip_of(view), path_key(record.id))
    commit = next((event.commit for event in events if event.blob == marker.blob.id), None)
    named, keyring = who_asks_to_cancel(record), bus.trust()[0]
    return any(commit and is_by_partner(keyring, r, commit, named) for r in removals.followed)


def _with_sources(bus: BusReader, view: View, first: Record) -> Iterator[Record]:
    seen: set[str] = set()
    record: Record | None = first
    while record and record.id not in seen and len(seen) < limits.CHAIN_DEPTH:
        seen.add(record.id)
        yield record
        source_id = record.request.origin_part("source_id") if record.request else None
        record = locate(bus, view, source_id) if source_id else None
