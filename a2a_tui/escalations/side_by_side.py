"""The text of an escalation's sides, as a person reads and compares it."""

import json
from typing import Any

from a2a_tui.protocol.escalation import Escalation, Kind, Side
from a2a_tui.text import inert, one_line

_CITING_LINES = (Kind.INVALID_REQUEST, Kind.SECRET)


def lines_of(escalation: Escalation, side: Side) -> list[str]:
    """Return inert lines, with JSON in one layout, so that only differences of content show."""
    is_laid_out = escalation.kind not in _CITING_LINES and side.text.lstrip().startswith("{")
    return inert(_laid_out(side.text) if is_laid_out else side.text).splitlines()


def shown_path(side: Side) -> str:
    """Return where a side is, unless that is among the bus's own records."""
    return "" if side.path.startswith(".a2a/") else one_line(side.path, 500)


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
