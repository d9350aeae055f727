"""The one decision that needs no preview: it loses nothing, as a late answer is kept."""

from a2a_tui.operations.escalations.claims import REQUEUE
from a2a_tui.protocol.escalation import Action, Escalation, Kind

REQUEUE_REASON = "the holder went quiet"


def requeue_action(escalation: Escalation) -> Action | None:
    offered = escalation.actions if escalation.kind is Kind.STALE_CLAIM else ()
    return next((action for action in offered if action.name == REQUEUE), None)
