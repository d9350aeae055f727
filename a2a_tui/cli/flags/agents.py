"""agent add, list, pause, resume and remove."""

from typing import Any

from a2a_tui.cli.flags.common import add_bus, add_many, add_verb, positive, seconds


def declare(verbs: Any) -> None:
    group = verbs.add_parser("agent", help="add, list, pause, resume or remove agents")
    add_bus(group)
    actions = group.add_subparsers(required=True, metavar="ACTION")
    add = add_verb(actions, "add", "agents:add", "run an agent here and publish its manifest")
    add.add_argument("name", metavar="NAME")
    kind = add.add_mutually_exclusive_group(required=True)
    kind.add_argument("--command", metavar="CMD", help="reads the request on stdin; has no shell")
    kind.add_argument("--builtin", choices=["data_analyst"])
    add_many(add, "--capability", "C", "a method that it takes unaddressed; * and ? are wildcards")
    add_many(add, "--trust", "SENDER", "take only your tasks and this sender's (default: anyone's)")
    add_many(add, "--env", "NAME", "an environment variable to pass to it")
    add.add_argument("--description", metavar="TEXT", default="")
    add.add_argument("--timeout", metavar="S", type=seconds, help="for one task (default 3600)")
    add.add_argument("--lease", metavar="S", type=seconds, help="of a claim (default 300)")
    add.add_argument("--jobs", metavar="N", type=positive, help="its most tasks at a time")
    for verb, about in (("pause", "claim nothing new for an agent"), ("resume", "end a pause")):
        add_verb(actions, verb, f"agents:{verb}", about).add_argument("name", metavar="NAME")
    add_verb(actions, "list", "agents:list_", "list the agents of the bus", json=True)
    remove = add_verb(actions, "remove", "agents:remove", "stop running an agent here")
    remove.add_argument("name", metavar="NAME")
    remove.add_argument("--keep-manifest", action="store_true", help="it still runs elsewhere")
