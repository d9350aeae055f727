"""DISCLOSURE and CANNOT_OPEN: a task that does not run because of what is sealed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    end_task,
    fingerprint,
    permission_to_resend,
    rejection,
    request_side,
    resend,
)
from a2a_tui.protocol.conversation import ITERATION
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind
from a2a_tui.tasks.readiness import CannotOpen, NeedsPermission
from a2a_tui.tasks.wait_messages import words_for
from a2a_tui.text import listed


def needs_permission(bus: BusReader, draft: Draft, record: Record, reason: NeedsPermission) -> Case:
    file, more = record.request_file, {"retry_of": record.id}
    assert file

    def allow(ruling: Ruling) -> None:
        # Not canceled, as a canceled reply would end the sealed task that it follows.
        note = f"it goes on, sealed, as {resend(ruling, file, record.attachments, names, more)}"
        end_task(record, ErrorCode.REJECTED, "rejected", note, ruling)

    try:
        names, refusal = permission_to_resend(draft, file, record.attachments, more), None
    except InputError as error:
        names, refusal = [], str(error)
    who = f"and let {listed(names)} read its inputs" if names else "to those who read its inputs"
    options = [
        rejection(record, "it would be given sealed tasks"),
        Option("allow", f"Send it anew, sealed, {who}", allow, refusal=refusal),
    ]
    sealed = list(filter(None, (locate(bus, draft, task_id) for task_id in reason.sealed)))
    sides = partial(map, partial(request_side, draft, "the request"), [file])
    detail = words_for(reason).sentence.removesuffix(": see `a2a-tui escalations`.") + "."
    about = fingerprint(file)
    return Case(Kind.DISCLOSURE, record.id, about, detail, options, sides, related=sealed)


def cannot_open(
    bus: BusReader, draft: Draft, record: Record, reason: CannotOpen, agents: Sequence[str]
) -> Case:
    file = record.request_file
    assert file
    detail = (
        f"{words_for(reason).sentence} It runs by itself once that is mended. If you reject it, "
        "its sender can retry it, which seals it to the keys that are announced by then."
    )
    others = [name for name in agents if name != reason.agent]
    options = [rejection(record, "its agent cannot open it")]
    options += assignments(bus, draft, record, others)
    sides = partial(map, partial(request_side, draft, "the request"), [file])
    return Case(
        Kind.CANNOT_OPEN, record.id, [*fingerprint(file), reason.agent], detail, options, sides
    )


def assignments(
    bus: BusReader, draft: Draft, record: Record, agents: Sequence[str]
) -> Iterator[Option]:
    """Yield the ways in which this clone can give a task to each of these agents."""
    for agent in agents:
        with suppress(InputError):
            yield assignment(bus, draft, record, agent)[0]


def assignment(
    bus: BusReader, draft: Draft, record: Record, agent: str
) -> tuple[Option, list[str]]:
    """Return how a task gets to an agent, and those for whom that needs permission.

    A sealed request cannot be changed, so it is sent anew if no reader serves the agent.
    """
    file, more = record.request_file, {"retry_of": record.id, "recipient_id": agent}
    assert file
    if not record.is_sealed or bus.trust()[1].of(draft.layout.manifest(agent)) & {*record.readers}:
        # The decision's own record is what readiness reads.
        label = f"Assign it to {agent}"
        return Option(f"assign:{agent}", label, lambda _: None, assignee=agent), []
    if record.request and record.request.relation not in (None, ITERATION):
        raise InputError(
            f"{record.id} is a step of a sealed task, so it can only go to an agent that one of "
            "its readers serves"
        )
    names = permission_to_resend(draft, file, record.attachments, more)

    def pass_on(ruling: Ruling) -> None:
        ruling.fields["sent_as"] = new_id = resend(ruling, file, record.attachments, names, more)
        end_task(record, ErrorCode.CANCELED, "canceled", f"it goes on as {new_id}", ruling)

    label = f"Send it anew to {agent}" + f", and let {listed(names)} read it" * bool(names)
    return Option(f"pass-to:{agent}", label, pass_on), names
