"""The words for one event or a burst of them: on one line, as JSON, and for a chat service."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from a2a_tui.notifications.event import Event, EventName
from a2a_tui.protocol.escalation import Kind
from a2a_tui.text import short_id

_NAMED_IN_TEXT = 10
_NEEDS: dict[str, str] = {
    Kind.CONFLICT_EXISTS: "two versions conflict",
    Kind.DUPLICATE_RESPONSE: "a task has two answers",
    Kind.STALE_CLAIM: "a task's worker has gone silent",
    Kind.MISSING_CONTEXT: "a task lacks something that it refers to",
    Kind.INVALID_REQUEST: "a request is invalid",
    Kind.IO_FAILURE: "work is held up by a refused push or a fault on disk",
    Kind.NO_AGENT: "no agent takes a task",
    Kind.HISTORY_REWRITTEN: "the bus was force-pushed",
    Kind.DEPENDENCY_FAILED: "tasks wait for one that has failed",
    Kind.USAGE_LIMIT: "an agent keeps meeting its usage limit",
    Kind.OVERLAP: "two tasks would change the same files",
    Kind.BRANCH_CHANGED: "a coding task ended on another branch",
    Kind.APPROVAL: "a task awaits your approval",
    Kind.UNANNOUNCED_KEY: "someone signed with an unknown key",
    Kind.UNKNOWN_ADDRESS: "someone signed for another address of the bus",
    Kind.MANIFEST_CHANGED: "an agent was changed by someone who does not own it",
    Kind.PARTNER: "someone has removed or restored a partner",
    Kind.PERMISSION: "an agent asks for permission",
    Kind.SECRET: "something is held back, as it may contain a secret",
    Kind.REVIEW: "a result awaits your review",
    Kind.SEALED_SUBTASK: "a subtask would give a sealed task new readers",
    Kind.DISCLOSURE: "a task would pass a sealed result on to new readers",
    Kind.CANNOT_OPEN: "a sealed task cannot be opened here",
    Kind.FOR_PERSON: "a task awaits your answer",
    Kind.QUESTION: "an agent asks you a question",
    Kind.DAMAGED: "a local file is damaged",
}
# Chat services find mentions, links and markup even in what is sent as plain text.
_LOOK_ALIKES = str.maketrans("@<>[]*`~|", "＠‹›［］∗ˋ∼¦")


def line_of(event: Event) -> str:
    if event.event is EventName.NEEDS_YOU:
        return ": ".join(filter(None, ["Needs you", _NEEDS.get(event.kind), event.title]))
    return event.title if event.batch else f"{event.kind}: {event.title}"


def headline(events: Sequence[Event], unlisted: int = 0) -> str:
    """Return the line of a single event, or else such as "2 need you · 1 failed"."""
    if len(events) == 1 and not unlisted:
        return line_of(events[0])
    counts = Counter(event.event for event in events)
    needs = "needs you" if counts[EventName.NEEDS_YOU] == 1 else "need you"
    words = {name: needs if name is EventName.NEEDS_YOU else name for name in EventName}
    parts = [f"{counts[name]:,} {word}" for name, word in words.items() if counts[name]]
    return " · ".join([*parts, f"{unlisted:,} more"] if unlisted else parts)


def message_of(bus: str, events: Sequence[Event], unlisted: int = 0) -> dict[str, Any]:
    """Return what a command reads. A burst has the keys of its most urgent event."""
    events = sorted(events, key=lambda event: list(EventName).index(event.event))
    rows = [
        {key: getattr(event, key) for key in ("event", "task_id", "kind", "title", "batch")}
        | {"title": event.title or _NEEDS.get(event.kind, event.kind)}
        for event in events
    ]
    lines = [
        line_of(event) + (f" ({short_id(event.task_id)})" if event.task_id else "")
        for event in events[:_NAMED_IN_TEXT]
    ]
    count = len(events) + unlisted
    title = headline(events, unlisted) if count > 1 else rows[0]["title"]
    rest = [f"and {count - len(lines):,} more"] if count > len(lines) else []
    text = "\n".join([title, *lines, *rest] if count > 1 else lines)
    return rows[0] | {"title": title, "bus": bus, "text": text, "count": count, "events": rows}


def trial_message(bus: str) -> dict[str, Any]:
    text = "This is a test. Notifications reach you here."
    row = {"event": "test", "task_id": None, "kind": "test", "title": text, "batch": None}
    return row | {"bus": bus, "text": text, "count": 1, "events": [row]}


def for_chat(text: str) -> str:
    """Return text that reads the same, but mentions nobody and links to nothing."""
    return text.translate(_LOOK_ALIKES).replace("://", ":∕∕")
