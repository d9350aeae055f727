"""Keep a task's worktree tied to its repository, after a move or a tool that replaced .git."""

import os
import tempfile
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout, linked_directory
from a2a_tui.coding.untrusted_checkout import names, record_of, untrusted_worktree


def registration(repository: GitCheckout, entry: Entry, root: Path) -> Path | None:
    """Return the folder in which the repository records a task's worktree, or one within that."""
    linked = None if entry.sandboxed else linked_directory(root)
    if linked and linked.parent == repository.common_dir / "worktrees" and linked.is_dir():
        return linked
    return record_of(repository, root)


def attached_worktree(repository: GitCheckout, entry: Entry) -> GitCheckout | None:
    """Return a task's worktree, with its link to the repository mended.

    None if it is gone, or if `repository` is a copy and the worktree belongs to the original.
    A repository that a tool made in the link's place is left as it is.
    """
    root = Path(entry.worktree or "")
    if not entry.worktree or root.is_symlink() or not root.is_dir():
        return None
    if entry.sandboxed:
        return _attached_sandboxed(repository, entry, root)
    if (linked := linked_directory(root)) and linked.is_dir():
        return GitCheckout(root) if linked.parent == repository.common_dir / "worktrees" else None
    if not (root / ".git").is_dir():
        known = registration(repository, entry, root)
        directory = known or _register_anew(repository, entry)
        (directory / "gitdir").write_bytes(os.fsencode(f"{root.resolve()}/.git\n"))
        (root / ".git").write_bytes(os.fsencode(f"gitdir: {directory}\n"))
        if not known:
            GitCheckout(root).git("reset", "--quiet")
    return GitCheckout(root)


def _attached_sandboxed(repository: GitCheckout, entry: Entry, root: Path) -> GitCheckout | None:
    linked = linked_directory(root)
    is_elsewhere = linked and linked.parent != repository.common_dir / "worktrees"
    if linked and is_elsewhere and not linked.is_relative_to(root) and names(linked, root):
        return None
    if not (known := record_of(repository, root)):
        directory = _register_anew(repository, entry)
        (directory / "gitdir").write_bytes(os.fsencode(f"{root.resolve()}/.git\n"))
    (tree := untrusted_worktree(repository, root)).take_back()
    if not known:
        tree.git("read-tree", "HEAD")
    return tree


def _register_anew(repository: GitCheckout, entry: Entry) -> Path:
    """Make the record that `git worktree prune` has removed."""
    start = entry.branch if repository.commit_of(entry.branch_ref) else entry.commit or entry.base
    with tempfile.TemporaryDirectory(prefix="a2a-tui-") as folder:
        stand_in = GitCheckout(Path(folder, entry.name))
        repository.git("worktree", "add", "-q", "-f", "--no-checkout", str(stand_in.root), start)
        return stand_in.git_dir
