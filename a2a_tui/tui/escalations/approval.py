"""The one-key verdicts on a task that is held for approval."""

from a2a_tui.protocol.escalation import Escalation, Kind

VERDICT_REASONS = {"approve": "approved", "reject": "not approved"}


def is_approval(escalation: Escalation) -> bool:
    offered = {action.name for action in escalation.actions}
    return escalation.kind is Kind.APPROVAL and offered >= VERDICT_REASONS.keys()
