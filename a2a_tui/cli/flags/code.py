"""code list, diff, fix, merge, discard and clean."""

from typing import Any

from a2a_tui.cli.flags.common import add_group, add_verb


def declare(verbs: Any) -> None:
    actions = add_group(verbs, "code", "review the branches of coding tasks")
    add_verb(actions, "list", "code:list_", "branches, and which of them collide", json=True)
    add_verb(actions, "diff", "code:diff", "a task's changes so far", id=True)
    fix = add_verb(actions, "fix", "code:fix", "send a failed check back to the agent", id=True)
    fix.add_argument("--wait", action="store_true", help="wait for the answer")
    add_verb(actions, "merge", "code:merge", "merge into the branch that is checked out", id=True)
    add_verb(actions, "discard", "code:discard", "remove its branch and worktree", id=True)
    clean = add_verb(actions, "clean", "code:clean", "remove what is merged, pushed or empty")
    clean.add_argument("--dry-run", action="store_true", help="only say what would go")
