"""The text of an escalation's sides, as a person reads and compares it."""

import json
from typing import Any

from a2a_tui.protocol.escalation import ANSWERABLE, Escalation, Kind, Side
from a2a_tui.protocol.message_text import request_text
from a2a_tui.text import inert, listed, one_line

_CITING_LINES = (Kind.INVALID_REQUEST, Kind.SECRET)
_READ_AS_WORDS = (
    *(Kind.NO_AGENT, Kind.MISSING_CONTEXT, Kind.STALE_CLAIM, Kind.DEPENDENCY_FAILED),
    *(Kind.USAGE_LIMIT, Kind.OVERLAP, Kind.CANNOT_OPEN),
)
"""These ask what becomes of a task. The rest ask about its exact content, and show all of that."""


def lines_of(escalation: Escalation, side: Side) -> list[str]:
    """Return inert lines, with JSON in one layout, so that only differences of content show."""
    if escalation.kind in _READ_AS_WORDS and (words := _in_words(side.text)):
        return inert(words).splitlines()
    is_laid_out = escalation.kind not in _CITING_LINES and side.text.lstrip().startswith("{")
    return inert(_laid_out(side.text) if is_laid_out else side.text).splitlines()


def shown_path(escalation: Escalation, side: Side) -> str:
    """Return where a side is, unless that is no matter or among the bus's own records."""
    is_no_matter = escalation.kind in (*_READ_AS_WORDS, *ANSWERABLE, Kind.HISTORY_REWRITTEN)
    return "" if is_no_matter or side.path.startswith(".a2a/") else one_line(side.path, 500)


def _in_words(text: str) -> str:
    """Return what a request asks or an error says. Empty if it has no words, or is cut short."""
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        return ""
    match message:
        case {"error": {"message": str(cause)}}:
            return cause
        case {"params": dict(params)}:
            files = params.get("attachments")
            entries = files if isinstance(files, list) else []
            names = [e["name"] for e in entries if isinstance(e, dict) and e.get("name")]
            attached = f"\nAttached: {listed(names)}" if names else ""
            return (request_text(params) + attached).strip()
    return ""


def _laid_out(text: str) -> str:
    """Indent JSON, unless parsing would hide any of it from the person who judges it."""
    decoder = json.JSONDecoder(object_pairs_hook=_with_every_key, parse_float=_exactly)
    try:
        value, end = decoder.raw_decode(stripped := text.lstrip())
        return json.dumps(value, ensure_ascii=False, indent=2) + stripped[end:]
    except (ValueError, RecursionError):
        return text


def _with_every_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _exactly(written: str) -> float:
    if repr(number := float(written)) != written:
        raise ValueError("the number would read differently")
    return number
