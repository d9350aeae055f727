"""Seal, save and deliver composed requests, and say how each one fared."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache

from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft, View
from a2a_tui.bus.inherit_seal import linked_ids, readers_due, sealed_as_due
from a2a_tui.bus.new_request import Outgoing
from a2a_tui.bus.pending import Scope
from a2a_tui.bus.spool_delivery import is_same_work, sent_content
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError, RemoteUnreachable
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.spool import Parcel, is_quarantined
from a2a_tui.protocol.overlap import scope_of
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import NoAgent, Overlaps, Rules
from a2a_tui.tasks.sync import deliver_now
from a2a_tui.tasks.wait_messages import words_for
from a2a_tui.text import listed, one_line

PATIENCE_SECONDS = 30

_COMPARED_TASKS = 20
"""Of one send. Each is compared with all the open work, for a warning only."""

_spooling = threading.Lock()


@dataclass(frozen=True)
class Sent:
    id: str
    delivered: bool
    notice: str | None = None
    refused: bool = False
    batch: str | None = None
    is_repeat: bool = False
    """Whether it had been sent before, as part of the same plan."""
    readers: tuple[str, ...] = ()
    """Empty unless it is sealed."""

    def told(self, words: str) -> "Sent":
        """Return it with these words added to its notice."""
        return replace(self, notice=f"{words} {self.notice or ''}".rstrip())


def post(
    bus: Bus, outgoing: Sequence[Outgoing], *, seal: bool = False, readers: Sequence[str] = ()
) -> list[Sent]:
    """Save the requests one by one, try to deliver them, and return how each one fared."""
    outgoing = _sealed(bus, outgoing, seal, readers)
    parcels = [_spool(bus, request) for request in outgoing]
    sent = _delivered(bus, outgoing, parcels, once=False)
    return [
        post(bus, [request])[0] if _taken_back(bus, [request], parcel, outcome) else outcome
        for request, parcel, outcome in zip(outgoing, parcels, sent, strict=True)
    ]


def post_together(
    bus: Bus,
    outgoing: Sequence[Outgoing],
    *,
    once: bool = False,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Like `post`, but all are saved, held and delivered as one.

    With `once`, the same work under the same ids, from whomever, stands for these requests.
    """
    if len(outgoing) < 2 and not (once and outgoing):
        return post(bus, outgoing, seal=seal, readers=readers)
    outgoing = _sealed(bus, outgoing, seal, readers)
    if not once or (parcel := _earlier_parcel(bus, outgoing)) is None:
        requests = {each.id: (each.request, each.attachments) for each in outgoing}
        clear = {each.id: each.readable for each in outgoing if each.clear}
        with _saving():
            parcel = bus.spool.put_together(bus.me, requests, once, clear)
    sent = _delivered(bus, outgoing, [parcel] * len(outgoing), once=once)
    if _taken_back(bus, outgoing, parcel, sent[0]):
        return post_together(bus, outgoing, once=once)
    return sent


def _taken_back(bus: Bus, outgoing: Sequence[Outgoing], parcel: str, sent: Sent) -> bool:
    """Drop a clear parcel if its delivery has just shown that its agent wants it sealed."""
    if any(each.clear for each in outgoing):  # It is sealed, and to someone who must not have it.
        return False
    if not (sent.refused and parcel in bus.pending(Scope(skip_checkout=True)).withheld):
        return False
    bus.spool.remove(parcel)
    bus.failures.clear(parcel)
    if any(each.batch for each in outgoing):  # Its name and its ids may come from its words.
        raise InputError(
            "the bus has just shown that an agent of this batch takes only sealed tasks, so "
            "nothing was sent. Send it again, and it is sealed"
        )
    return True


def _sealed(
    bus: Bus, outgoing: Sequence[Outgoing], seal: bool, readers: Sequence[str]
) -> list[Outgoing]:
    """Seal what is due, before anything is saved.

    The remote is asked first: a key or a partner may have come or gone since we last heard.
    """
    with _saving():
        with suppress(NoKey):
            if not (seal or readers or readers_due(view_for(bus, outgoing), outgoing)):
                return list(outgoing)
        if bus.clone.remote:
            with suppress(BusError):
                transact(bus, carry_only, patience=PATIENCE_SECONDS)
        return sealed_as_due(view_for(bus, outgoing), outgoing, seal=seal, readers=readers)


def view_for(bus: Bus, outgoing: Sequence[Outgoing]) -> View:
    """Return the bus with what waits to go out, or only its tip if they follow from no task."""
    ids = {each.id for each in outgoing}
    is_new = all(each.parsed and ids.issuperset(linked_ids(each.parsed)) for each in outgoing)
    return bus.tip() if is_new else bus.pending().draft


def _earlier_parcel(bus: Bus, outgoing: Sequence[Outgoing]) -> str | None:
    """Return the parcel in which this work already waits, "" if the bus has it, or else None."""
    tip, files = bus.tip(), {each.id: (each.clear or each).attachments for each in outgoing}
    spooled = [parcel for parcel in bus.spool.all() if parcel.task_id in files]

    def is_mended(parcel: Parcel) -> bool:
        opened = sent_content(tip, parcel.task_id, parcel.message, parcel.files).files
        return (parcel.files if opened is None else opened) != files[parcel.task_id]

    # Someone who has taken a secret out of a file must be able to send the plan again.
    mended = {
        parcel.name for parcel in spooled if is_quarantined(parcel.name) and is_mended(parcel)
    }
    if name := next((parcel.name for parcel in spooled if parcel.name not in mended), None):
        return name
    found = ((locate(bus, tip, each.id), each) for each in outgoing)
    return "" if all(record and _is_repeat(record, ours) for record, ours in found) else None


def _is_repeat(record: Record, outgoing: Outgoing) -> bool:
    return is_same_work(record, *outgoing.readable)


def _delivered(
    bus: Bus, outgoing: Sequence[Outgoing], parcels: Sequence[str], *, once: bool
) -> list[Sent]:
    ids = {request.id for request in outgoing}
    is_closed = all(each.parsed and ids.issuperset(each.parsed.after) for each in outgoing)
    is_closed &= not any(each.clear and each.parsed and each.parsed.parent_id for each in outgoing)
    names, just_sent = list(dict.fromkeys(parcels)), ids if is_closed else set()
    draft, undelivered = deliver_now(bus, names, just_sent, is_send=True)
    cautions, sent, repeats = _Cautions(bus, draft), [], []
    for request, parcel in zip(outgoing, parcels, strict=True):
        stayed, ours = undelivered.get(parcel), Blob.of(request.request)
        record = Record(draft, request.id)
        record = (locate(bus, draft, request.id) if once and not record.exists else None) or record
        is_another = bool(record.request_file and record.request_file.blob != ours)
        if is_repeat := is_another and once and _is_repeat(record, request):
            repeats.append((record, request))
        if stayed:
            notice = stayed.why if stayed.is_quarantined else f"queued, {stayed.why}"
        elif is_another:
            notice = "" if is_repeat else "that id was taken meanwhile; see `a2a-tui escalations`"
        else:
            notice = cautions.of(record, request)
        refused = bool(stayed and stayed.is_refused)
        fared = request.id, not stayed, notice or None, refused
        sent.append(Sent(*fared, request.batch, is_repeat, record.readers if request.clear else ()))
    words = _words_for_repeat(repeats) if repeats else ""
    return [item.told(words) if item.is_repeat else item for item in sent]


def _words_for_repeat(repeats: Sequence[tuple[Record, Outgoing]]) -> str:
    first = repeats[0][0].summary()
    words = (
        f"{one_line(first.sender_id or '', 60)} has already sent this plan as batch "
        f"{first.batch}, so it was not sent again."
    )
    changed = {
        name
        for record, request in repeats
        for name, blob in (request.clear or request).attachments.items()
        if record.body.attachments.get(name) != blob
    }
    if changed:
        words += f" Your copy differs from what was sent then: {listed(sorted(changed), 5)}."
    return f"{words} To run it anew, give it another batch name."


def post_once(bus: Bus, build: Callable[[Draft], Outgoing | None]) -> None:
    """Send what `build` composes, for a sender who may repeat itself. None means a repeat.

    Deciding inside a transaction makes a repeat harmless on any clone. Offline, it is spooled.
    """
    composed: Outgoing | None = None

    def decide(draft: Draft) -> None:
        nonlocal composed
        if composed := build(draft):
            (composed,) = sealed_as_due(draft, [composed])
            follow_up_requests.enqueue(draft, composed)
            draft.commit(f"Send {composed.id}")

    try:
        transact(bus, decide, patience=PATIENCE_SECONDS)
    except RemoteUnreachable:
        with _spooling:
            if fresh := build(draft := bus.pending().draft):
                (fresh,) = sealed_as_due(draft, [fresh])
                # If the push did land, the same bytes are not delivered twice.
                _spool(bus, composed if composed and composed.id == fresh.id else fresh)


def _spool(bus: Bus, outgoing: Outgoing) -> str:
    with _saving():
        message, files, clear = outgoing.request, outgoing.attachments, outgoing.readable
        return bus.spool.put("request", outgoing.id, bus.me, message, files, clear=clear)


@contextmanager
def _saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BusError(f"the request could not be saved, and was not sent: {error}") from None


class _Cautions:
    """Says what a sender should know at once of tasks that are now queued."""

    def __init__(self, bus: Bus, draft: Draft) -> None:
        self._rules = Rules(bus, draft, bus.config().agents)
        self._inbox = cache(lambda: Inbox(bus, draft))
        self._routes: dict[object, tuple[NoAgent | None, bool]] = {}
        self._comparisons_left = _COMPARED_TASKS

    def of(self, record: Record, outgoing: Outgoing) -> str:
        request = outgoing.parsed or record.body.request
        if not (request and (record.inbox or record.waiting)):
            return ""
        route = request.method, request.recipient_id, repr(request.capability), not record.inbox
        if route not in self._routes:
            work = self._rules.work(record)
            is_coding = bool(work and work.repositories)
            self._routes[route] = self._rules.missing_agent(record, request), is_coding
        missing, is_coding = self._routes[route]
        if missing:
            return words_for(missing).sentence
        if not (record.inbox and (is_coding or scope_of(request))):
            return ""
        if isinstance(found := self._inbox().of(record.id), Overlaps):
            return f"{words_for(found).sentence} It is held: see `a2a-tui escalations`."
        self._comparisons_left -= 1
        alike = self._inbox().reads_like(record.id) if self._comparisons_left >= 0 else []
        return f"warning: this reads like {'; '.join(map(str, alike))}" if alike else ""
