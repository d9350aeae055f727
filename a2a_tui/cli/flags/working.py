"""work, compact and sync."""

from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb, count, positive


def declare(verbs: Any) -> None:
    work = add_verb(verbs, "work", "working:work", "answer tasks with the agents configured here")
    # On Python 3.11, argparse cannot wrap the choice below to 80 columns.
    work.usage = """%(prog)s [--once | --drain | --detach | --service]
                    [--bus DIR] [--agent NAME] [--jobs N] [--runner FILE]
       %(prog)s (--stop | --status) [--bus DIR]"""
    until = work.add_mutually_exclusive_group()
    until.add_argument("--once", action="store_true", help="finish at most one task")
    until.add_argument("--drain", action="store_true", help="stop when nothing is left to take")
    for flag, about in (
        ("--detach", "start a worker that outlives this terminal"),
        ("--service", "be that worker, in the foreground, for a service manager"),
        ("--stop", "stop the detached worker; its tasks go back to the inbox"),
        ("--status", "say what works here; exit 1 if no detached worker does"),
    ):
        until.add_argument(flag, action="store_true", help=about)
    add_many(work, "--agent", "NAME", "only this agent")
    about = "tasks at a time (default: 1; detached, one for each agent)"
    work.add_argument("--jobs", metavar="N", type=positive, help=about)
    about = "take key, agents, pins and checkpoint from `key export`; - is stdin"
    work.add_argument("--runner", metavar="FILE", type=Path, help=about)

    about = "take finished tasks off the tip; they stay readable"
    compact = add_verb(verbs, "compact", "compact:compact", about)
    compact.add_argument(
        "--keep", metavar="N", type=count, required=True, help="the newest to spare"
    )
    add_verb(verbs, "sync", "working:sync", "exchange with the remote, and send dropped files")
