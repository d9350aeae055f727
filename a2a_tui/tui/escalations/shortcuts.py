"""Decisions that take one key, and bring a reason of their own."""

from a2a_tui.operations.escalations.claims import REQUEUE
from a2a_tui.protocol.escalation import Action, Escalation, Kind

REQUEUE_REASON = "the holder went quiet"
VERDICT_REASONS = {"approve": "approved", "reject": "not approved"}


def requeue_action(escalation: Escalation) -> Action | None:
    """It needs no preview: it loses nothing, as a late answer is kept."""
    offered = escalation.actions if escalation.kind is Kind.STALE_CLAIM else ()
    return next((action for action in offered if action.name == REQUEUE), None)


def is_approval(escalation: Escalation) -> bool:
    offered = {action.name for action in escalation.actions}
    return escalation.kind is Kind.APPROVAL and offered >= VERDICT_REASONS.keys()
