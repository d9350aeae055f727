"""list, show, tree, wait and logs."""

from typing import Any

from a2a_tui.cli.flags.common import add_verb, seconds
from a2a_tui.protocol.task import State


def declare(verbs: Any) -> None:
    listing = add_verb(verbs, "list", "reading:list_", "list tasks", json=True)
    states = [state.value for state in State]
    about = f"one of {', '.join(states)}"
    listing.add_argument("--state", metavar="S", type=str.lower, choices=states, help=about)
    listing.add_argument("--search", metavar="TEXT", help="only tasks that mention this")
    show = add_verb(verbs, "show", "reading:show_task", "show one task", id=True, json=True)
    show.add_argument("--step", action="store_true", help="follow no reply or continuation")
    tree = add_verb(verbs, "tree", "reading:tree", "show tasks under their parents", json=True)
    for verb in (listing, show, tree):
        verb.add_argument(
            "--at", metavar="WHEN", help="as of a commit or a date, such as 2026-05-20 or '2h ago'"
        )
    wait = add_verb(verbs, "wait", "reading:wait_for", "wait for an answer", id=True, json=True)
    wait.add_argument("--timeout", metavar="S", type=seconds, help="then give up, with status 1")
    logs = add_verb(verbs, "logs", "logs:logs", "print a task's log", id=True, json=True)
    logs.add_argument("-f", "--follow", action="store_true", help="until the task finishes")
