"""How states, times and signatures read on screen."""

from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.escalation_words import action_in_words
from a2a_tui.protocol.sealed import SEALED_SIGN
from a2a_tui.protocol.task import State, Task
from a2a_tui.queries.task_timeline import Step
from a2a_tui.text import listed
from a2a_tui.trust.signature_status import Signatures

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
_STYLES = {"verified": "green", "unsigned": "yellow", "mismatched": "bold red"}


def age(then: float, now: float) -> str:
    """Return an age such as "5m": no finer, so that an idle screen has nothing to repaint."""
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
    """Return a timestamp in the reader's zone, so that two parties' times compare."""
    try:
        return clock(jsonfile.seconds(timestamp))
    except (ValueError, OverflowError):
        return timestamp


def marked(signature: str) -> Text:
    style = next(style for status, style in _STYLES.items() if signature.startswith(status))
    return Text.assemble((signature, style))


def signature_lines(signatures: Signatures) -> list[Text]:
    signed = [
        ("request", signatures.request),
        ("resent", signatures.resent),
        *((action_in_words(decision.action), signer) for decision, signer in signatures.decisions),
        ("answer", signatures.response),
    ]
    parts = [Text.assemble((f"{what} ", "dim"), marked(str(by))) for what, by in signed if by]
    return [Text(" · ", overflow="fold").join(parts)] if parts else []


def signed_as(step: Step) -> str:
    """Return the status of a step's signature, in words.

    The author's name is anyone's to write, so a signer who differs from it is named.
    """
    if step.signer is None:
        return ""
    return step.signer.status if step.signer.name in (None, step.author) else str(step.signer)


def sealed_to(readers: Sequence[str], most: int = 50) -> str:
    return f"{SEALED_SIGN} Sealed to {listed(readers, most)}" if readers else ""


def short_title(task: Task) -> str:
    """Return what tells a task from the others of its batch: its name there, or its title."""
    return task.name or task.title


def sign_of(task: Task) -> tuple[str, str]:
    """Return a task's sign and colour. A question that is closed no longer has a question mark."""
    if task.check_failed:
        return SIGNS[State.FAILED]
    if task.was_steered:
        return "↷", "dim"
    if task.question_outcome is None:
        return SIGNS[task.state]
    return SIGNS[State.CANCELED if task.question_outcome == State.CANCELED else State.COMPLETED]
