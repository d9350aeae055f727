"""Whether a task's request, answer and decisions are verified, unsigned or mismatched."""

from dataclasses import replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import recorded_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.trust.keyring import Signer
from a2a_tui.git.blob import FILE
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.escalation import Escalation, Side
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.trust.provenance import Provenance


@dataclass(frozen=True)
class Signatures:
    request: Signer | None = None
    response: Signer | None = None
    decisions: tuple[tuple[Decision, Signer], ...] = ()
    resent: Signer | None = None
    """Of the decision that sent the request again. `request` is then of its first sending."""


def signatures_of(
    bus: Bus, task_id: str, last_id: str | None = None, draft: Draft | None = None
) -> Signatures:
    """Return who signed a task's request, answer and decisions.

    With `last_id`, the answer is that of the task's last step.
    """
    draft = draft or bus.pending().draft
    if (record := locate(bus, draft, task_id)) is None:
        return Signatures()
    provenance, last = Provenance(bus, draft), locate(bus, draft, last_id or task_id)
    signer = provenance.of_request(record) if record.request_file else None
    is_resent = record.request is not None and record.request.is_resent
    return Signatures(
        provenance.of_resent_words(record) if is_resent and signer and signer.name else signer,
        provenance.of_answer(last) if last and last.response_file else None,
        tuple(
            (decision, provenance.of_decision(decision, blob, path_key(task_id)))
            for decision, blob in recorded_on(record.files, task_id)
        ),
        signer if is_resent else None,
    )


def with_signatures(bus: BusReader, draft: Draft, escalation: Escalation) -> Escalation:
    """Say of each request and answer that a person compares who stands behind it."""

    def judged(side: Side) -> Side:
        task_id = found[1] if (found := draft.layout.locate(side.path)) else None
        if not (task_id and side.blob and bus.repository.has(side.blob)):
            return side
        blob = bus.repository.blob(side.blob, FILE)
        signer = Provenance(bus, draft).of_version(Record(draft, task_id), blob)
        return replace(side, signature=str(signer) if signer else None)

    return replace(escalation, sides=tuple(map(judged, escalation.sides)))
