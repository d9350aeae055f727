"""The rule that no step destroys the only copy of anything.

Whatever removes a worktree, or changes files in the user's checkout, asks here first. What would
be lost is kept under a ref, or named if it is build output. Failing both, the step is refused.
"""

import filecmp
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import (
    ABSENT,
    SUBMODULE,
    GitCheckout,
    GitFailed,
    joined,
    linked_directory,
)
from a2a_tui.coding.ignored_files import Ignored, build_folder, survey
from a2a_tui.coding.repair_worktree_link import attached_worktree, registration
from a2a_tui.coding.snapshot import own_work, with_files
from a2a_tui.coding.submodules import submodules_with_work
from a2a_tui.coding.unfinished_merges import merge_heads
from a2a_tui.errors import StateChanged
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import remove_tree
from a2a_tui.text import listed, size_in_words

KEPT_BYTES = 50 * 2**20
"""The most, of files that git ignores, that is kept in the repository for one task."""


class WouldLose(StateChanged):
    """A step was refused, and changed nothing, because it would destroy an only copy."""


@dataclass
class Inventory:
    """What a task's worktree holds beyond its last commit."""

    tree: GitCheckout
    head: str
    work: str
    """A tree of its files, without what set-up made."""
    edits: list[str]
    staged: str | None
    """A tree of what is staged, if that is neither committed nor on the disk."""
    ignored: list[str]
    dropped: list[str]
    repositories: list[str]
    problem: str | None
    """Why it cannot be removed, even by a discard."""


@dataclass
class Removal:
    """What became of the things that were only in a worktree."""

    ref: str | None = None
    files: list[str] = field(default_factory=list)
    histories: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        found = [f"kept in {self.ref}: {listed(self.files)}"] if self.files else []
        found += [
            f"the commits of {path} are kept in {refs}" for path, refs in self.histories.items()
        ]
        return found + ([f"build output deleted: {listed(self.dropped)}"] if self.dropped else [])


def take_inventory(repository: GitCheckout, entry: Entry) -> Inventory | None:
    """Return what the task's worktree holds, or None if it has no worktree."""
    if (tree := reclaimed_worktree(repository, entry)) is None:
        return None
    head = tree.commit_of("HEAD") or entry.commit or entry.base
    snapshot, found = survey(tree, entry.base, is_likely_clean=bool(entry.commit))
    work, links = own_work(tree, repository.root, entry, head, snapshot.tree)
    edits = tree.changed(head, work)
    files = only_here(repository, tree, entry, found)
    # Release 0.1.0 did not record what set-up wrote in its files, so an edit cannot be told.
    for path in (*links, *entry.included, *(set(entry.by_products) - set(entry.by_product_ids))):
        with suppress(OSError):
            if path in snapshot.files and not _is_copy(repository, tree, entry, path):
                files[path] = (tree.root / path).lstat().st_size
    dropped = [path for path in found.caches if path.endswith("/")] + entry.set_up_folders
    if sum(files.values()) > KEPT_BYTES:
        dropped += sorted({folder for path in files if (folder := build_folder(path))})
        files = {path: size for path, size in files.items() if not build_folder(path)}
    problem = None
    if busy := list(submodules_with_work(tree, repository, snapshot.submodules)):
        problem = (
            f"the submodule {listed(busy)} in {tree.root} holds work found nowhere else. "
            "Commit and push it there, or undo it"
        )
    elif cause := snapshot.unreadable or listed(found.unreadable):
        problem = f"some files in {tree.root} cannot be read. Move or delete them: {cause}"
    elif (total := sum(files.values())) > KEPT_BYTES:
        problem = (
            f"{tree.root} has {size_in_words(total)} of files that git ignores, too much to "
            f"keep. Move or delete them: {listed(sorted(files, key=lambda p: -files[p]))}"
        )
    staged = None if snapshot.is_all_staged else _staged_only(tree, head, snapshot.tree)
    return Inventory(
        tree, head, work, edits, staged, sorted(files), dropped, found.repositories, problem
    )


def only_here(
    repository: GitCheckout, tree: GitCheckout, entry: Entry, found: Ignored
) -> dict[str, int]:
    """Return the ignored files, with their sizes, that neither set-up nor a copy would give."""
    return {
        path: status.st_size
        for path, status in found.files.items()
        if not _is_copy(repository, tree, entry, path)
        and (path in entry.included or not entry.was_set_up(status))
    }


def reclaimed_worktree(repository: GitCheckout, entry: Entry) -> GitCheckout | None:
    """Return the task's worktree. A repository that a tool made in its .git is set aside."""
    tree = attached_worktree(repository, entry)
    if tree and (tree.root / ".git").is_dir():
        keep_history(repository, tree, "", entry.name)
        remove_tree(tree.root / ".git")
        return attached_worktree(repository, entry)
    return tree


def keep_edits(repository: GitCheckout, entry: Entry, inventory: Inventory) -> str:
    """Keep the worktree's commits and edits as `entry.unfinished`, and return that commit."""
    parents = [inventory.head, *merge_heads(inventory.tree)]
    about = f"Unfinished work on {entry.branch}"
    entry.unfinished = inventory.tree.commit(inventory.work, parents, about, entry.agent)
    repository.keep(entry.unfinished, entry.name)
    return entry.unfinished


def remove_worktree(repository: GitCheckout, entry: Entry, inventory: Inventory | None) -> Removal:
    """Keep what only the task's worktree holds, and then remove it. Raises WouldLose."""
    removal = _keep_all(repository, entry, inventory) if inventory else Removal()
    if not entry.worktree:
        return removal
    root = Path(entry.worktree)
    inner = [root / path for path in inventory.repositories] if inventory else []
    records = [registration(repository, entry, folder) for folder in (root, *inner)]
    # Renamed first, so that a removal which stops half-way is not taken for deleted files.
    trash = root.with_name(f".{root.name}.removing")
    if root.is_symlink():
        root.unlink()
    elif inventory:
        remove_tree(trash)
        root.rename(trash)
    for folder in filter(None, (*records, trash)):
        remove_tree(folder)
    if trash.exists():
        raise StateChanged(f"you may not delete some files in {trash}; delete it as their owner")
    return removal


def keep_history(repository: GitCheckout, tree: GitCheckout, path: str, label: str) -> str | None:
    """Fetch the unpushed commits of a repository within `tree`, and return where they are."""
    inner, folder = tree.inner(path), tree.root / path
    if not (inner and repository.ask("rev-parse", "--resolve-git-dir", str(folder / ".git"))):
        return None
    if (linked := linked_directory(folder)) and linked.is_relative_to(repository.common_dir):
        head = inner.commit_of("HEAD")
        return repository.keep(head, label) if head else None
    try:
        if not (own := inner.git("rev-list", "--all", "--not", "--remotes")):
            return None
        refs = f"refs/a2a/kept/{label}-{digest(own)[:12]}"
        wanted = [f"+refs/*:{refs}/*", *([f"+HEAD:{refs}/HEAD"] if inner.commit_of("HEAD") else [])]
        quietly = ("-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-prune")
        repository.git("fetch", *quietly, "--no-recurse-submodules", "--", str(folder), *wanted)
        # From a shallow clone git refuses the refs, and still exits well.
        if set(own.split()) <= set(repository.git("rev-list", f"--glob={refs}/*").split()):
            return f"{refs}/"
        cause = "it is a shallow clone"
    except GitFailed as error:
        cause = str(error)
    raise WouldLose(
        f"{folder} is a repository whose commits cannot be kept ({cause}). "
        "Push them, or move or delete its .git"
    )


def in_the_way(tree: GitCheckout, old: str, new: str) -> list[str]:
    """Return the untracked and ignored files that going from `old` to `new` would replace."""
    changes = tree.changes(old, new)
    going = {c.path.casefold() for c in changes if c.old_mode not in (ABSENT, SUBMODULE)}
    found: set[str] = set()
    for change in changes:
        if change.mode not in (ABSENT, change.old_mode) and change.old_mode in (ABSENT, SUBMODULE):
            found.update(_occupants(tree.root, change.path, change.mode))
    return sorted(path for path in found if path.casefold() not in going)


def refuse_to_overwrite(
    checkout: GitCheckout, head: str, new: str, *, needs_clean_index: bool
) -> None:
    """Raise WouldLose if taking the user's checkout from `head` to `new` would cost them a file."""
    advice = "Nothing was done. {} and try again"
    if files := in_the_way(checkout, head, new):
        lost = f"it would replace {listed(files)} in {checkout.root}, of which git has no copy"
        raise WouldLose(f"{lost}. {advice.format('Move that away')}")
    changes = {c.path: c for c in checkout.changes(head, new) if c.old_mode != SUBMODULE}
    rows = _status(checkout)
    edited = [row[3:] for row in rows if row[3:] in changes and row[:2] != " D"]
    edited += [row[3:] for row in rows if needs_clean_index and (row[0] != " " or row[1] == "A")]
    for path, occupants in _unseen_by_git(checkout, rows).items():
        if path in changes:
            on_disk = checkout.changes(head, with_files(checkout, head, occupants))
            edited += [path] if any(change.path == path for change in on_disk) else []
    if edited:
        lost = f"you have uncommitted changes to {listed(sorted(set(edited)))} in {checkout.root}"
        raise WouldLose(f"{lost}. {advice.format('Commit or stash them')}")


@contextmanager
def undoing_gits_reset(checkout: GitCheckout) -> Iterator[None]:
    """Put back the files that a failed merge resets. Git saves only those that a stash holds."""
    paths = sorted(
        {p for found in _unseen_by_git(checkout, _status(checkout)).values() for p in found}
    )
    before = with_files(checkout, None, paths) if paths else None
    try:
        yield
    except GitFailed:
        if before:
            left = [
                p
                for p in paths
                if (checkout.root / p).is_symlink() or (checkout.root / p).is_file()
            ]
            harmed = checkout.changed(before, with_files(checkout, None, left))
            with checkout.private_index(empty=True) as env:
                checkout.git("read-tree", before, env=env)
                checkout.git("checkout-index", "-f", "-z", "--stdin", stdin=joined(harmed), env=env)
        raise


def small_files(sizes: Mapping[str, int]) -> list[str]:
    """Return as many of these files as may be kept, the smallest first."""
    found, room = [], KEPT_BYTES
    for path in sorted(sizes, key=lambda path: (bool(build_folder(path)), sizes[path])):
        if sizes[path] <= room:
            found.append(path)
            room -= sizes[path]
    return found


def _keep_all(repository: GitCheckout, entry: Entry, inventory: Inventory) -> Removal:
    if inventory.problem:
        raise WouldLose(inventory.problem)
    tree, kept = inventory.tree, inventory.head
    removal = Removal(files=[*inventory.edits, *inventory.ignored], dropped=inventory.dropped)
    for path in inventory.repositories:
        if refs := keep_history(repository, tree, path, entry.name):
            removal.histories[path] = refs
    if inventory.edits or kept not in (entry.base, entry.commit):
        kept = keep_edits(repository, entry, inventory)
    if inventory.ignored or inventory.staged:
        parents, files = [kept], with_files(tree, inventory.work, inventory.ignored)
        if inventory.staged:
            parents.append(tree.commit(inventory.staged, [inventory.head], "Staged", entry.agent))
        if refused := set(inventory.ignored) - set(
            tree.paths("ls-tree", "-rz", "--name-only", files)
        ):
            names = listed(sorted(refused))
            raise WouldLose(f"git cannot keep {names} in {tree.root}. Move or delete that")
        kept = tree.commit(files, parents, f"All files left on {entry.branch}", entry.agent)
    if kept not in (entry.base, entry.commit):
        removal.ref = repository.keep(kept, entry.name)
    return removal


def _staged_only(tree: GitCheckout, head: str, on_disk: str) -> str | None:
    if not tree.run("diff-index", "--cached", "--quiet", head, "--", accept=(0, 1)).returncode:
        return None
    with tree.private_index() as env, suppress(GitFailed):  # A conflict's sides are in commits.
        staged = tree.write_tree(env)
        return (
            staged if set(tree.changed(head, staged)) & set(tree.changed(staged, on_disk)) else None
        )
    return None


def _is_copy(repository: GitCheckout, tree: GitCheckout, entry: Entry, path: str) -> bool:
    """Return whether the user's checkout has the original of this file, or a newer one."""
    original, copy = repository.root / path, tree.root / path
    with suppress(OSError):
        if path in entry.included and original.exists() and entry.was_set_up(copy.lstat()):
            return True
        if entry.sandboxed and copy.resolve() != tree.root.resolve() / path:
            return False
        is_itself = original.resolve().is_relative_to(tree.root.resolve())
        return not is_itself and filecmp.cmp(original, copy, shallow=False)
    return False


def _status(checkout: GitCheckout) -> list[str]:
    status = ("status", "-z", "--porcelain", "--no-renames", "--untracked-files=no")
    return checkout.paths("--no-optional-locks", *status)


def _unseen_by_git(checkout: GitCheckout, status: list[str]) -> dict[str, list[str]]:
    """Return what is on the disk for each tracked path that git overlooks, or takes for deleted."""
    paths = [row[3:] for row in status if row[1] == "D"]
    paths += [row[2:] for row in checkout.paths("ls-files", "-z", "-v") if row[0] in "hSs"]
    found = {path: list(_occupants(checkout.root, path, ABSENT)) for path in paths}
    return {path: occupants for path, occupants in found.items() if occupants}


def _occupants(root: Path, path: str, mode: str) -> Iterator[str]:
    """Yield what is on the disk at `path`, below it, or in the place of a folder above it."""
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        above = "/".join(parts[:depth])
        if not os.path.lexists(root / above):
            return
        if (root / above).is_symlink() or not (root / above).is_dir():
            yield above
            return
    for folder, folders, files in os.walk(root / path) if mode != SUBMODULE else ():
        links = [name for name in folders if os.path.islink(f"{folder}/{name}")]
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in (*files, *links))
