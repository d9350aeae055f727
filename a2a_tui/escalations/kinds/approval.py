"""APPROVAL: a task, or a cancel, from someone whom the agent here does not trust."""

from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import SHOWN_BYTES, shown_text
from a2a_tui.bus.task_lookup import ancestors
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    fingerprint,
    rejection,
    request_side,
)
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.tasks.cancel import stage_cancel_marker
from a2a_tui.tasks.readiness import NeedsApproval
from a2a_tui.text import one_line, size_in_words
from a2a_tui.trust.policy import APPROVE, Trust, approval_digest, blob_ids

_SHOWN_ATTACHMENTS, _SHOWN_ANCESTORS = 20, 3


def approval(bus: BusReader, draft: Draft, record: Record, reason: NeedsApproval) -> Case:
    name, why = reason.agent, reason.why
    agent, request, file = bus.config().agents[name], record.body.request, record.inbox
    assert request and file

    def approve(ruling: Ruling) -> None:
        ruling.fields.update(agent=name, approves=approval_digest(bus, draft, record))

    options = [
        rejection(record),
        Option(APPROVE, f"Let {name} run exactly this request", approve),
    ]
    kind = agent.kind
    runs = one_line(kind.user_command or f"{kind.name} {getattr(kind, kind.name)}", 120)
    where = f" in {agent.repo}" if agent.repo else ""
    detail = f"“{request.title}” awaits approval. {why} It would go to {name} ({runs}){where}."
    attached = [draft.blob(attachment.path) for attachment in request.attachments]
    if any(blob and blob.size() > SHOWN_BYTES for blob in (file.blob, *attached)):
        detail += f" Only the first {size_in_words(SHOWN_BYTES)} of a file are shown here."
    about = [name, *fingerprint(file), *(blob.id if blob else "" for blob in attached)]
    about += [id for earlier in ancestors(bus, draft, record) for id in blob_ids(earlier)]
    return Case(
        Kind.APPROVAL, record.id, about, detail, options, lambda: _preview(bus, draft, record)
    )


def untrusted_cancel(bus: Bus, draft: Draft, record: Record) -> Case | None:
    claim, marker = record.claim, record.cancel_file
    if not (claim and marker and any(run.nonce == claim.nonce for run in bus.runs.all())):
        return None
    agent = bus.config().agents.get(claim.agent)
    if agent is None or Trust(bus, draft, claim.agent, agent).heeds_cancel(record):
        return None
    options = [
        Option("ignore", "Let the task run on", lambda ruling: ruling.set_aside(marker)),
        Option("cancel", "Stop it", lambda r: stage_cancel_marker(r.draft, record, r.actor)),
    ]
    detail = f"Someone who neither sent this task nor is trusted by {claim.agent} asks to stop it."
    side = Side("the cancel", marker.path, shown_text(marker.blob))
    return Case(Kind.APPROVAL, record.id, fingerprint(marker), detail, options, lambda: [side])


def _preview(bus: BusReader, draft: Draft, record: Record) -> Iterator[Side]:
    assert record.body.request and record.inbox
    yield request_side("the request", record.inbox)
    for attachment in record.body.request.attachments[:_SHOWN_ATTACHMENTS]:
        if blob := draft.blob(attachment.path):
            text, size = shown_text(blob), size_in_words(blob.size())
            label = f"attached, {size}"
            yield Side(label, attachment.path, "(not text)" if "\0" in text else text)
    unshown = [
        attachment.path for attachment in record.body.request.attachments[_SHOWN_ATTACHMENTS:]
    ]
    if unshown:
        yield Side("more attachments, not shown", "", "\n".join(unshown))
    context = ancestors(bus, draft, record)
    for earlier in context[:_SHOWN_ANCESTORS]:
        if earlier.request_file:
            yield request_side("an earlier request, given as context", earlier.request_file)
        if answer := earlier.response_file:
            files = "".join(f"\nfile {name}" for name in earlier.body.artifacts)
            yield Side(
                "its answer", answer.path, shown_text(answer.blob) + files, blob=answer.blob.id
            )
    if unshown := [earlier.id for earlier in context[_SHOWN_ANCESTORS:]]:
        yield Side("more earlier tasks, not shown", "", "\n".join(unshown))
