"""Notice a merge, rebase or cherry-pick that is under way, and conflicts that are not settled."""

import os
import re
from contextlib import suppress

from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.snapshot import Snapshot

_SIGNS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}
_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_MARKER = "^(<{7,}|>{7,}) "


def under_way(tree: GitCheckout) -> str | None:
    """Return the name of the git command that has stopped half-way, if one has."""
    for sign, command in _SIGNS.items():
        is_in_table = sign in _REFS and tree.uses_reftable and tree.commit_of(sign)
        if is_in_table or (tree.git_dir / sign).exists():
            return command
    return None


def is_rebasing(tree: GitCheckout, ref: str) -> bool:
    """Return whether a rebase of this branch has stopped half-way."""
    names = (tree.git_dir / folder / "head-name" for folder in ("rebase-merge", "rebase-apply"))
    return any(name.exists() and os.fsdecode(name.read_bytes()).strip() == ref for name in names)


def merge_heads(tree: GitCheckout) -> list[str]:
    """Return the commits that an uncommitted merge is taking in."""
    with suppress(FileNotFoundError):
        return (tree.git_dir / "MERGE_HEAD").read_text().split()
    return []


def has_commits_to_go(tree: GitCheckout) -> bool:
    """Return whether a rebase, or a cherry-pick of several commits, has some still to apply."""
    with suppress(FileNotFoundError):
        return len((tree.git_dir / "sequencer/todo").read_bytes().strip().splitlines()) > 1
    return under_way(tree) == "rebase"


def forget_under_way(tree: GitCheckout) -> None:
    """End what has stopped half-way, and leave the files and the index as they are."""
    if command := under_way(tree):
        is_am = (tree.git_dir / "rebase-apply/applying").exists()
        tree.git("am" if is_am else command, "--quit")


def conflict_markers(tree: GitCheckout, old: str, new: str) -> list[str]:
    """Return FILE:LINE for each file that has gained conflict markers."""
    found = []
    for path in tree.changed(old, new, f"-G{_MARKER}", "--diff-filter=AM"):
        content = tree.run("cat-file", "blob", f"{new}:{path}").stdout
        if marker := re.search(os.fsencode(_MARKER), content, re.MULTILINE):
            line = content.count(b"\n", 0, marker.start()) + 1
            found.append(f"{path}:{line}")
    return found


def untouched_conflicts(tree: GitCheckout, snapshot: Snapshot) -> list[str]:
    """Return the conflicts that are as git left them. Binary and deleted files have no markers."""
    left = snapshot.unmerged and tree.ask("rev-parse", "--verify", "-q", "AUTO_MERGE")
    return sorted(snapshot.unmerged - set(tree.changed(left, snapshot.tree))) if left else []
