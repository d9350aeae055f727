"""key and doctor."""

from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb

_KEY = "a public key, a .pub file, or the start of a fingerprint in `key list`"


def declare(verbs: Any) -> None:
    group = add_verb(verbs, "key", "keys:list_", "list, link, rotate or revoke keys")
    group.set_defaults(json=False)
    actions = group.add_subparsers(title="actions", metavar="[ACTION]")
    add_verb(actions, "list", "keys:list_", "list the keys that this clone knows", json=True)
    link = add_verb(actions, "link", "keys:link", "let another machine of yours sign as you")
    link.add_argument("key", metavar="KEY", nargs="+", help="as `join` printed it there")
    add_verb(actions, "rotate", "keys:rotate", "retire this clone's key for a new one")
    use = add_verb(actions, "use", "keys:use", "retire this clone's key for an SSH key of yours")
    use.add_argument("path", metavar="FILE", type=Path, help="its .pub, if ssh-agent holds it")
    revoke = add_verb(actions, "revoke", "keys:revoke", "yours for everyone; another's only here")
    revoke.add_argument("key", metavar="KEY", nargs="+", help=_KEY)
    about = "it was never its name's, so nothing that it signed counts here"
    revoke.add_argument("--impostor", action="store_true", help=about)
    pin = add_verb(actions, "pin", "keys:pin", "believe a key that you checked with its holder")
    pin.add_argument("name", metavar="NAME")
    pin.add_argument("key", metavar="KEY", nargs="+", help=_KEY)
    about = "write all that a CI runner needs, with a new key linked to yours"
    export = add_verb(actions, "export", "keys:export", about)
    export.add_argument("file", metavar="FILE", type=Path)
    add_many(export, "--agent", "NAME", "only this agent")
    about = "check the set-up, and say how to mend it"
    add_verb(verbs, "doctor", "doctor:doctor", about, json=True)
