"""What a coding task's answer says, and the patches that go with it."""

from typing import Any

from a2a_tui.coding.ledger import Entry
from a2a_tui.coding.tree import Tree
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.wording import request_title
from a2a_tui.text import one_line, size_in_words

PATCH, WHOLE_PATCH = "changes.patch", "all-changes.patch"


def subject(request: Request) -> str:
    """For its commit: the first line of what was asked."""
    first_line = request_title(request.params).strip().partition("\n")[0]
    return one_line(first_line.strip() or request.title, 72)


def patches(tree: Tree, entry: Entry) -> tuple[dict[str, Blob], list[str]]:
    """The files, and a note on each that is too large to travel."""
    starts = {PATCH: entry.base} if entry.commit else {}
    if entry.first_base != entry.base:
        starts[WHOLE_PATCH] = entry.first_base
    made = {name: tree.patch(start, entry.commit or entry.base) for name, start in starts.items()}
    large = [name for name, patch in made.items() if len(patch) > limits.FILE_BYTES]
    notes = [f"{name} is left out, as it is {size_in_words(len(made[name]))}." for name in large]
    return {name: Blob.of(patch) for name, patch in made.items() if name not in large}, notes


def described(
    answer: dict[str, Any],
    tree: Tree,
    entry: Entry,
    changed: list[str],
    checked: dict[str, Any] | None,
    notes: list[str],
) -> dict[str, Any]:
    notes = [*notes, *_submodule_notes(tree)]
    outcome = f"Changed {len(changed)} file{'s' * (len(changed) > 1)} on {entry.branch}."
    outcome = outcome if changed else "The agent changed nothing."
    if checked:
        outcome += " The check passed." if checked["passed"] else " The check failed."
    said = answer.get("summary")
    return answer | {
        "summary": f"{outcome} {said}" if said and isinstance(said, str) else outcome,
        "branch": entry.branch,
        "commit": entry.commit,
        "base": entry.base,
        "changed_files": changed,
        "check": checked,
        **({"warnings": notes} if notes else {}),
    }


def _submodule_notes(tree: Tree) -> list[str]:
    has_some = (tree.root / ".gitmodules").is_file()
    status = ("submodule", "--quiet", "foreach", "--recursive", "git status --porcelain")
    if has_some and tree.ask(*status):
        return ["Edits inside a submodule are not part of the commit. They stay where they are."]
    return []
