"""Who did what to a task, in which commit."""

from dataclasses import dataclass
from itertools import groupby

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import reason_of
from a2a_tui.bus.indexes.history import Event
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.bus.trust.keyring import Signer
from a2a_tui.git.blob import FILE
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.escalation_words import action_in_words
from a2a_tui.protocol.layout import Place
from a2a_tui.text import one_line
from a2a_tui.trust.provenance import Provenance


@dataclass(frozen=True)
class Step:
    commit: str
    author: str
    time: float
    what: str
    reason: str = ""
    """Why, if a person decided something in this commit."""
    signer: Signer | None = None


def timeline(bus: Bus, task_id: str) -> list[Step]:
    steps, provenance = list[Step](), Provenance(bus, bus.tip())
    history = bus.history.events(bus.tip(), task_id)
    authors: dict[str, str] = {}
    answer = next((e.blob for e in reversed(history) if e.blob and e.place is Place.RESPONSE), None)
    lost = {lost.blob for decision in _decisions(bus, history) for lost in decision.lost} - {answer}
    for commit_id, group in groupby(history, lambda e: e.commit):
        events = list(group)
        commit = bus.repository.commit(commit_id)
        added = {event.place for event in events if event.blob}
        removed = {event.place for event in events if not event.blob}
        decisions = _decisions(bus, [event for event in events if event.blob not in authors])
        decided = "; ".join(f"decided: {action_in_words(d.action)}" for d in decisions)
        what = one_line(decided) or _describe(added, removed)
        given = (e.blob for e in events if e.blob and e.place is Place.RESPONSE)
        if (published := next(given, None)) and published in authors:
            if decided:
                what += f"; the answer is now {authors[published]}'s"
            else:
                what = f"brought back {authors[published]}'s answer"
        elif published in lost and not decided:
            what += " (set aside later)"
        elif not steps and (sender := _resent_for(bus, commit_id, task_id)):
            what = f"resent {sender}'s request"
        for event in events:
            authors.setdefault(event.blob or "", one_line(commit.author, 60))
        reason = one_line("; ".join(reason_of(bus.tip(), d) for d in decisions if d.reason), 1000)
        signer, author = _signer(bus, provenance, task_id, events), one_line(commit.author, 60)
        steps.append(Step(commit_id, author, commit.time, what, reason, signer))
    return steps


def _resent_for(bus: Bus, commit_id: str, task_id: str) -> str | None:
    request = Record(bus.clone.snapshot(commit_id), task_id).request
    return one_line(request.shown_sender, 60) if request and request.is_resent else None


def _signer(bus: Bus, provenance: Provenance, task_id: str, events: list[Event]) -> Signer:
    """Return the commit's signer, unless it brings words in someone else's name."""
    signer = provenance.keyring.voucher(events[0].commit)
    then = Record(bus.clone.snapshot(events[0].commit), task_id)
    for event in events:
        blob, found = bus.repository.blob(event.blob, FILE) if event.blob else None, None
        if blob and event.place is Place.DECISION and (decision := load_if_valid(Decision, blob)):
            found = provenance.of_decision(decision, blob, task_id)
        elif blob and event.place in (Place.RESPONSE, Place.INBOX):
            found = provenance.of_version(then, blob)
        if found and found.status == "mismatched":
            return found
    return signer


def _decisions(bus: Bus, events: list[Event]) -> list[Decision]:
    ids = (event.blob for event in events if event.blob and event.place is Place.DECISION)
    return list(
        filter(None, (load_if_valid(Decision, bus.repository.blob(id, FILE)) for id in ids))
    )


def _describe(added: set[Place], removed: set[Place]) -> str:
    queued = "moved into the inbox" if Place.WAITING in removed else "sent"
    for place, what in (
        (Place.RESPONSE, "answered"),
        (Place.RIVAL, "brought a second version"),
        (Place.PROCESSING, "claimed"),
        (Place.CANCEL, "asked to cancel"),
        (Place.WAITING, "set to wait for other tasks"),
        (Place.INBOX, "released" if Place.PROCESSING in removed else queued),
        (Place.CLAIM, "said it was still working"),
        (Place.ARCHIVE, "archived"),
        (Place.DECISION, "decided"),
    ):
        if place in added:
            return what
    return "removed files"
