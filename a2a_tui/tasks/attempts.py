"""Tell which tasks are attempts at one prompt, by several agents of which one will be picked."""

import json
from itertools import pairwise

from a2a_tui.bus.draft import View
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol import limits
from a2a_tui.protocol.attempt import Attempt
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.task import State
from a2a_tui.trust.provenance import Provenance


def attempt_of(bus: BusReader, view: View, record: Record | None) -> Attempt | None:
    """Return the attempt that a task is, or that it carries on as a retry or a later step.

    Anyone can copy `attempt_group`, so a group also has one signer and one wording. A later step
    counts if it is from that signer, from us, or from the agent that has just delegated.
    """
    line = _back_to_the_first(bus, view, record) if record else []
    if not (line and (request := line[-1].body.request) and request.attempt_group):
        return None
    provenance = Provenance(bus, view)
    if not (signer := provenance.of_request(line[-1]).name):
        return None
    for step, before in pairwise(line):
        delegator = provenance.of_answer(before).name if before.state is State.DELEGATED else None
        if (by := provenance.of_request(step).name) is None or by not in (
            signer,
            bus.me,
            delegator,
        ):
            return None
    # Each task has its own copy of an attachment, under another path.
    words = json.dumps({k: v for k, v in request.params.items() if k != "attachments"})
    group = digest(signer, request.first_sender, request.attempt_group, request.method, words)
    return Attempt(group, line[-1].id)


def _back_to_the_first(bus: BusReader, view: View, record: Record) -> list[Record]:
    """Return the task and all that it follows from, or nothing if that line is broken."""
    line = {record.id: record}
    while (request := record.request) and (earlier := request.retry_of or request.parent_id):
        found = None if earlier in line else locate(bus, view, earlier)
        if found is None or len(line) > limits.CHAIN_DEPTH:
            return []
        line[earlier] = record = found
    return list(line.values())
