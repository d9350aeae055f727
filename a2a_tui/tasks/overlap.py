"""Before a task starts: is someone already at work on the same part of the code?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.agents.manifests import manifests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee, decisions_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import ancestors
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.errors import BusError
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.manifest import Manifest, takes
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.overlap import is_similar, meeting, scope_of
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.task import Delay
from a2a_tui.text import one_line

WAIT = "wait"


@dataclass(frozen=True)
class OtherWork:
    what: str
    text: str
    paths: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.what} (“{one_line(self.text, 60)}”)"


def overlap_decision(draft: Draft, task_id: str) -> str | None:
    decided = (d.action for d in reversed(decisions_on(draft, task_id)) if d.kind == Kind.OVERLAP)
    return next(decided, None)


def overlap(bus: Bus, draft: Draft, record: Record) -> str | None:
    """In words, what holds this queued task back."""
    scope = scope_of(record.request) if record.request else []
    if not scope or overlap_decision(draft, record.id) == RUN_ANYWAY:
        return None
    met = ((work, meeting(scope, work.paths)) for work in _other_work(bus, draft, record, False))
    found = [f"{work} in {', '.join(p or '.' for p in paths[:3])}" for work, paths in met if paths]
    return one_line(f"{Delay.OVERLAP} {'; '.join(found[:5])}.", 900) if found else None


def warning_at_send(bus: Bus, draft: Draft, record: Record) -> str | None:
    if not (request := record.request) or not record.inbox:
        return None
    if held := overlap(bus, draft, record):
        return f"{held} It is held: see `a2a-tui escalations`."
    if not (scope_of(request) or _repositories(draft, manifests(draft), record)):
        return None
    text = request_text(request.params)
    like = [
        str(work) for work in _other_work(bus, draft, record, True) if is_similar(text, work.text)
    ]
    return f"warning: this reads like {'; '.join(like[:3])}" if like else None


def _other_work(bus: Bus, draft: Draft, record: Record, with_later: bool) -> Iterator[OtherWork]:
    assert record.request
    published, own = manifests(draft), {record.id, *(a.id for a in ancestors(bus, draft, record))}
    ours, place = _repositories(draft, published, record), _place_in_line(record.request)
    for other in open_records(draft):
        if other.id in own or not (request := other.request) or other.responses:
            continue
        theirs = _repositories(draft, published, other)
        is_apart = ours and theirs and "" not in ours | theirs and ours.isdisjoint(theirs)
        is_ahead = other.processing or with_later or _place_in_line(request) < place
        if is_ahead and not is_apart:
            what = f"the {'running' if other.processing else 'queued'} task {other.id}"
            yield OtherWork(what, request_text(request.params), tuple(scope_of(request)))
    yield from _in_repositories(bus, draft, record, own)


def _in_repositories(bus: Bus, draft: Draft, record: Record, own: set[str]) -> Iterator[OtherWork]:
    """Only the machine that has the code can see these."""
    assert record.request
    assigned = assignee(draft, record.id)
    for repo, base in {
        (agent.repo, agent.base or "HEAD")
        for name, agent in bus.config().agents.items()
        if agent.repo and takes(name, agent.capabilities, record.request, assigned)
    }:
        from a2a_tui.coding.branch_ledger import BRANCHES, Ledger
        from a2a_tui.coding.git_checkout import GitCheckout
        from a2a_tui.coding.open_branches import open_work

        with suppress(BusError, OSError):  # A repository that is gone fails the task later.
            ledger = Ledger(repository := GitCheckout(Path(repo)))
            family = {entry.branch for task_id in own for entry in ledger.of_task(task_id)}
            family |= {BRANCHES + task_id for task_id in own}
            for work in open_work(repository, base):
                if work.branch not in family:
                    yield OtherWork(work.what, work.title, work.files)


def _repositories(draft: Draft, published: dict[str, Manifest], record: Record) -> set[str]:
    """Those of the coding agents that would take it. The empty name could be any."""
    request, assigned = record.request, assignee(draft, record.id)
    named = (
        (manifest.model_extra or {}).get("repository")
        for name, manifest in published.items()
        if request and takes(name, manifest.capabilities, request, assigned)
    )
    return {name for name in named if isinstance(name, str)}


def _place_in_line(request: Request) -> tuple[float, str]:
    return jsonfile.seconds(request.timestamp), request.id
