"""Which folder holds the assistant's conversation for a task."""

from collections.abc import Sequence

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.task_record import Record
from a2a_tui.local.config import CALLERS
from a2a_tui.local.conversations import Conversation, conversation_in
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION
from a2a_tui.trust.provenance import Provenance


def conversation_of(bus: Bus, view: View, lineage: Sequence[Record], agent: str) -> Conversation:
    """Return the folder for a task, given with its ancestors.

    Senders are told apart by their signatures, so an unsigned request shares one with no other.
    """
    provenance = Provenance(bus, view)

    def has(record: Record, relation: str) -> bool:
        return record.request is not None and record.request.relation == relation

    def is_ours_for_another(record: Record) -> bool:
        return has(record, CONTINUATION) and provenance.of_request(record).name == bus.me

    first = next((step for step in lineage if has(step, DELEGATION)), lineage[-1])
    asked = next((step for step in lineage if not is_ours_for_another(step)), lineage[-1])
    request, signer = asked.request, provenance.of_request(asked).name
    if request and signer:
        via = request.origin_part("via") or ""
        sender = signer, request.first_sender, via if via in CALLERS else ""
    else:
        sender = "", _blob_id(lineage[0]), ""
    return conversation_in(bus.clone.state, agent, _blob_id(first), *sender)


def _blob_id(record: Record) -> str:
    return record.request_file.blob.id if record.request_file else record.id
