"""Turn what a worker observes into events, each only when something is new."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from a2a_tui.agents.rest_notices import resting_agents
from a2a_tui.agents.sandbox_policy import unenforceable
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.remote_status import Link
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import BusError
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.wait_messages import without_sandbox
from a2a_tui.worker.events import BusChanged, Event, LinkChanged, Notice


class Reporter:
    def __init__(self, bus: Bus, emit: Callable[[Event], None]) -> None:
        self._bus, self._emit = bus, emit
        self._stale: list[str] = []
        self._state: object = None
        self._tip: str | None = None
        self._link: Link | None = None
        self._notices: set[str] = set()

    def saw_stale(self, records: list[Record]) -> None:
        self._stale = [record.id for record in records]

    def after_turn(self, failure: Exception | None, *, skip_checkout: bool = False) -> None:
        bus = self._bus
        if skip_checkout and failure is None:
            if (tip := bus.branch.tip()) != self._tip:
                self._emit(BusChanged())
            self._tip = tip
            return
        self._tip = bus.branch.tip()
        link, failures = bus.link(), bus.failures.all()
        notices = {each.detail for each in failures}
        notices |= {str(text) for text in (failure, link.checkout_note) if text}
        state: object = None
        with suppress(BusError, OSError):
            problems = unenforceable(bus, bus.config().agents)
            notices |= {without_sandbox(*each) for each in problems.items()}
            pending = bus.pending()
            notices |= {f"not sent: {drop.problem}" for drop in pending.invalid}
            notices |= {item.notice for item in pending.draft.quarantined}
            state = (
                pending.draft.tip.commit,
                set(pending.carried),
                [d.paths for d in pending.invalid],
                bus.config().agents,
                _overlaps(bus, pending.draft),
                resting_agents(bus, pending.draft),
            )
        for text in sorted(notices - self._notices):
            self._emit(Notice(text))
        if self._link and self._link.outage and link.state == "synced":
            self._emit(Notice("the remote works again"))
        # One more fetch that found nothing is no news.
        if (timeless := replace(link, synced_at=0.0)) != self._link:
            self._emit(LinkChanged(link))
        state = (state, notices, self._stale, list(bus.permissions.waiting()))
        if state != self._state:
            self._emit(BusChanged())
        self._notices, self._link, self._state = notices, timeless, state


def _overlaps(bus: Bus, draft: Draft) -> object:
    """Return the overlaps, which a merge in a code repository changes with no trace on the bus."""
    has_code = any(agent.repo for agent in bus.config().agents.values())
    return Inbox(bus, draft).overlapping() if has_code else None
