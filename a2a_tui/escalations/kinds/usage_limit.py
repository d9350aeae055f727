"""USAGE_LIMIT: an agent here has given one task back so often that a person must decide."""

from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    cancellation,
    fingerprint,
    rejection,
    request_side,
)
from a2a_tui.local.rests import Rest
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.limits import REST_ROUNDS
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import GivenBackTooOften
from a2a_tui.text import one_line


def usage_limits(bus: Bus, draft: Draft, inbox: Inbox) -> Iterator[Case]:
    for rest in bus.rests.all().values():
        for task_id in rest.exhausted_tasks:
            found = inbox.of(task_id)
            if isinstance(found, GivenBackTooOften) and found.agent == rest.agent:
                yield _case(bus, draft, rest, Record(draft, task_id))


def _case(bus: Bus, draft: Draft, rest: Rest, record: Record) -> Case:
    file = record.inbox
    assert file
    keep_trying = Option(
        "keep-trying",
        f"Let {rest.agent} try it up to {REST_ROUNDS} more times",
        stage=lambda ruling: None,
        locally=lambda: bus.rests.allow_more_rounds(rest.agent, record.id),
        local_effect=f"{rest.agent} takes it again once its rest is over",
    )
    detail = (
        f"{rest.agent} has given “{one_line(record.summary().title, 80)}” back {REST_ROUNDS} "
        "times, and now leaves it aside. Its other tasks go on. "
        f"`a2a-tui assign` gives it to another agent.\nIt last said: {rest.why or 'nothing'}"
    )
    options = keep_trying, cancellation(record), rejection(record, "its agent is at a usage limit")
    about = [*fingerprint(file), rest.agent, str(len(decisions_on(draft, record.id)))]
    return Case(
        Kind.USAGE_LIMIT,
        record.id,
        about,
        detail,
        options,
        lambda: [request_side(record.files, "the request", file)],
    )
