"""The verbs that act on a task or decide an escalation."""

from typing import Any

from a2a_tui.cli.flags.common import add_verb


def declare(verbs: Any) -> None:
    add_verb(verbs, "cancel", "acting:cancel_task", "stop a queued or running task", id=True)
    reject = add_verb(verbs, "reject", "acting:reject_task", "refuse a queued task", id=True)
    assign = add_verb(
        verbs, "assign", "acting:assign_task", "give a queued task to an agent", id=True
    )
    assign.add_argument("agent", metavar="AGENT")
    for verb in (reject, assign):
        verb.add_argument("--reason", metavar="TEXT", default="")
    listing = add_verb(verbs, "escalations", "escalations:list_", "what needs a person", json=True)
    listing.add_argument("id", metavar="ID", nargs="?", help="show this one with its two sides")
    resolve = add_verb(verbs, "resolve", "escalations:decide", "decide an escalation")
    resolve.add_argument("id", metavar="ID", help="the escalation's id")
    resolve.add_argument("--action", metavar="A", required=True)
    resolve.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")
    resolve.add_argument("--dry-run", action="store_true", help="only show what would move")
