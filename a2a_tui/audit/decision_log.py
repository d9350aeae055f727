"""Who decided what, when and why, in words."""

from collections.abc import Iterator
from datetime import datetime

from a2a_tui.audit.commit_scanner import DECIDED, Progress, quietly
from a2a_tui.audit.export import Row, trail
from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.escalation_words import action_in_words, heading_of
from a2a_tui.text import one_line, short_id


def decision_log(bus: Bus, progress: Progress = quietly) -> str:
    """Return a paragraph for each decision in the history, newest first."""
    rows = [row for row in trail(bus, progress) if row["action"] == DECIDED]
    told = "\n\n".join("\n".join(_lines(row)) for row in reversed(rows))
    return told or "Nothing has been decided on this bus."


def _lines(row: Row) -> Iterator[str]:
    what, _, reason = (row["detail"] or "").partition(": ")
    kind, _, action = what.partition(" ")
    when = datetime.fromisoformat(row["time"] or "").astimezone()
    task = f" · task {one_line(short_id(row['task_id']), 40)}" if row["task_id"] else ""
    yield f"{when:%Y-%m-%d %H:%M}  {heading_of(kind)}{task}"
    signed = one_line(", ".join(filter(None, (row["signature"], row["signer"]))), 80)
    # The signature has a line of its own, so that no name or action can pose as one.
    yield f"  Decided  {action_in_words(action)}, by {one_line(row['who'] or '', 40)}"
    yield f"  Signed   {signed}"
    if reason:
        yield f"  Reason   {one_line(reason, 1000)}"
