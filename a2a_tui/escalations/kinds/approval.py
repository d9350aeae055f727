"""APPROVAL: a task, or a cancel, from someone whom the agent here does not trust."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from a2a_tui.agents.describe_reach import describe_reach
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import SHOWN_BYTES, shown_text
from a2a_tui.bus.task_lookup import ancestors
from a2a_tui.bus.task_moves import ask_to_stop
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    called,
    fingerprint,
    message_side,
    rejection,
    request_side,
)
from a2a_tui.protocol.escalation import AwaitedApproval, Kind, Side
from a2a_tui.protocol.safe_names import digest
from a2a_tui.tasks.dependencies import Outcome, inputs_of
from a2a_tui.tasks.readiness import NeedsApproval, WaitsUnapproved
from a2a_tui.text import counted, listed, one_line, size_in_words
from a2a_tui.trust.policy import APPROVE, Trust, approval_digest, blob_ids

IN_ADVANCE = "An approval covers the request, and not the results that it still waits for."
_SHOWN_ATTACHMENTS, _SHOWN_ANCESTORS, _SHOWN_INPUTS = 20, 3, 10


def approval(bus: BusReader, draft: Draft, record: Record, reason: NeedsApproval) -> Case:
    name, why = reason.agent, reason.why
    agent, request, file = bus.config().agents[name], record.body.request, record.request_file
    assert request and file
    in_advance = isinstance(reason, WaitsUnapproved)

    def approve(ruling: Ruling) -> None:
        field = "approves_in_advance" if in_advance else "approves"
        ruling.fields.update({"agent": name, field: approval_digest(bus, draft, record)})

    reach = f"{name} can reach {describe_reach(agent)}."
    options = [
        rejection(record),
        Option(APPROVE, f"Let {name} run exactly this request", approve, local_effect=reach),
    ]
    kind = agent.kind
    runs = one_line(kind.user_command or f"{kind.name} {getattr(kind, kind.name)}", 120)
    where = f" in {agent.repo}" if agent.repo else ""
    grounds = f"{why} It would go to {name} ({runs}){where}."
    detail = f"“{request.title}” awaits approval. {grounds} {reach}"
    given = [each for each in inputs_of(bus, draft, record) if each.attempt and each.last]
    if given:
        titles = [called(each.attempt) for each in given[:3] if each.attempt]
        more = f" and {len(given) - 3:,} more" if given[3:] else ""
        detail += f" It will be given the answers and files of {', '.join(titles)}{more}."
    if in_advance:
        detail += f" {IN_ADVANCE}"
    shown = [record.body.listed_file(attachment.path) for attachment in request.attachments]
    if any(blob and blob.size() > SHOWN_BYTES for blob in (file.blob, *shown)):
        detail += f" Only the first {size_in_words(SHOWN_BYTES)} of a file are shown here."
    attached = [draft.blob(each.path) for each in (record.stored_request or request).attachments]
    about = [name, *fingerprint(file), *(blob.id if blob else "" for blob in attached)]
    about += [id for earlier in ancestors(bus, draft, record) for id in blob_ids(earlier)]
    answers = (id for each in given if each.last for id in blob_ids(each.last))
    about += ["in advance"] if in_advance else answers
    inputs = [attachment.name for attachment in request.attachments]
    inputs += [f"the results of {counted(len(given), 'task')}"] if given else []
    words = {key: value for key, value in request.params.items() if key != "attachments"}
    wording = digest(json.dumps([request.method, words], sort_keys=True))
    listing = AwaitedApproval(
        request.shown_sender,
        name,
        grounds,
        request.title,
        listed(inputs, 5),
        wording,
        in_advance,
        reach,
    )
    sides = partial(_preview, bus, draft, record, given)
    return Case(Kind.APPROVAL, record.id, about, detail, options, sides, approval=listing)


def untrusted_cancel(bus: Bus, draft: Draft, record: Record) -> Case | None:
    claim, marker = record.claim, record.cancel_file
    if not (claim and marker and any(run.nonce == claim.nonce for run in bus.runs.all())):
        return None
    agent = bus.config().agents.get(claim.agent)
    if agent is None or Trust(bus, draft, claim.agent, agent).heeds_cancel(record):
        return None
    options = [
        Option("ignore", "Let the task run on", lambda ruling: ruling.set_aside(marker)),
        Option("cancel", "Stop it", lambda r: ask_to_stop(r.draft, record, r.actor)),
    ]
    detail = f"Someone who neither sent this task nor is trusted by {claim.agent} asks to stop it."
    side = Side("the request to stop", marker.path, shown_text(marker.blob))
    return Case(Kind.APPROVAL, record.id, fingerprint(marker), detail, options, lambda: [side])


def _preview(
    bus: BusReader, draft: Draft, record: Record, given: Sequence[Outcome]
) -> Iterator[Side]:
    assert record.body.request and record.request_file
    yield request_side(record.files, "the request", record.request_file)
    for attachment in record.body.request.attachments[:_SHOWN_ATTACHMENTS]:
        if blob := record.body.listed_file(attachment.path):
            text, size = shown_text(blob), size_in_words(blob.size())
            label = f"attached, {size}"
            yield Side(label, attachment.path, "(not text)" if "\0" in text else text)
    unshown = [
        attachment.path for attachment in record.body.request.attachments[_SHOWN_ATTACHMENTS:]
    ]
    if unshown:
        yield Side("more attachments, not shown", "", "\n".join(unshown))
    for each in given[:_SHOWN_INPUTS]:
        assert each.attempt and each.last
        yield from _exchange("a task that it comes after", each.attempt, each.last)
    if unshown := [each.id for each in given[_SHOWN_INPUTS:]]:
        yield Side("more tasks that it comes after, not shown", "", "\n".join(unshown))
    context = ancestors(bus, draft, record)
    for earlier in context[:_SHOWN_ANCESTORS]:
        yield from _exchange("an earlier request, given as context", earlier, earlier)
    if unshown := [earlier.id for earlier in context[_SHOWN_ANCESTORS:]]:
        yield Side("more earlier tasks, not shown", "", "\n".join(unshown))


def _exchange(label: str, asked: Record, answered: Record) -> Iterator[Side]:
    """Yield another task as the agent will be given it, which may be a copy of a sealed one."""
    if (stored := asked.request_file) and (file := asked.body.request_file):
        side = request_side(asked.files, label, stored)
        yield side if asked.body.why_closed else replace(side, text=shown_text(file.blob))
    if (stored := answered.response_file) and (file := answered.body.response_file):
        side = message_side(answered.files, "its answer", stored)
        files = "".join(f"\nfile {name}" for name in answered.body.artifacts)
        text = side.text if answered.body.why_closed else shown_text(file.blob) + files
        yield replace(side, text=text)
