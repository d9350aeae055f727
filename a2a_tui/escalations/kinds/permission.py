"""An assistant on this machine waits for permission to act. The answer makes no commit."""

import time
from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.case import Case, Option
from a2a_tui.local.permission_requests import Asking, Verdict
from a2a_tui.protocol.escalation import Kind, Side


def permission_requests(bus: Bus) -> Iterator[Case]:
    if bus.as_of is None:
        yield from (_case(bus, *entry) for entry in bus.permissions.waiting().items())


def _case(bus: Bus, ticket: str, asking: Asking) -> Case:
    def option(verdict: Verdict, label: str, effect: str) -> Option:
        def answer() -> None:
            if not bus.permissions.answer(ticket, verdict):
                raise StateChanged("the assistant no longer waits for this; nothing was done")

        return Option(verdict, label, locally=answer, local_effect=effect)

    options = [
        option(Verdict.DENY, "Refuse it", "the assistant goes on without it"),
        option(Verdict.ONCE, "Allow it this once", f"the assistant goes ahead: {asking.title}"),
        option(
            Verdict.FOR_TASK,
            f"Allow {asking.scope} for the rest of this task",
            f"the assistant goes ahead, and this task asks no more about {asking.scope}",
        ),
    ]
    until = time.strftime("%H:%M:%S", time.localtime(asking.expires))
    detail = (
        f"{asking.title}\nAn assistant here asks for this. Unanswered, it is refused at {until}."
    )
    side = Side("what it would do", asking.title, asking.shown)
    return Case(Kind.PERMISSION, asking.task_id, [ticket], detail, options, lambda: [side])
