"""init, join, policy and completion."""

from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_verb, count


def declare(verbs: Any) -> None:
    init = add_verb(verbs, "init", "setup:init", "make a bus, or adopt an existing one", bus=False)
    init.add_argument("directory", metavar="DIR", type=Path)
    init.add_argument("--remote", metavar="URL", help="the git repository to share it through")
    join = add_verb(verbs, "join", "setup:join", "clone a bus", bus=False)
    join.add_argument("url", metavar="URL")
    join.add_argument("directory", metavar="DIR", type=Path)
    for verb in (init, join):
        verb.add_argument("--as", dest="name", help="your name on the bus (default: your login)")
    policy = add_verb(verbs, "policy", "setup:policy", "show or set the bus's policy", json=True)
    policy.add_argument(
        "--auto-requeue", metavar="N", type=count, help="free a stale claim up to N times a task"
    )

    about = "print a script that completes these verbs in a shell"
    completion = add_verb(verbs, "completion", "completion:completion", about, bus=False)
    completion.add_argument("shell", choices=["bash", "zsh"])
