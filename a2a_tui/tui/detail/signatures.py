"""Verified, unsigned or mismatched, in words and in colour."""

from rich.text import Text

from a2a_tui.operations.reading.timeline import Step
from a2a_tui.operations.trust.signatures import Signatures
from a2a_tui.text import one_line

_STYLES = {"verified": "green", "unsigned": "yellow", "mismatched": "bold red"}


def marked(signature: str) -> Text:
    style = next(style for status, style in _STYLES.items() if signature.startswith(status))
    return Text.assemble((signature, style))


def signature_lines(signatures: Signatures) -> list[Text]:
    signed = [
        ("request", signatures.request),
        *((one_line(decision.action, 20), signer) for decision, signer in signatures.decisions),
        ("answer", signatures.response),
    ]
    parts = [Text.assemble((f"{what} ", "dim"), marked(str(by))) for what, by in signed if by]
    return [Text(" · ", overflow="fold").join(parts)] if parts else []


def signed_as(step: Step) -> str:
    """The author's name is anyone's to write, so a signer who differs from it is named."""
    if step.signer is None:
        return ""
    return step.signer.status if step.signer.name in (None, step.author) else str(step.signer)
