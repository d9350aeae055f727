"""What a person does with a finished branch: merge it, discard it, or clear it away."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from a2a_tui.coding.branch_ledger import BRANCHES, Entry, Ledger
from a2a_tui.coding.committing import merge_subject
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.open_branches import unmerged_files
from a2a_tui.coding.prevent_data_loss import (
    Inventory,
    Removal,
    refuse_to_overwrite,
    remove_worktree,
    take_inventory,
    undoing_gits_reset,
)
from a2a_tui.coding.shared_checkout import checkout_lock
from a2a_tui.coding.trial_merge import merge_commits
from a2a_tui.coding.unfinished_merges import under_way
from a2a_tui.errors import StateChanged
from a2a_tui.system.locks import is_locked
from a2a_tui.text import listed, short_id


@dataclass(frozen=True)
class Cleaned:
    spared: str | None = None
    """Why the branch and its worktree stay, if they do."""
    notes: Sequence[str] = ()
    """What is only in its worktree, and what becomes of that."""


def merge_target(repository: GitCheckout, entry: Entry) -> tuple[str, str]:
    """Return the branch that is checked out and the commit to merge, if that would go cleanly."""
    if Ledger(repository).is_live(entry) or is_locked(checkout_lock(repository)):
        raise StateChanged(
            f"a task is still at work in {repository.root}; wait for it, or cancel it"
        )
    tip, target = repository.commit_of(entry.branch_ref) or entry.commit, repository.branch()
    if tip is None or tip == entry.first_base:
        raise StateChanged(f"{entry.branch} has no commit to merge")
    if command := under_way(repository):
        raise StateChanged(f"a {command} is under way in {repository.root}; finish it first")
    if target is None or target.startswith(BRANCHES):
        raise StateChanged(f"check out the branch to merge into, in {repository.root}")
    head = repository.git("rev-parse", "HEAD")
    if (fork := repository.ask("merge-base", head, tip)) is None:
        raise StateChanged(
            f"{entry.branch} and {target} have no commit in common. "
            "In a shallow clone, `git fetch --unshallow` may find one"
        )
    if fork == tip:
        raise StateChanged(f"{entry.branch} is already merged into {target}")
    merged = merge_commits(repository, head, tip)
    if merged.conflicts:
        where = listed(merged.conflicts)
        raise StateChanged(
            f"{entry.branch} conflicts with {target} in {where}; nothing was done. Settle it "
            f"with `git merge {entry.branch}`, or iterate and ask the agent to merge {target}"
        )
    try:
        refuse_to_overwrite(repository, head, merged.tree, needs_clean_index=fork != head)
    except StateChanged as refusal:
        raise StateChanged(f"{entry.branch} is not merged: {refusal}") from None
    return target, tip


def merge(repository: GitCheckout, entry: Entry) -> str:
    """Merge with the user's hooks and signing, and return the branch that was merged into."""
    target, tip = merge_target(repository, entry)
    message = f"{merge_subject(_first_title(repository, entry))}\n\nA2A-Task: {entry.task_id}"
    options = ("--commit", "--no-squash", "--no-edit", "--no-autostash", "--no-overwrite-ignore")
    with undoing_gits_reset(repository):
        try:
            repository.git("merge", *options, "-m", message, tip)
        except GitFailed as error:
            is_undone = not under_way(repository) or repository.ask("merge", "--abort") is not None
            left = "" if is_undone else f". Finish or abort the merge in {repository.root}"
            raise GitFailed(f"{entry.branch} is not merged{left}. Git said: {error}") from None
    return target


def discard(repository: GitCheckout, entry: Entry) -> Removal:
    """Remove a task's branch and worktree, keeping all that is found nowhere else."""
    ledger = Ledger(repository)
    with ledger.changing():
        if ledger.is_live(entry):
            raise StateChanged(f"{entry.task_id} is still running; cancel it first")
        if repository.branch() == entry.branch:
            raise StateChanged(f"{entry.branch} is checked out; switch to another branch first")
        removal, entry.discarded = set_aside(repository, entry), True
        _remove_branch(repository, ledger, entry, repository.commit_of(entry.branch_ref))
    return removal


def set_aside(repository: GitCheckout, entry: Entry) -> Removal:
    """Remove a task's worktree, and keep its branch's commit so that the branch may go too."""
    inventory = take_inventory(repository, entry)
    tip = repository.commit_of(entry.branch_ref)
    kept = _keep_tip(repository, entry, tip)
    removal = remove_worktree(repository, entry, inventory)
    removal.ref = removal.ref or kept
    return removal


def clear_away(repository: GitCheckout, entry: Entry, *, dry_run: bool) -> Cleaned:
    """Remove a task's branch and worktree if git finds its work elsewhere."""
    ledger = Ledger(repository)
    with ledger.changing():
        if ledger.is_live(entry) or entry.state == "running":
            return Cleaned("its task has not finished")
        try:
            inventory = take_inventory(repository, entry)
            tip = repository.commit_of(entry.branch_ref)
            if reason := _why_spare(repository, entry, inventory, tip):
                return Cleaned(reason, _ways_on(entry, inventory))
            if dry_run:
                return Cleaned(notes=_preview(inventory) if inventory else ())
            _keep_tip(repository, entry, tip)
            removal = remove_worktree(repository, entry, inventory)
            _remove_branch(repository, ledger, entry, tip)
        except GitFailed as error:
            return Cleaned(f"git says: {error}")
        except (StateChanged, OSError) as refusal:
            return Cleaned(str(refusal))
    return Cleaned(notes=removal.notes)


def _why_spare(
    repository: GitCheckout, entry: Entry, inventory: Inventory | None, tip: str | None
) -> str | None:
    tips = {tip or entry.commit}
    if inventory:
        is_edited = inventory.edits or inventory.staged
        if is_edited and not _is_carried_on(repository, entry, inventory):
            return "its worktree has uncommitted changes"
        if not set(entry.included).isdisjoint(inventory.ignored):
            return "a file copied into its worktree differs from the original"
        if inventory.problem:
            return inventory.problem
        if (inventory.tree.git_dir / "locked").exists():
            return "its worktree is locked; `git worktree unlock` frees it"
        tips.add(inventory.head)
    if not all(_is_elsewhere(repository, entry, tip) for tip in tips if tip and tip != entry.base):
        return "its commits are neither merged nor pushed"
    return None


def _is_carried_on(repository: GitCheckout, entry: Entry, inventory: Inventory) -> bool:
    """Return whether an iteration has taken over these very edits."""
    later = (e.resumed for e in Ledger(repository).entries() if e.resumed and e.commit)
    return bool(entry.unfinished) and any(
        resumed == entry.unfinished and not repository.changed(resumed, inventory.work)
        for resumed in later
    )


def _ways_on(entry: Entry, inventory: Inventory | None) -> list[str]:
    if not inventory or not inventory.edits or inventory.problem:
        return []
    discarding = f"`a2a-tui code discard {shlex.quote(short_id(entry.task_id))}`"
    where = f"{listed(inventory.edits)}, in {inventory.tree.root}"
    return [where, f"{discarding} removes it, and keeps those changes under a ref"]


def _preview(inventory: Inventory) -> list[str]:
    kept = [*inventory.ignored, *(f"the commits of {path}" for path in inventory.repositories)]
    notes = [f"would keep under refs/a2a/kept: {listed(kept)}"] if kept else []
    return notes + ([f"would delete: {listed(inventory.dropped)}"] if inventory.dropped else [])


def _is_elsewhere(repository: GitCheckout, entry: Entry, tip: str) -> bool:
    listing = ("for-each-ref", "--format=%(refname)", f"--contains={tip}")
    holders = repository.git(*listing, "refs/heads", "refs/remotes").split()
    if any(not ref.startswith(f"refs/heads/{BRANCHES}") for ref in holders):
        return True
    trunk = repository.commit_of(entry.base_branch) if entry.base_branch else None
    is_related = trunk and repository.ask("merge-base", trunk, tip)
    return bool(trunk and is_related and not unmerged_files(repository, trunk, tip))


def _first_title(repository: GitCheckout, entry: Entry) -> str:
    """Return the title of the first unmerged task in its line, which says what the line is for."""
    makers = {other.commit: other for other in Ledger(repository).entries()}
    while (parent := makers.pop(entry.base, None)) and not repository.reaches("HEAD", entry.base):
        entry = parent
    return entry.title or entry.branch


def _keep_tip(repository: GitCheckout, entry: Entry, tip: str | None) -> str | None:
    is_own = tip and tip not in (entry.base, entry.commit)
    return repository.keep(tip, entry.name) if tip and is_own else None


def _remove_branch(repository: GitCheckout, ledger: Ledger, entry: Entry, tip: str | None) -> None:
    if tip:
        repository.git("branch", "--quiet", "-D", "--", entry.branch)
    entry.state, entry.worktree = "removed", None
    ledger.save(entry)
