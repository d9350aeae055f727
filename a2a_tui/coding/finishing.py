"""What a person does with a finished branch: merge it, discard it, or clear it away."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.ledger import BRANCHES, Entry, Ledger
from a2a_tui.coding.open_work import unmerged_files
from a2a_tui.coding.shared import checkout_lock
from a2a_tui.coding.tree import GitFailed, Tree
from a2a_tui.coding.worktree import remove_worktree, set_aside
from a2a_tui.errors import StateChanged
from a2a_tui.git.merging import merge_trees
from a2a_tui.system.locks import is_held

_IN_SUBMODULES = ("submodule", "--quiet", "foreach", "--recursive")
_OWN_WORK = "git status --porcelain; git rev-list -1 HEAD --branches --not --remotes --tags"


def merge_target(repository: Tree, entry: Entry) -> tuple[str, str]:
    """The branch that is checked out and the commit to merge, if that would go cleanly."""
    if Ledger(repository).is_live(entry) or is_held(checkout_lock(repository)):
        raise StateChanged("a task is still at work there")
    tip, target = repository.commit_of(entry.branch_ref) or entry.commit, repository.branch()
    if tip is None or tip == entry.first_base:
        raise StateChanged(f"{entry.branch} has no commit to merge")
    if target is None or target.startswith(BRANCHES):
        raise StateChanged(f"check out the branch to merge into, in {repository.root}")
    head = repository.git("rev-parse", "HEAD")
    fork = repository.git("merge-base", head, tip)
    if fork == tip:
        raise StateChanged(f"{entry.branch} is already merged into {target}")
    if conflicts := merge_trees(repository.root, fork, head, tip).conflicts:
        where = ", ".join(conflicts[:10])
        raise StateChanged(f"{entry.branch} conflicts with {target} in {where}; nothing was done")
    return target, tip


def merge(repository: Tree, entry: Entry) -> str:
    target, tip = merge_target(repository, entry)
    was_merging = (repository.git_dir / "MERGE_HEAD").exists()
    try:
        repository.git("merge", "--no-edit", "--no-autostash", "-m", f"Merge {entry.branch}", tip)
    except GitFailed:
        if not was_merging:
            repository.ask("merge", "--abort")
        raise
    return target


def discard(repository: Tree, entry: Entry) -> str | None:
    """Returns a ref under which its work can still be found."""
    ledger = Ledger(repository)
    with ledger.changing():
        if ledger.is_live(entry):
            raise StateChanged(f"{entry.task_id} is still running; cancel it first")
        if _has_work_in_submodules(entry):
            raise StateChanged(f"a submodule in {entry.worktree} holds work found nowhere else")
        kept, entry.discarded = set_aside(repository, entry), True
        _remove_branch(repository, ledger, entry)
    return kept or (entry.keep_ref if entry.commit else None)


def clear_away(repository: Tree, entry: Entry, *, dry_run: bool) -> str | None:
    """Returns why it is spared, if it is. Git alone is asked, never our own state."""
    ledger = Ledger(repository)
    with ledger.changing():
        try:
            if reason := _why_spare(repository, ledger, entry):
                return reason
            if not dry_run:
                remove_worktree(repository, entry)
                _remove_branch(repository, ledger, entry)
        except GitFailed as error:
            return f"git says: {error}"
    return None


def _why_spare(repository: Tree, ledger: Ledger, entry: Entry) -> str | None:
    if ledger.is_live(entry) or entry.state == "running":
        return "its task has not finished"
    tips = {repository.commit_of(entry.branch_ref) or entry.commit}
    if entry.worktree and os.path.lexists(entry.worktree):
        tree = Tree(Path(entry.worktree))
        status = tree.paths("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
        if {line[3:] for line in status} - {*entry.by_products, *entry.included}:
            return "its worktree has uncommitted changes"
        if any(_differs(repository.root / path, tree.root / path) for path in entry.included):
            return "a file copied into its worktree differs from the original"
        if _has_work_in_submodules(entry):
            return "a submodule in its worktree holds work found nowhere else"
        tips.add(tree.commit_of("HEAD"))
    if not all(_is_elsewhere(repository, entry, tip) for tip in tips if tip and tip != entry.base):
        return "its commits are neither merged nor pushed"
    return None


def _is_elsewhere(repository: Tree, entry: Entry, tip: str) -> bool:
    listing = ("for-each-ref", "--format=%(refname)", f"--contains={tip}")
    holders = repository.git(*listing, "refs/heads", "refs/remotes").split()
    if any(not ref.startswith(f"refs/heads/{BRANCHES}") for ref in holders):
        return True
    trunk = repository.commit_of(entry.base_branch) if entry.base_branch else None
    is_related = trunk and repository.ask("merge-base", trunk, tip)
    return bool(trunk and is_related and not unmerged_files(repository, trunk, tip))


def _has_work_in_submodules(entry: Entry) -> bool:
    root = Path(entry.worktree) if entry.worktree else None
    has_some = root and (root / ".gitmodules").is_file()
    return bool(root and has_some and Tree(root).git(*_IN_SUBMODULES, _OWN_WORK))


def _differs(original: Path, copy: Path) -> bool:
    with suppress(OSError):
        return not filecmp.cmp(original, copy)
    return copy.is_file()


def _remove_branch(repository: Tree, ledger: Ledger, entry: Entry) -> None:
    if repository.commit_of(entry.branch_ref):
        repository.git("branch", "--quiet", "-D", "--", entry.branch)
    entry.state, entry.worktree = "removed", None
    ledger.save(entry)
