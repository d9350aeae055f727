"""audit, and its acknowledge, export and checkpoint."""

from argparse import SUPPRESS
from pathlib import Path
from typing import Any

from a2a_tui.cli.flags.common import add_many, add_verb


def declare(verbs: Any) -> None:
    audit = add_verb(verbs, "audit", "audit:audit", "check the whole history", json=True)
    audit.add_argument(
        "--checkpoint", metavar="FILE", type=Path, help="also check the history against this"
    )
    add_many(audit, "--trust", "NAME", "also count what this participant has acknowledged")
    audit.add_argument("--full", action="store_true", help="read every commit again")
    actions = audit.add_subparsers(title="actions", metavar="[ACTION]")
    seen = add_verb(actions, "acknowledge", "audit:acknowledge", "accept findings, with a reason")
    about = "a finding's id, or a commit for all its findings"
    seen.add_argument("ids", metavar="ID", nargs="+", help=about)
    seen.add_argument("--reason", metavar="TEXT", required=True, help="kept with the decision")
    export = add_verb(actions, "export", "audit:export", "print who did what and when, as CSV")
    export.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
    add_verb(actions, "checkpoint", "audit:checkpoint", "print a signed note of the newest commit")
