"""Decide what is an event, for the console and for every target."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.compaction_boundaries import stretches
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.brief_listing import list_briefly
from a2a_tui.notifications.event import Event, EventName, Seen
from a2a_tui.protocol import sealed
from a2a_tui.protocol.conversation import DELEGATION, ITERATION
from a2a_tui.protocol.escalation import Escalation, Kind
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.task import CHECK_FAILED, STALLED, State
from a2a_tui.queries.batches import Batch, Status, summarize
from a2a_tui.queries.presence import stalled_tasks
from a2a_tui.queries.task_list import families
from a2a_tui.tasks.conversation import last_step, lead_up
from a2a_tui.text import one_line
from a2a_tui.trust.provenance import Provenance

_REMEMBERED_SECONDS = 3600
"""What ends and comes back within this time is no news, such as a refused push after a restart."""
_TITLE = 120
_Ongoing = dict[str, Callable[[], Event]]


class EventFinder:
    """Finds the events up to one commit. It reads the open tasks, and those answered since."""

    def __init__(
        self, bus: Bus, tip: Snapshot, escalations: Sequence[Escalation] | None = None
    ) -> None:
        """`escalations` saves listing them, for a caller who has just done so."""
        self._bus, self.tip, self._escalations = bus, tip, escalations

    def now(self, wanted: Collection[EventName]) -> Seen:
        """Return the starting point of a new listener, to whom nothing so far is news."""
        return Seen(self.tip.commit, dict.fromkeys(self._ongoing(wanted, ())))

    def since(self, seen: Seen, wanted: Collection[EventName]) -> tuple[list[Event], Seen]:
        """Return the wanted events that are news, and what has been seen once they are told."""
        answered = self._answered_since(seen.commit)
        ongoing = self._ongoing(wanted, answered)
        events = [make() for key, make in giving_way(ongoing.items()) if key not in seen.told]
        if EventName.FAILED in wanted or EventName.FINISHED in wanted:
            events += filter(None, (end.as_wanted(wanted) for end in self._endings(answered)))
        now = time.time()
        over = {key: since or now for key, since in seen.told.items() if key not in ongoing}
        kept = {key: since for key, since in over.items() if now - since < _REMEMBERED_SECONDS}
        return events, Seen(self.tip.commit, {**kept, **dict.fromkeys(ongoing)})

    def _ongoing(self, wanted: Collection[EventName], answered: Sequence[Record]) -> _Ongoing:
        found: _Ongoing = {}
        if EventName.NEEDS_YOU in wanted:
            escalations = self._escalations
            if escalations is None:
                asking = [r.id for r in answered if r.state is State.INPUT_REQUIRED]
                escalations = list_briefly(self._bus, asking=asking)
            found |= {each.id: partial(self._needs_you, each) for each in escalations}
        if EventName.STALLED in wanted:
            for task_id, stall in giving_way(stalled_tasks(self._bus).items()):
                record = Record(self._draft, task_id)
                is_mine = record.request is not None and record.request.shown_sender == self._bus.me
                if is_mine or stall.is_here:
                    found[f"{STALLED} {task_id}"] = partial(_stall, record)
        return found

    @cached_property
    def _draft(self) -> Draft:
        return self._bus.pending().draft

    def _needs_you(self, escalation: Escalation) -> Event:
        # Its detail may quote a sealed task, or what is held here for having a secret in it.
        task_id, kind = escalation.task_id, escalation.kind
        has_title = task_id and kind is not Kind.SECRET
        record = locate(self._bus, self._draft, task_id or "") if has_title else None
        return Event(EventName.NEEDS_YOU, task_id, kind.value, _title(record) if record else "")

    def _answered_since(self, commit: str | None) -> list[Record]:
        """Return the tasks that got their first answer, even if they were compacted since."""
        bus, tip = self._bus, self.tip
        if not commit or commit == tip.commit or not bus.repository.has(commit):
            return []
        found: dict[str, Record] = {}
        for stretch in stretches(bus.clone, commit, tip):
            for change in () if stretch.is_compaction else giving_way(stretch.changes):
                located = change.new and not change.old and stretch.end.layout.locate(change.path)
                if located and located[0] is Place.RESPONSE:
                    found[located[1]] = Record(stretch.end, located[1])
        return list(found.values())

    def _endings(self, answered: Sequence[Record]) -> Iterator[Event]:
        """Yield one event for each conversation that has ended, or for its whole batch."""
        bus, tip, me = self._bus, self.tip, self._bus.me
        batches: dict[str, None] = {}
        for record in giving_way(answered):
            if not record.state.is_final:
                continue
            steps = lead_up(bus, tip, record)
            requests = [step.request for step in steps if step.request]
            is_subtask = any(request.relation == DELEGATION for request in requests)
            if is_subtask or all(request.shown_sender != me for request in requests):
                is_failed = record.state is State.FAILED
                if is_failed and Provenance(bus, tip).of_answer(record).name == me:
                    title = _title(steps[-1])
                    yield Event(EventName.FAILED, record.id, State.FAILED, title, is_mine=False)
                continue
            first = requests[-1]
            is_revision = first.parent_id and (first.relation or ITERATION) == ITERATION
            if first.batch and first.shown_sender == me and not is_revision:
                batches[first.batch] = None
            elif last_step(bus, tip, steps[-1]).id == record.id:
                yield _ending(steps[-1], record, me)
        yield from filter(None, map(self._batch_ending, batches))

    def _batch_ending(self, name: str) -> Event | None:
        bus, me = self._bus, self._bus.me
        everyones = summarize(name, families(bus, batch=name), me).members
        batch = Batch(name, [member for member in everyones if member.task.sender_id == me])
        if not batch.members or batch.finished + batch.blocked < batch.total:
            return None
        ended = [member for member in batch.members if member.status is not Status.BLOCKED]
        # The batch was read later than the tip. What ended after it is the next look's news.
        steps = (locate(bus, self.tip, member.current.id) for member in giving_way(ended))
        if not all(step and step.state.is_final for step in steps):
            return None
        failed = [
            member
            for member in ended
            if member.current.check_failed
            or _is_failure(member.current.state, member.current.processed_by, me)
        ]
        title = f"{one_line(name, 60)}: {batch.progress}"
        if failed:
            return Event(EventName.FAILED, failed[0].id, State.FAILED, title, name)
        state = State.COMPLETED if batch.completed else State.CANCELED
        return Event(EventName.FINISHED, batch.members[0].id, state, title, name)


def _stall(record: Record) -> Event:
    return Event(EventName.STALLED, record.id, STALLED, _title(record))


def _ending(first: Record, last: Record, me: str) -> Event:
    response, title = last.body.response, _title(first)
    if response and response.check_failed:
        kind = State.FAILED if last.is_sealed else CHECK_FAILED
        return Event(EventName.FAILED, first.id, kind, title)
    is_failure = _is_failure(last.state, last.response.processed_by if last.response else None, me)
    name = EventName.FAILED if is_failure else EventName.FINISHED
    return Event(name, first.id, last.state, title)


def _is_failure(state: State, answerer: str | None, me: str) -> bool:
    """A cancel, or our own rejection, is what someone wanted."""
    is_wanted = state is State.CANCELED or (state is State.REJECTED and answerer == me)
    return state.is_failure and not is_wanted


def _title(record: Record) -> str:
    if record.is_sealed:
        return sealed.TITLE
    return one_line(record.body.request.title if record.body.request else record.id, _TITLE)
