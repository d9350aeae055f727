"""The verbs that act on a task or decide an escalation."""

from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb


def declare(verbs: Any) -> None:
    _declare_answering(verbs)
    add_verb(verbs, "cancel", "acting:cancel_task", "stop a queued or running task", id=True)
    approve = add_verb(verbs, "approve", "acting:approve_task", "let a held task run", id=True)
    reject = add_verb(verbs, "reject", "acting:reject_task", "refuse a queued task", id=True)
    assign = add_verb(
        verbs, "assign", "acting:assign_task", "give a queued task to an agent", id=True
    )
    assign.add_argument("agent", metavar="AGENT")
    for verb in (approve, reject, assign):
        verb.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")
    listing = add_verb(
        verbs, "escalations", "escalations:list_", "list what needs a person", json=True
    )
    listing.add_argument("id", metavar="ID", nargs="?", help="show this one with its two sides")
    resolve = add_verb(verbs, "resolve", "escalations:decide", "decide an escalation")
    resolve.add_argument("id", metavar="ID", help="the escalation's id")
    resolve.add_argument(
        "--action", metavar="A", required=True, help="one that `escalations` lists"
    )
    resolve.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")
    resolve.add_argument("--dry-run", action="store_true", help="only show what would move")


def _declare_answering(verbs: Any) -> None:
    about = "reply to a question, or answer a task as a person"
    answer = add_verb(verbs, "answer", "answering:answer", about, id=True)
    answer.add_argument("text", metavar="TEXT", nargs="?", default="")
    add_many(answer, "--attach", "FILE", "a file to send along", type=Path)
    answer.add_argument("--wait", action="store_true", help="wait for the task's outcome")
    instead = answer.add_argument_group("as a person, instead").add_mutually_exclusive_group()
    instead.add_argument("--ask", action="store_true", help="put TEXT to the sender")
    instead.add_argument("--delegate", metavar="AGENT", help="send TEXT to it as a subtask")
    instead.add_argument("--decline", action="store_true", help="refuse, with TEXT as the reason")
    answer.add_argument("--method", metavar="M", help="of the subtask")
    claim = add_verb(verbs, "claim", "answering:claim", "hold a task as a person", id=True)
    claim.add_argument("--release", action="store_true", help="give it back to the inbox")
