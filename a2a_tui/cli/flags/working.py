"""work and sync."""

from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb, positive


def declare(verbs: Any) -> None:
    work = add_verb(verbs, "work", "working:work", "answer tasks with the agents configured here")
    until = work.add_mutually_exclusive_group()
    until.add_argument("--once", action="store_true", help="finish at most one task")
    until.add_argument("--drain", action="store_true", help="stop when nothing is left to take")
    add_many(work, "--agent", "NAME", "only this agent")
    work.add_argument("--jobs", metavar="N", type=positive, default=1, help="tasks at a time")
    add_verb(verbs, "sync", "working:sync", "exchange with the remote, and send dropped files")
