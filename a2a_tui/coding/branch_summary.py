"""A task's branch as its reviewer sees it: its progress, and the branches that it collides with."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from a2a_tui.coding.base_commit import before_own_changes
from a2a_tui.coding.branch_ledger import Entry, MergeFailure
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.repair_worktree_link import attached_worktree
from a2a_tui.coding.snapshot import own_work, take_snapshot
from a2a_tui.coding.trial_merge import merge_commits, merge_trees
from a2a_tui.coding.untrusted_checkout import untrusted_worktree
from a2a_tui.protocol.attempt import Attempt, compete
from a2a_tui.text import short_id


@dataclass(frozen=True)
class Progress:
    entry: Entry
    is_live: bool
    content: str
    """A tree or a commit with its work so far."""
    files: tuple[str, ...]


@dataclass(frozen=True)
class Collision:
    task_ids: tuple[str, str]
    shared: tuple[str, ...]
    conflicts: tuple[str, ...]


class _Side(NamedTuple):
    base: str
    commit: str | None
    content: str


def progress(repository: GitCheckout, entry: Entry, is_live: bool) -> Progress:
    content = work_so_far(repository, entry, is_live)
    changed = repository.changed(before_own_changes(repository, entry), content)
    return Progress(entry, is_live, content, tuple(changed))


def work_so_far(repository: GitCheckout, entry: Entry, is_live: bool) -> str:
    """Return a tree or a commit with the task's files, committed or not."""
    content = repository.commit_of(entry.branch_ref) or entry.commit or entry.base
    if entry.worktree and not entry.commit:
        with suppress(GitFailed, OSError):  # It is being made or removed just now.
            tree: GitCheckout | None = GitCheckout(root := Path(entry.worktree))
            if entry.sandboxed:
                tree = untrusted_worktree(repository, root, is_live=True)
            elif not is_live:
                tree = attached_worktree(repository, entry)
            if (
                tree
                and tree.common_dir == repository.common_dir
                and (tree.git_dir / "index").exists()
            ):
                files = take_snapshot(tree, entry.base).tree
                content, _ = own_work(tree, repository.root, entry, entry.start, files)
    elif entry.unfinished and not entry.commit:
        content = entry.unfinished
    return content


def collisions(
    repository: GitCheckout, tasks: Sequence[Progress], attempts: Mapping[str, Attempt | None]
) -> Iterator[Collision]:
    """Yield the pairs that change the same files, but for attempts at one prompt."""
    for one, other in combinations(tasks, 2):
        if compete(attempts[one.entry.task_id], attempts[other.entry.task_id]):
            continue
        if not (shared := sorted(set(one.files) & set(other.files))):
            continue
        sides = (_Side(task.entry.base, task.entry.commit, task.content) for task in (one, other))
        if (found := _trial_merge(repository, *sides)) is not None:
            conflicts = tuple(path for path in found if path in shared)
            yield Collision((one.entry.task_id, other.entry.task_id), tuple(shared), conflicts)


def base_conflicts(repository: GitCheckout, task: Progress) -> tuple[str, ...]:
    """Return a task's conflicts with the branch that it began on, which moves as other tasks are
    merged."""
    entry = task.entry
    trunk = repository.commit_of(entry.base_branch) if entry.base_branch else None
    if not (trunk and entry.commit) or trunk == entry.first_base:
        return ()
    return _conflicts(repository, trunk, task.content)


@lru_cache(maxsize=4096)
def _conflicts(repository: GitCheckout, one: str, other: str) -> tuple[str, ...]:
    is_related = repository.ask("merge-base", one, other)
    return merge_commits(repository, one, other).conflicts if is_related else ()


@lru_cache(maxsize=4096)
def _trial_merge(repository: GitCheckout, one: _Side, other: _Side) -> tuple[str, ...] | None:
    """Return the conflicts. None if one builds on the other, or they have no history in common."""
    fork: str | None = one.base
    if one.base != other.base:
        for earlier, later in ((one, other), (other, one)):
            if earlier.commit and repository.reaches(later.base, earlier.commit):
                return None
        fork = repository.ask("merge-base", one.base, other.base)
    if fork and one.commit and other.commit:
        return merge_commits(repository, one.content, other.content).conflicts
    return merge_trees(repository, fork, one.content, other.content).conflicts if fork else None


@dataclass(frozen=True)
class Branch:
    task_id: str
    agent: str
    title: str
    name: str
    state: str
    """running, open, merged, unchanged, stopped (it failed or was ended) or interrupted."""
    commit: str | None
    files: tuple[str, ...]
    """Its changes so far."""
    check: str | None
    """passed or failed."""
    check_output: str
    content: str
    """The id of a tree or a commit, which changes whenever its diff does."""
    is_iteration: bool
    continues: str | None
    """The task whose commit it starts from, if that still has a branch here."""
    continued_by: tuple[str, ...]
    repository: Path
    worktree: Path | None
    collisions: tuple[Collision, ...]
    base_branch: str | None
    base_conflicts: tuple[str, ...]
    warnings: tuple[str, ...]
    merge_failure: MergeFailure | None = None
    """Why the merge queue skipped it, for as long as it is open and has no newer commit."""
    attempt: Attempt | None = None
    """Set if other agents got the same prompt. Of branches that `compete`, only one is merged."""
    error: str = ""
    """Why its task failed or was ended."""
    steered_to: str | None = None
    """The task that goes on from its edits, if a steer stopped it."""
    steered_from: str | None = None

    @property
    def listed_under(self) -> str | None:
        return self.steered_from or self.continues

    @property
    def listed_title(self) -> str:
        if self.listed_under:
            return f"└ {self.title}"
        return f"{self.agent}: {self.title}" if self.attempt else self.title

    @property
    def cautions(self) -> list[str]:
        """What to know before merging it."""
        return self.cautions_among(())

    def cautions_among(self, together: Container[str]) -> list[str]:
        """Return what to know before merging it along with these tasks."""
        found = ["Its check failed."] if self.check == "failed" else []
        found += self.warnings
        later = (short_id(id) for id in self.continued_by if id not in together)
        return found + [f"{id} continues it, and is not part of this merge." for id in later]


def by_lineage(found: Sequence[Branch]) -> list[Branch]:
    """Return the branches with each iteration moved up to follow what it continues."""
    places: dict[str | None, tuple[int, ...]] = {}
    for number, branch in enumerate(found):
        places[branch.task_id] = (*places.get(branch.listed_under, ()), number)
    return sorted(found, key=lambda branch: places[branch.task_id])


def parents_of(tasks: Sequence[Progress]) -> dict[str, str]:
    entries = [task.entry for task in tasks]
    makers = {
        commit: entry.task_id
        for entry in entries
        for commit in (entry.commit, *entry.earlier_commits)
        if commit != entry.base
    }
    iterations = (entry for entry in entries if entry.first_base != entry.base)
    return {entry.task_id: makers[entry.base] for entry in iterations if entry.base in makers}
