"""Lend a task's worktree to a person, and commit on its branch what they leave there.

If they leave on another branch or with open conflicts, nothing is committed, and their files are
copied to a ref. An iteration that starts while the worktree is lent lacks their edits.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.base_commit import move_base, newer_base
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.committing import commit_work, hook_accepted
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.prevent_data_loss import Inventory, keep_edits, take_inventory
from a2a_tui.coding.unfinished_merges import under_way
from a2a_tui.coding.worktree import Worktree
from a2a_tui.errors import InputError
from a2a_tui.text import counted, one_line

UNCHECKED = "It was changed by hand after its check ran, and has not been checked since."


class WouldNotCommit(Exception):
    pass


@dataclass
class Outcome:
    """What became of a person's work. It is filled in when they leave."""

    news: list[str] = field(default_factory=list)
    is_refused: bool = False


@contextmanager
def lent(repository: GitCheckout, entry: Entry, outcome: Outcome) -> Iterator[Path]:
    """Yield the worktree, safe from merges and clean-ups."""
    ledger = Ledger(repository)
    with ledger.holding(entry):
        with ledger.changing():
            if (before := take_inventory(repository, entry)) is None:
                raise InputError(f"{entry.branch} has no worktree")
            if before.edits and not entry.commit:  # For an iteration that starts meanwhile.
                keep_edits(repository, entry, before)
                ledger.save(entry)
        try:
            yield before.tree.root
        finally:
            try:
                outcome.news = _commit_edits(repository, ledger, entry, before)
            except WouldNotCommit as refusal:
                outcome.news, outcome.is_refused = [str(refusal)], True


def _commit_edits(
    repository: GitCheckout, ledger: Ledger, entry: Entry, before: Inventory
) -> list[str]:
    if (now := take_inventory(repository, entry)) is None:
        raise WouldNotCommit(f"The worktree of {entry.branch} is gone, so nothing was committed.")
    # What an agent left unfinished stays so, unless the person has worked on it.
    as_it_was = (entry.commit, []) if entry.commit else (before.head, now.edits)
    is_untouched = entry.commit or now.work == before.work
    if is_untouched and (now.head, now.edits) == as_it_was:
        return [f"Nothing changed on {entry.branch}."]
    place = Worktree(repository, ledger, entry)
    place.tree = tree = now.tree
    try:
        work = place.collect(place.verified_tip())
        newer = newer_base(tree, entry, work.parents)
        commit = commit_work(place, work, partial(_message_hook, repository), by_hand=True)
    except TaskFailed:
        kept = repository.keep(keep_edits(repository, entry, now), entry.name)
        ledger.save(entry)
        command = under_way(tree)
        why = f"a {command} is not finished" if command else f"it has left {entry.branch}"
        if not command and tree.branch() == entry.branch:
            why = "it has open conflicts, or its branch has lost the commit that it began from"
        raise WouldNotCommit(
            f"Nothing was committed in {tree.root}, as {why}. Open it again and mend that. "
            f"Its files are untouched, and copied to {kept}."
        ) from None
    if newer:
        move_base(tree, entry, newer)
    last = entry.commit or entry.base
    entry.earlier_commits = [*entry.earlier_commits, last]
    entry.commit, entry.state = commit, "finished"
    ledger.save(entry)
    files = counted(len(tree.changed(last, commit)), "file")
    done = f"Your work is on {entry.branch}: {files} changed, as of {commit[:8]}."
    return [done, *(one_line(warning, 600) for warning in place.warnings)]


def _message_hook(repository: GitCheckout, message: str) -> str | None:
    """Ask the commit-msg hook of the user's own checkout, which the agent cannot have edited."""
    try:
        return os.fsdecode(hook_accepted(repository, [message]))
    except GitFailed:
        return None
