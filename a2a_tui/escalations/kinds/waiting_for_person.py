"""FOR_PERSON and QUESTION: nothing is wrong, but only this clone's operator can go on."""

from collections.abc import Container, Iterable, Iterator, Sequence

from a2a_tui.agents.handler_workspace import own_steps
from a2a_tui.bus import follow_up_requests, task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.packed_rows import id_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import shown_text
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    called,
    cancellation,
    fingerprint,
    rejection,
)
from a2a_tui.escalations.kinds.stale_claim import REQUEUE
from a2a_tui.protocol.conversation import CONTINUATION, REPLY, derived_id
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.message_text import request_text, result_text
from a2a_tui.protocol.task import State
from a2a_tui.tasks.answer_as_person import claimed_by_me
from a2a_tui.tasks.conversation import last_step, lead_up, next_step, subtasks
from a2a_tui.tasks.dependencies import Outcome, inputs_of
from a2a_tui.tasks.readiness import Readiness, Ready
from a2a_tui.text import listed, one_line, short_id

_ASKING = f"\t{State.INPUT_REQUIRED}\t".encode()
_SHOWN_CHARACTERS = 20_000
_EARLIER_STEPS, _SHOWN_RESULTS = 10, 50
_NEWS = {CONTINUATION: "The subtasks are done", REPLY: "The sender has replied"}


def people_here(bus: BusReader) -> set[str]:
    """Return the names of this clone's agents of the kind `person`."""
    return {name for name, agent in bus.config().agents.items() if agent.kind.is_person}


def for_person(
    bus: Bus, draft: Draft, record: Record, found: Readiness | None, people: Container[str]
) -> Case | None:
    if not ((request := record.body.request) and (file := record.request_file)):
        return None
    own_claim = claimed_by_me(bus, record)
    takers = found.agents if isinstance(found, Ready) else ()
    agent = own_claim.agent if own_claim else next((n for n in takers if n in people), None)
    if not agent:
        return None

    options = [rejection(record, label="Decline it", verb="declined")]
    sender = one_line(request.shown_sender, 60)
    if own_claim and record.cancel_file:
        detail = f"A cancel was asked for the task that you hold as {agent}"
        options = [cancellation(record)]
    elif own_claim:
        detail = f"You hold a task from {sender} as {agent}"
        label = "Give it back to the inbox"
        options.insert(0, Option(REQUEUE, label, lambda r: task_moves.requeue(r.draft, record)))
    elif news := _NEWS.get(request.relation or ""):
        detail = f"{news}, so the task is back with you as {agent}"
    else:
        detail = f"{sender} sent a task to you as {agent}"

    def sides() -> Iterator[Side]:
        if request.relation != CONTINUATION:
            yield from _asked(record)
        if request.relation in _NEWS:
            yield from _earlier(bus, draft, record)
        yield from _results(inputs_of(bus, draft, record))

    # The path is left out, so that claiming a task does not make it news.
    about = [file.blob.id, *fingerprint(record.cancel_file if own_claim else None)]
    detail = f"{detail}: {request.title}"
    return Case(Kind.FOR_PERSON, record.id, about, detail, options, sides)


def seemingly_asking(bus: BusReader, draft: Draft) -> Iterator[str]:
    """Yield the ids of tasks that asked a question, less most of those with a reply."""
    known = bus.catalog.tasks(draft.tip)
    asked = (id_of(line) for line in sorted(line for line in known.lines if _ASKING in line))
    for task_id in dict.fromkeys((*asked, *sorted(draft.touched_tasks()))):
        reply, question = known.get(derived_id(task_id, REPLY)), known.get(task_id)
        # Anyone can put a reply there, but only a reader's counts for a sealed question.
        if not (reply and reply.relation == REPLY) or (question and question.sealed):
            yield task_id


def questions(
    bus: BusReader, draft: Draft, me: str, among: Iterable[str] | None = None
) -> Iterator[Case]:
    """Yield a case for each open question in the conversations that `me` began."""
    for task_id in seemingly_asking(bus, draft) if among is None else among:
        record = Record(draft, task_id)
        if record.state is State.INPUT_REQUIRED:
            first = lead_up(bus, draft, record)[-1]
            is_mine = first.request is not None and first.request.shown_sender == me
            if is_mine and next_step(bus, draft, record) is None:
                yield _question(record, first)


def _question(record: Record, first: Record) -> Case:
    def cancel(ruling: Ruling) -> None:
        message = f"canceled by {ruling.actor}: {ruling.reason}"
        follow_up_requests.end_as_canceled(ruling.draft, record, ruling.actor, message)

    assert record.body.response
    agent = one_line(record.body.response.processed_by or "An agent", 60)
    detail = f"{agent} asks: {result_text(record.body.response.result)[:2000]}"
    options = [Option("cancel", "Give no reply, and finish it as canceled", cancel)]
    about = fingerprint(record.response_file)
    return Case(Kind.QUESTION, record.id, about, detail, options, lambda: _asked(first))


def _earlier(bus: BusReader, draft: Draft, record: Record) -> Iterator[Side]:
    """Yield how the task went so far, newest first, for a person who picks it up again."""
    for step in own_steps(record, lead_up(bus, draft, record)[1:])[-2::-1][:_EARLIER_STEPS]:
        for last in (last_step(bus, draft, child) for child in subtasks(bus, draft, step)):
            yield from _said("a subtask", last)
        if step.response and step.response.state is State.INPUT_REQUIRED:
            yield from _said("the question", step)
        if step.request and step.request.relation != CONTINUATION:
            yield from _asked(step)


def _results(given: Sequence[Outcome]) -> Iterator[Side]:
    """Yield the answers of the tasks that a task came after."""
    for each in given[:_SHOWN_RESULTS]:
        if each.attempt and each.last:
            what = "the result of" if each.state is State.COMPLETED else "no result from"
            yield from _said(f"{what} {called(each.attempt)}", each.last)
    if unshown := [short_id(each.id) for each in given[_SHOWN_RESULTS:]]:
        yield Side("more results, not shown", "", listed(unshown))


def _said(label: str, record: Record) -> Iterator[Side]:
    if (response := record.body.response) and (file := record.response_file):
        result = response.result
        words = result_text(result) if isinstance(result, dict) else ""
        text = (
            response.error.message
            if response.error
            else words or shown_text((record.body.response_file or file).blob)
        )
        names = [name for name in record.body.artifacts if name != METADATA]
        text = text[:_SHOWN_CHARACTERS].rstrip() + (f"\nFiles: {listed(names)}" if names else "")
        yield Side(label, file.path, text, response.processed_by, blob=file.blob.id)


def _asked(record: Record) -> Iterator[Side]:
    if (request := record.body.request) and (file := record.request_file):
        names = ", ".join(attachment.name for attachment in request.attachments)
        text = (request_text(request.params) or request.method)[:_SHOWN_CHARACTERS]
        text += f"\nAttached: {one_line(names, 600)}" if names else ""
        label = "the reply" if request.relation == REPLY else "the request"
        yield Side(label, file.path, text, request.shown_sender, request.stated_time, file.blob.id)
