"""Which claims have gone stale, by this machine's own clock."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import Record, queued, read_claim
from a2a_tui.local.lease_clock import SIGHTINGS, unchanged_for
from a2a_tui.protocol.layout import CANCELS, cancel_marker
from a2a_tui.trust.removed_partners import is_cancel_by_removed, removal_of_holder

_CANCEL_PATIENCE_SECONDS = 60


def stale_claims(bus: Bus, draft: Draft) -> list[Record]:
    """Return the tasks whose claim is unchanged for a whole lease, or ignores a cancel.

    A removed partner's is stale at once.
    """
    directory = draft.layout.processing
    held, there = queued(draft, directory), draft.files(directory)
    claims = {id: blob for id in held if (blob := there.get(f"{id}.claim"))}
    asked = held if draft.files(CANCELS) else ()
    cancels = {id: blob for id in asked if (blob := draft.blob(cancel_marker(id)))}
    blobs = [blob.id for blob in (*claims.values(), *cancels.values())]
    ages = unchanged_for(bus.clone.state / SIGHTINGS, blobs)
    if bus.link().state == "offline":
        ages = dict.fromkeys(ages, 0.0)  # Renewals cannot be seen from here just now.
    removed = bus.removals().followed

    def may_be_stale(task_id: str) -> bool:
        """A quick look, since a crowd holds hundreds of claims."""
        if removed or task_id in cancels:
            return True
        blob = claims.get(task_id)
        claim = read_claim(File(draft.layout.claim(task_id), blob)) if blob else None
        return bool(blob and claim and claim.lease_seconds and ages[blob.id] >= claim.lease_seconds)

    records = [Record(draft, task_id) for task_id in held if may_be_stale(task_id)]
    # With a second copy in the inbox it is a conflict, and a requeue would overwrite that copy.
    running = [r for r in records if not (r.responses or r.archive or r.inbox)]
    alive_here = {run.nonce for run in bus.runs.all() if bus.runs.is_alive(run.worker)}

    def is_stale(record: Record) -> bool:
        claim, marker = record.claim, record.cancel_file
        if claim and claim.nonce in alive_here:
            return False
        if removal_of_holder(bus, draft, record, removed):
            return True
        if is_cancel_by_removed(bus, draft, record):
            marker = None
        if claim and claim.result_held and marker:
            return ages[marker.blob.id] >= _CANCEL_PATIENCE_SECONDS
        if not (claim and claim.lease_seconds and record.claim_file):
            return marker is not None
        is_unheeded = marker is not None and ages[marker.blob.id] >= _CANCEL_PATIENCE_SECONDS
        return is_unheeded or ages[record.claim_file.blob.id] >= claim.lease_seconds

    return list(filter(is_stale, running))
