"""send, iterate and retry."""

from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb


def declare(verbs: Any) -> None:
    send = add_verb(verbs, "send", "sending:send", "send a task and print its id")
    send.add_argument("text", metavar="TEXT", nargs="?", help="what you want done")
    send.add_argument("--method", metavar="M", help="default: task.enqueue")
    send.add_argument("--to", metavar="AGENT", help="default: any agent that has the method")
    add_many(send, "--param", "K=V", "a text parameter")
    add_many(send, "--scope", "PATH", "a path in the code that the task will touch")
    send.add_argument("--id", help="default: a new UUID")
    send.add_argument(
        "--file", metavar="F", type=Path, nargs="+", action="extend", help="ready-made requests"
    )
    iterate = add_verb(
        verbs, "iterate", "sending:iterate", "ask for a revision of an answer", id=True
    )
    iterate.add_argument("text", metavar="TEXT", help="what should change")
    retry = add_verb(verbs, "retry", "sending:retry", "send a finished task again", id=True)
    for verb in (send, iterate):
        add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    for verb in (send, iterate, retry):
        verb.add_argument("--wait", action="store_true", help="wait for the answer")
