"""Keep a task's worktree tied to its repository, after a move or a tool that replaced .git."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout, linked_directory


def registration(repository: GitCheckout, root: Path) -> Path | None:
    """Return the folder in which the repository records the worktree at `root`."""
    home, link = repository.common_dir / "worktrees", root.resolve() / ".git"
    if (linked := linked_directory(root)) and linked.parent == home and linked.is_dir():
        return linked
    for note in home.glob("*/gitdir"):
        with suppress(OSError):
            if (note.parent / os.fsdecode(note.read_bytes()).rstrip("\n")).resolve() == link:
                return note.parent
    return None


def attached_worktree(repository: GitCheckout, entry: Entry) -> GitCheckout | None:
    """Return a task's worktree, with its link to the repository mended.

    None if it is gone, or if `repository` is a copy and the worktree belongs to the original.
    A repository that a tool made in the link's place is left as it is.
    """
    root = Path(entry.worktree or "")
    if not entry.worktree or root.is_symlink() or not root.is_dir():
        return None
    if (linked := linked_directory(root)) and linked.is_dir():
        return GitCheckout(root) if linked.parent == repository.common_dir / "worktrees" else None
    if not (root / ".git").is_dir():
        known = registration(repository, root)
        directory = known or _register_anew(repository, entry)
        (directory / "gitdir").write_bytes(os.fsencode(f"{root.resolve()}/.git\n"))
        (root / ".git").write_bytes(os.fsencode(f"gitdir: {directory}\n"))
        if not known:
            GitCheckout(root).git("reset", "--quiet")
    return GitCheckout(root)


def _register_anew(repository: GitCheckout, entry: Entry) -> Path:
    """Make the record that `git worktree prune` has removed."""
    start = entry.branch if repository.commit_of(entry.branch_ref) else entry.commit or entry.base
    with tempfile.TemporaryDirectory(prefix="a2a-tui-") as folder:
        stand_in = GitCheckout(Path(folder, entry.name))
        repository.git("worktree", "add", "-q", "-f", "--no-checkout", str(stand_in.root), start)
        return stand_in.git_dir
