"""How states and times read on screen."""

from datetime import datetime

from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.task import State

SIGNS = {
    State.SUBMITTED: ("○", "cyan"),
    State.WORKING: ("●", "yellow"),
    State.INPUT_REQUIRED: ("?", "magenta"),
    State.DELEGATED: ("⇢", "cyan"),
    State.COMPLETED: ("✓", "green"),
    State.FAILED: ("✗", "red"),
    State.CANCELED: ("–", "dim"),
    State.REJECTED: ("⊘", "red"),
    State.INVALID: ("!", "red"),
}
"""The sign and colour of each state. The sign alone is enough to tell them apart."""


def age(then: float, now: float) -> str:
    """No finer than a minute, so that an idle screen has nothing to repaint."""
    if not then:
        return ""
    for unit, seconds in (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if now - then >= seconds:
            return f"{int((now - then) // seconds)}{unit}"
    return "now"


def clock(moment: float) -> str:
    try:
        return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M:%S")
    except (OverflowError, ValueError, OSError):
        return "an impossible date"


def local_time(timestamp: str) -> str:
    """Two parties' times are compared in one zone: the reader's."""
    try:
        return clock(jsonfile.seconds(timestamp))
    except (ValueError, OverflowError):
        return timestamp
