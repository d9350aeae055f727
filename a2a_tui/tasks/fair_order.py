"""The order in which ready tasks start: senders take turns, each by its own priorities."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.layout import Place
from a2a_tui.trust.provenance import Provenance

_REMEMBERED_EVENTS = 200
_SPARE_SENDERS = 2000
_senders: dict[tuple[str, str], str] = {}
"""By the clone and a request's blob. A wrong entry could only change the order."""


class Candidate(NamedTuple):
    rank: int
    """Its priority's place in `PRIORITIES`."""
    turn: tuple[float, ...]
    id: str
    stated_sender: str


def in_fair_order(bus: BusReader, draft: Draft, candidates: Sequence[Candidate]) -> Iterator[str]:
    """Yield the ids. The sender whose task was claimed longest ago goes first.

    That is read from the bus, so passes started by cron are fair too. Senders are told apart by
    their signatures, so that making up names gains no turns.
    """
    ordered = sorted(candidates)
    if len({candidate.stated_sender for candidate in ordered}) < 2:
        yield from (candidate.id for candidate in ordered)
        return
    if len(_senders) > 2 * len(ordered) + _SPARE_SENDERS:  # Most are then of finished tasks.
        _senders.clear()
    provenance, lines = Provenance(bus, draft), defaultdict[str, deque[str]](deque)
    for candidate in ordered:
        lines[_sender(bus, provenance, Record(draft, candidate.id))].append(candidate.id)
    served: dict[str, int] = {}
    for task_id, event in islice(
        bus.history.newest_first(draft.tip, Place.CLAIM), _REMEMBERED_EVENTS
    ):
        if len(served) >= len(lines) - 1:
            break
        record = locate(bus, draft, task_id) if event.blob else None
        if record and (sender := _sender(bus, provenance, record)) in lines:
            served.setdefault(sender, len(served))
    turns = deque(lines[name] for name in sorted(lines, key=lambda n: -served.get(n, len(lines))))
    while turns:
        yield (line := turns.popleft()).popleft()
        turns.extend([line] if line else [])


def _sender(bus: BusReader, provenance: Provenance, record: Record) -> str:
    """Return whose turn a task takes. Those for whom this clone signs have turns of their own."""
    request, file = record.request, record.request_file
    if not (request and file):
        return ""
    if (key := (str(bus.repository.root), file.blob.id)) not in _senders:
        signer = provenance.of_request(record).name or ""
        _senders[key] = request.first_sender if signer == provenance.keyring.me else signer
    return _senders[key]
