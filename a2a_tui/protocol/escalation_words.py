"""What people read in place of an escalation's kind and a decision's action."""

from a2a_tui.protocol.escalation import Kind
from a2a_tui.text import one_line

_HEADINGS: dict[str, str] = {
    Kind.CONFLICT_EXISTS: "Two versions",
    Kind.DUPLICATE_RESPONSE: "Two answers",
    Kind.STALE_CLAIM: "Worker not responding",
    Kind.MISSING_CONTEXT: "Nothing to build on",
    Kind.INVALID_REQUEST: "Invalid request",
    Kind.IO_FAILURE: "Could not write",
    Kind.NO_AGENT: "No agent for it",
    Kind.HISTORY_REWRITTEN: "History rewritten",
    Kind.DEPENDENCY_FAILED: "Others wait for it",
    Kind.USAGE_LIMIT: "Usage limit",
    Kind.OVERLAP: "Overlapping work",
    Kind.BRANCH_CHANGED: "Left its branch",
    Kind.APPROVAL: "Awaiting approval",
    Kind.UNANNOUNCED_KEY: "Unknown key",
    Kind.UNKNOWN_ADDRESS: "Unknown address",
    Kind.MANIFEST_CHANGED: "Agent was changed",
    Kind.PARTNER: "Change of partners",
    Kind.PERMISSION: "Asks for permission",
    Kind.SECRET: "Possible secret",
    Kind.REVIEW: "Result to review",
    Kind.SEALED_SUBTASK: "Subtask adds readers",
    Kind.DISCLOSURE: "Needs sealed input",
    Kind.CANNOT_OPEN: "Cannot be opened",
    Kind.FOR_PERSON: "Task for you",
    Kind.QUESTION: "Question for you",
    Kind.DAMAGED: "Damaged file",
}
HEADING_WIDTH = max(map(len, _HEADINGS.values()))

_DONE = {
    "accept": "accepted",
    "accept-answer": "answer accepted",
    "allow": "allowed",
    "approve": "approved",
    "assign": "assigned",
    "cancel": "canceled",
    "ignore": "cancel ignored",
    "keep": "kept as it was",
    "keep-both": "both kept",
    "keep-trying": "more tries allowed",
    "pass-on": "shared with more readers",
    "pass-to": "sent to another agent",
    "reject": "rejected",
    "replace": "replaced",
    "requeue": "put back in the inbox",
    "rerun": "run again",
    "restore": "restored",
    "retry": "sent again",
    "run-anyway": "allowed to run",
    "set-aside": "set aside",
    "wait": "told to wait",
}


def heading_of(kind: str) -> str:
    """Return a kind in a few words. One from a later release is shown as it is written."""
    return _HEADINGS.get(kind) or one_line(kind, 40)


def action_in_words(action: str) -> str:
    """Return what an action did to its task, such as "set aside"."""
    return _DONE.get(action) or one_line(action, 20)
