"""What a decision would do: to each task in plain words, and file by file."""

import re
from collections.abc import Iterator, Sequence

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record, load_if_valid
from a2a_tui.escalations.case import called
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.layout import DECISIONS, RIVALS, Place
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.sealed import seal_on
from a2a_tui.protocol.task import State
from a2a_tui.text import counted, listed, one_line, short_id

_NAMED_TASKS = 6
_OWN = re.compile(r"(?<= )\.a2a/.*?(?= → |$)")


@dataclass(frozen=True)
class Preview:
    effects: Sequence[str]
    """Sentences for the person who decides."""
    moves: Sequence[str]
    """Each change to the bus's files."""

    @property
    def plain_moves(self) -> list[str]:
        """The moves with the bus's own records put in words, and their bookkeeping left out."""
        shown = (move for move in self.moves if move.startswith("move ") or not _OWN.search(move))
        return list(dict.fromkeys(_OWN.sub(_in_words, move) for move in shown))


def _in_words(path: re.Match[str]) -> str:
    if path[0].startswith(f"{DECISIONS}/"):
        return "the decision's record"
    return "the second version" if path[0].startswith(f"{RIVALS}/") else "the bus's own records"


def preview_of(
    before: Draft, after: Draft, decision: Decision | None, local_effect: str | None
) -> Preview:
    """Return the difference between two drafts. `decision` is the record that `after` holds."""
    changed = {path: new for path, new in after.changes.items() if before.blob(path) != new}
    located = filter(None, map(after.layout.locate, changed))
    ids = sorted({task_id for place, task_id in located if place is not Place.DECISION})
    own = [decision.task_id] if decision and decision.task_id else []
    ids = list(dict.fromkeys([*own, *ids]))
    effects = [_fate(Record(before, id), Record(after, id)) for id in ids[:_NAMED_TASKS]]
    if more := ids[_NAMED_TASKS:]:
        effects.append(f"It changes {counted(len(more), 'more task')}.")
    if decision and decision.assignee and decision.task_id:
        task = called(Record(after, decision.task_id))
        effects.append(f"{task} then waits for {one_line(decision.assignee, 60)} to take it.")
    if decision and decision.lost:
        fate = "Set aside, and kept in the history"
        fate = "The history keeps the original" if decision.action == "keep-both" else fate
        effects.append(f"{fate}: {_set_aside(after, decision)}.")
    if local_effect:
        effects.append(local_effect if local_effect.endswith(".") else f"Here: {local_effect}.")
    if changed:
        effects.append("The decision is recorded on the bus, under your name.")
    return Preview(
        [one_line(line, 500) for line in effects if line],
        [one_line(line, 500) for line in _moves(before, changed)],
    )


def _fate(old: Record, new: Record) -> str | None:
    """Return what becomes of one task, or None if it only goes on waiting."""
    if not new.exists:
        return f"{called(old)} leaves the queue." if old.exists else None
    name, state = called(new), new.state
    if not (old.exists or new.responses):
        return f"{name} is queued as a new task, {short_id(new.id)}."
    if new.response and new.response_file:
        contested = load_if_valid(Response, new.response_file.blob) if old.response_file else None
        whose = _answer(new.response.processed_by, contested)
        if old.response_file and old.response_file.blob == new.response_file.blob:
            return f"{name} stays {state}." if state.is_failure else f"{name} keeps {whose}."
        return f"{name} ends as {state}." if state.is_failure else f"{name} gets {whose}."
    if state is State.SUBMITTED and old.state is not state:
        return f"{name} goes into the inbox, to wait for an agent."
    if old.request_file and new.request_file and old.request_file.blob != new.request_file.blob:
        return f"{name} takes the place of the earlier request."
    return f"{name} goes on running." if state is State.WORKING else None


def _answer(agent: str | None, quoted: Response | None) -> str:
    """Name an answer. Its first words tell it from another in the same agent's name."""
    whose = f"{one_line(agent or 'someone', 60)}'s answer"
    result = quoted.result if quoted and not seal_on(quoted) else None
    words = result_text(result) if isinstance(result, dict) else ""
    return f"{whose} “{one_line(words, 40)}”" if words else whose


def _set_aside(after: Draft, decision: Decision) -> str:
    by_id = {blob.id: blob for blob in after.changes.values() if blob}
    names = []
    for blob in (by_id.get(lost.blob) for lost in decision.lost):
        if answer := load_if_valid(Response, blob):
            names.append(_answer(answer.processed_by, answer))
        elif request := load_if_valid(Request, blob):
            names.append(f"{one_line(request.shown_sender, 60)}'s request")
    if others := len(decision.lost) - len(names):
        names.append(counted(others, "file"))
    return listed(names, 5)


def _moves(before: Draft, changed: dict[str, Blob | None]) -> Iterator[str]:
    left = {path: old for path in changed if (old := before.blob(path))}
    # What is set aside comes first, as it makes room for the rest.
    for path, new in sorted(changed.items(), key=lambda change: "/lost/" not in change[0]):
        if new is None:
            continue
        source = next((origin for origin, old in left.items() if old == new), None)
        if source:
            del left[source]
        is_kept = path.startswith(f"{DECISIONS}/")
        if is_kept and path.endswith("/decision.json"):
            yield f"record the decision in {path}"
        elif source:
            yield f"move {source} → {path}"
        else:
            yield f"{'keep' if is_kept else 'write'} {path}"
    yield from (f"remove {path}" for path in left if changed[path] is None)
