"""Record a working tree's files as a git tree, with those that `git add` alone would miss."""

import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import LINK, SUBMODULE, Change, GitCheckout, joined, words_of
from a2a_tui.coding.submodules import declared_submodules
from a2a_tui.coding.untrusted_checkout import UntrustedCheckout

_PLACEHOLDER = ".a2a-tui-placeholder"


@dataclass
class Snapshot:
    tree: str = ""
    files: set[str] = field(default_factory=set)
    """Every path that git looked at. The rest of the disk is not in `tree`."""
    submodules: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)
    """Other repositories within this one, whose files were taken as plain files."""
    unmerged: set[str] = field(default_factory=set)
    unreadable: str = ""
    """Git's words, if there were files that it could not add."""
    hard_links: list[str] = field(default_factory=list)
    """Files that were not read, as they also lie outside a sandboxed agent's worktree."""
    is_all_staged: bool = False
    """Whether the index is known to hold just what is on the disk."""


def take_snapshot(
    tree: GitCheckout,
    base: str,
    *,
    save_index_as: Path | None = None,
    is_likely_clean: bool = False,
) -> Snapshot:
    """Record all files that are not ignored. The submodules of the commit `base` stay such."""
    snapshot = Snapshot(is_all_staged=is_likely_clean)
    tree.take_back()
    with tree.private_index() as env:
        while nested := _list_files(tree, base, snapshot, env):
            snapshot.is_all_staged = False
            # Git looks into a folder that has a tracked file, though it holds a repository.
            empty = tree.git("hash-object", "--stdin")
            tree.set_entries((("100644", empty, f"{path}/{_PLACEHOLDER}") for path in nested), env)
            snapshot.nested += nested
        if not snapshot.is_all_staged and isinstance(tree, UntrustedCheckout):
            _add_as_data(tree, snapshot, env)
            if save_index_as:  # It has the times of the copies.
                tree.run(
                    "update-index", "-q", "--ignore-submodules", "--refresh", env=env, accept=(0, 1)
                )
        elif not snapshot.is_all_staged:
            done = tree.run("add", "--all", "--sparse", "--ignore-errors", env=env, accept=(0, 1))
            snapshot.unreadable = words_of(done) if done.returncode else ""
        snapshot.tree = tree.write_tree(env)
        if save_index_as and os.path.exists(index := env["GIT_INDEX_FILE"]):
            shutil.copy2(index, save_index_as)
    return snapshot


def with_files(tree: GitCheckout, files: str | None, paths: Collection[str]) -> str:
    """Return the tree `files`, or an empty one, with these paths added from the disk."""
    with tree.private_index(empty=True) as env:
        if files:
            tree.git("read-tree", files, env=env)
        adding = ("update-index", "--add", "--replace", "-z", "--stdin")
        tree.git("-c", "core.safecrlf=false", *adding, stdin=joined(paths), env=env)
        return tree.write_tree(env)


def own_work(
    tree: GitCheckout, checkout: Path, entry: Entry, start: str, files: str
) -> tuple[str, list[str]]:
    """Return the tree `files` with only the task's changes to `start`, and the links left out.

    The rest is what set-up made, what was copied in, and links that lead away from the worktree.
    """
    changes = tree.changes(start, files)
    links = [change.path for change in changes if _leads_away(tree.root, checkout, change)]
    others = {*entry.included, *links}
    others |= {change.path for change in changes if entry.is_by_product(change)}
    others |= set(within(links, (change.path for change in changes)))
    if others.isdisjoint(change.path for change in changes):
        return files, []
    return tree.grafted(files, start, others), [p for p in links if p not in entry.by_product_ids]


def within(folders: Iterable[str], paths: Iterable[str]) -> list[str]:
    prefixes = tuple(f"{folder.rstrip('/')}/" for folder in folders)
    return [path for path in paths if path.startswith(prefixes)] if prefixes else []


def _add_as_data(tree: UntrustedCheckout, snapshot: Snapshot, env: Mapping[str, str]) -> None:
    """Do as `git add --all` does, which would run git in each submodule, by that one's settings."""
    listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    changed = {path.rstrip("/") for path in tree.paths(*listing, env=env)}
    for path in changed.intersection(snapshot.submodules):
        if os.path.isdir(tree.root / path) and not os.path.islink(tree.root / path):
            changed.remove(path)
            if (inner := tree.inner(path)) and (commit := inner.commit_of("HEAD")):
                tree.set_entries([(SUBMODULE, commit, path)], env)
    snapshot.hard_links, snapshot.unreadable = tree.stage_copies(sorted(changed), env)


def _leads_away(root: Path, checkout: Path, change: Change) -> bool:
    """Return whether it is a link that, once merged, could take the place of what it points to."""
    if change.mode != LINK or change.old_mode == LINK:
        return False
    target = Path(os.path.realpath(root / change.path))
    is_outside = not target.is_relative_to(root.resolve())
    return is_outside and (target.is_relative_to(checkout.resolve()) or os.path.isdir(target))


def _list_files(
    tree: GitCheckout, base: str, snapshot: Snapshot, env: Mapping[str, str]
) -> list[str]:
    """Fill in the snapshot's lists, and return the nested repositories that hide files."""
    hidden, repositories, gitlinks = [], [], set()
    listing = ["ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"]
    listing += ["--modified"] if snapshot.is_all_staged else []
    for row in tree.paths(*listing, env=env):
        tag, path = row[0], row[2:]
        snapshot.is_all_staged &= tag == "H"
        if tag != "?":
            facts, _, path = path.partition("\t")
            if facts.startswith(SUBMODULE):
                gitlinks.add(path)
            if not facts.endswith(" 0"):
                snapshot.unmerged.add(path)
            elif tag == "h" or (tag in "Ss" and os.path.lexists(f"{tree.root}/{path}")):
                hidden.append((*facts.split()[:2], path))
        if tag == "?" and path.endswith("/"):
            repositories.append(path[:-1])
        else:
            snapshot.files.add(path)
    if hidden:  # Written anew, they lose their flags and the cached status, which may be stale.
        tree.set_entries(((mode, id, path) for mode, id, path in hidden), env)
    found = sorted({*repositories, *gitlinks} - set(snapshot.nested))
    real = set(declared_submodules(tree)) if found else set()
    if gitlinks - real:
        rows = tree.paths("ls-tree", "-r", "-d", "-z", base)
        real |= {row.partition("\t")[2] for row in rows if row.startswith(SUBMODULE)}
    snapshot.submodules = [path for path in found if path in real]
    return [path for path in found if path not in real]
