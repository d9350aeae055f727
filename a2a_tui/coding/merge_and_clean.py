"""What a person does with a finished branch: merge it, discard it, or clear it away."""

import os
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from a2a_tui.coding.branch_ledger import BRANCHES, Entry, Ledger, MergeFailure
from a2a_tui.coding.committing import commit_as_user, hook_accepted, merge_subject
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.merge_hooks import refuse_untold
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
from a2a_tui.coding.trial_merge import merge_commits, note_squash, squashed_work
from a2a_tui.coding.unfinished_merges import under_way
from a2a_tui.coding.untrusted_checkout import settings_of, without_hooks
from a2a_tui.errors import StateChanged
from a2a_tui.git.command import as_variables
from a2a_tui.system.locks import is_locked
from a2a_tui.text import listed, short_id


@dataclass(frozen=True)
class Cleaned:
    spared: str | None = None
    """Why the branch and its worktree stay, if they do."""
    notes: Sequence[str] = ()
    """What is only in its worktree, and what becomes of that."""


@dataclass(frozen=True)
class PlannedMerge:
    target: str
    head: str
    tip: str
    tree: str
    squash: bool
    squashed: Sequence[str]
    """The commits of the branch whose work the target already has, as a squash."""


class AlreadyMerged(StateChanged):
    pass


class Conflicting(StateChanged):
    def __init__(self, branch: str, failure: MergeFailure) -> None:
        super().__init__(
            f"{branch} conflicts with {failure.target} in {listed(failure.conflicts)}; nothing was "
            f"done. Settle it with `git merge {branch}`, or iterate and ask the agent to merge "
            f"{failure.target}"
        )
        self.failure = failure


class TargetMoved(StateChanged):
    def __init__(self, planned: PlannedMerge) -> None:
        super().__init__(f"{planned.target} has just moved, so nothing was merged. Try again")


def plan_merge(
    repository: GitCheckout, entry: Entry, *, squash: bool = False, told: Collection[str] = ()
) -> PlannedMerge:
    """Return the merge into the branch that is checked out, if that would go cleanly.

    `told` are the files that git obeys, of whose change by a sandboxed agent the person knows.
    """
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
    squashed = squashed_work(repository, head, tip)
    if tip in (fork, *squashed):
        raise AlreadyMerged(f"{entry.branch} is already merged into {target}")
    merged = merge_commits(repository, head, tip)
    if merged.conflicts:
        raise Conflicting(entry.branch, MergeFailure(tip, target, head, merged.conflicts))
    if squash and not repository.changed(head, merged.tree):
        raise AlreadyMerged(f"{target} already has all the changes of {entry.branch}")
    if entry.sandboxed:
        refuse_untold(repository, entry, merged.tree, told)
    is_fast_forward = fork == head or squash or bool(squashed)
    try:
        refuse_to_overwrite(repository, head, merged.tree, needs_clean_index=not is_fast_forward)
    except StateChanged as refusal:
        raise StateChanged(f"{entry.branch} is not merged: {refusal}") from None
    return PlannedMerge(target, head, tip, merged.tree, squash, squashed)


def merge(repository: GitCheckout, entry: Entry) -> str:
    """Merge with the user's hooks and signing, and return the branch that was merged into."""
    carry_out_merge(repository, entry, planned := plan_merge(repository, entry))
    return planned.target


def carry_out_merge(
    repository: GitCheckout, entry: Entry, planned: PlannedMerge, *, exactly: bool = False
) -> None:
    """Move the target. With `exactly`, it ends on the planned tree or stays where it was."""
    title = first_title(repository, entry, [planned.head, *planned.squashed])
    if planned.squash or planned.squashed or _must_not_fast_forward(repository, planned, exactly):
        # Made apart and then fast-forwarded, so that a kill leaves no half-made squash staged.
        what = ["--ff-only", _merge_commit(repository, entry, planned, title)]
        exactly = True
    else:
        what = ["-m", _merge_message(repository, entry, planned, title), planned.tip]
    # Once the files are in, any hook could run them.
    env = as_variables(without_hooks(dict(settings_of(repository)))) if entry.sandboxed else {}
    options = ("--commit", "--no-squash", "--no-edit", "--no-autostash", "--no-overwrite-ignore")
    with undoing_gits_reset(repository):
        now = repository.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
        if exactly and now != [planned.head, f"refs/heads/{planned.target}"]:
            raise TargetMoved(planned)
        try:
            repository.git("merge", *options, *what, env=env)
        except GitFailed as error:
            if under_way(repository):
                with suppress(GitFailed):
                    repository.git("merge", "--abort", env=env)
            left = (
                f". Finish or abort the merge in {repository.root}" if under_way(repository) else ""
            )
            raise GitFailed(f"{entry.branch} is not merged{left}. Git said: {error}") from None
    if exactly:
        _undo_if_other_tree(repository, planned, env)


def is_merged(repository: GitCheckout, entry: Entry) -> bool:
    """Return whether the branch that is checked out has this one's commit, or a squash of it."""
    tip, head = repository.commit_of(entry.branch_ref) or entry.commit, repository.commit_of("HEAD")
    if not (tip and head and entry.commit):
        return False
    return repository.reaches(head, tip) or tip in squashed_work(repository, head, tip)


def _merge_message(repository: GitCheckout, entry: Entry, planned: PlannedMerge, title: str) -> str:
    """Return the message. For sandboxed work, commit-msg is asked now, before the files change."""
    message = f"{merge_subject(title)}\n\nA2A-Task: {entry.task_id}"
    if not entry.sandboxed or (
        repository.reaches(planned.tip, planned.head)
        and repository.ask("config", "merge.ff") != "false"
    ):
        return message
    try:
        return os.fsdecode(hook_accepted(repository, [f"{message}\n"]))
    except GitFailed as error:
        raise GitFailed(f"{entry.branch} is not merged. Git said: {error}") from None


def _must_not_fast_forward(repository: GitCheckout, planned: PlannedMerge, checked: bool) -> bool:
    """Whether a fast-forward would spoil the target's first-parent history.

    A branch that took the target in would push the target's own commits off that line. A checked
    one of several commits would put some there that no check has passed.
    """
    head, tip = planned.head, planned.tip
    if not repository.reaches(tip, head) or repository.ask("config", "merge.ff") == "only":
        return False
    line = repository.git("rev-list", "--first-parent", "--parents", f"{head}..{tip}").splitlines()
    return line[-1].split()[1:2] != [head] or (checked and len(line) > 1)


def _merge_commit(repository: GitCheckout, entry: Entry, planned: PlannedMerge, title: str) -> str:
    parents = [planned.head] if planned.squash else [planned.head, planned.tip]
    try:
        commit = commit_as_user(repository, planned.tree, parents, title, entry.task_id)
    except GitFailed as error:
        raise GitFailed(f"{entry.branch} is not merged. Git said: {error}") from None
    if planned.squash:
        note_squash(repository, planned.tip, commit)
    return commit


def _undo_if_other_tree(
    repository: GitCheckout, planned: PlannedMerge, env: dict[str, str]
) -> None:
    """Take back a merge that a commit in its last instant, or a merge option, made another."""
    # Not HEAD's tree alone, since a post-merge hook may have committed on top.
    made = ("log", "--no-show-signature", "--first-parent", "--format=%T", f"{planned.head}..HEAD")
    if planned.tree in repository.git(*made, "--").split():
        return
    before = repository.git("rev-parse", "ORIG_HEAD")
    repository.git("reset", "--quiet", "--keep", before, env=env)
    if before != planned.head:
        raise TargetMoved(planned)
    raise StateChanged(
        f"`git merge` gave other files than were checked, so it was undone. See whether "
        f"branch.{planned.target}.mergeOptions or pull.twohead names a strategy"
    )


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


def first_title(repository: GitCheckout, entry: Entry, heads: Sequence[str]) -> str:
    """Return the title of the first unmerged task in its line, which says what the line is for."""
    makers = {other.commit: other for other in Ledger(repository).entries()}
    while parent := makers.pop(entry.base, None):
        if any(repository.reaches(head, entry.base) for head in heads):
            break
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
