"""A task's own worktree."""

import os
import shutil
import time
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.branch_protection import repoint_hooks
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.ignored_files import is_cache, survey
from a2a_tui.coding.prevent_data_loss import only_here, reclaimed_worktree
from a2a_tui.coding.repair_worktree_link import registration
from a2a_tui.coding.snapshot import own_work, take_snapshot, within
from a2a_tui.coding.submodules import fill_submodules, submodules_with_work
from a2a_tui.coding.task_result import left_out_warnings
from a2a_tui.coding.unfinished_merges import merge_heads
from a2a_tui.coding.untrusted_checkout import untrusted_worktree
from a2a_tui.coding.workplace import Place, Work
from a2a_tui.local.directories import worktrees_home
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import crosses_link
from a2a_tui.text import listed

INCLUDE = ".worktreeinclude"
_NEXT_INDEX = "a2a-index"


class Worktree(Place):
    def open(self) -> None:
        repository, entry = self.repository, self.entry
        home = worktrees_folder(repository)
        if entry.readers:
            home.chmod(0o700)
        if os.path.lexists(root := home / entry.name):  # Of a repository that was here before.
            root = home / f"{entry.name}-{os.urandom(3).hex()}"
        self.tree, entry.worktree = GitCheckout(root), str(root)
        tip, *merging = self.resumed_heads() or [entry.base]
        with self.ledger.changing():
            self.ledger.save(entry)
            adding = ("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-B")
            repository.git(*adding, entry.branch, "--", entry.worktree, tip)
        if entry.sandboxed:
            self.tree = untrusted_worktree(repository, root)
        self.tree.check_out(entry.start)
        self.resume_merge(merging)
        self.warnings += fill_submodules(self.tree, repository)
        entry.included += copy_untracked(repository, self.tree)
        if entry.included:
            self._note_time()

    def note_set_up(self) -> None:
        tree, entry = self.tree, self.entry
        files = take_snapshot(tree, entry.base).tree
        for path in tree.changed(entry.start, files, "-t", "--diff-filter=A"):
            is_new = not entry.is_set_up(path)
            if is_new and is_cache(f"{tree.root}/{path}") and not (tree.root / path).is_symlink():
                entry.set_up_folders.append(f"{path}/")
        made = [c for c in tree.changes(entry.start, files) if not entry.is_by_product(c)]
        entry.add_by_products(made)
        self._note_time()

    def recover(self) -> None:
        self.tree.take_back()
        if not (self.tree.root / ".git").is_file() and not reclaimed_worktree(
            self.repository, self.entry
        ):
            raise TaskFailed("its worktree vanished during the run")
        own, refs = self.tree.git_dir, (self.entry.branch_ref, self.entry.keep_ref)
        locks = [*own.glob("*.lock"), *own.glob("reftable/*.lock"), own / "locked"]
        for lock in (*locks, *self.tree.ref_locks(*refs)):
            lock.unlink(missing_ok=True)

    def collect(self, tip: str) -> Work:
        tree, entry, repository = self.tree, self.entry, self.repository
        snapshot, found = survey(tree, entry.base, save_index_as=tree.git_dir / _NEXT_INDEX)
        made, links = own_work(tree, repository.root, entry, entry.start, snapshot.tree)
        entry.add_by_products(
            c for c in tree.changes(entry.start, snapshot.tree) if c.path in links
        )
        if copies := [p for p in snapshot.nested if registration(tree, entry, tree.root / p)]:
            made = tree.grafted(made, entry.start, within(copies, snapshot.files))
            self.warnings.append(f"The agent's own worktree {listed(copies)} is not in the commit.")
        if tip != entry.base and entry.included and self._has_included_files(tip):
            tree.keep(tip, entry.name)
            tip = entry.base
        self.warnings += left_out_warnings(
            tree.root,
            ignored=sorted(only_here(repository, tree, entry, found)),
            links=[*links, *(p for p in snapshot.hard_links if not entry.is_set_up(p))],
            submodules=list(submodules_with_work(tree, repository, snapshot.submodules)),
            unreadable=snapshot.unreadable or listed(found.unreadable),
        )
        self._is_all_committed = made == snapshot.tree
        return Work(made, [tip, *merge_heads(tree)], snapshot)

    def accept(self, commit: str) -> None:
        super().accept(commit)
        if (staged := self.tree.git_dir / _NEXT_INDEX).exists():
            staged.replace(self.tree.git_dir / "index")
        if not self._is_all_committed:
            self.tree.git("read-tree", "--reset", "-i", commit)

    def close(self) -> None:
        repoint_hooks(self.repository, self.tree.root)

    def _has_included_files(self, tip: str) -> bool:
        commits = self.tree.git("rev-list", f"{self.entry.base}..{tip}") + "\n"
        listing = ("diff-tree", "--stdin", "-r", "-m", "-z", "--name-only", "--no-commit-id")
        touched = self.tree.git(*listing, stdin=commits.encode()).split("\0")
        return not set(self.entry.included).isdisjoint(touched)

    def _note_time(self) -> None:
        """Record the disk's own time, and let it pass, so that no later file has the same."""
        clock = self.tree.root / ".git"
        clock.touch()
        self.entry.set_up_at = clock.stat().st_ctime
        while clock.stat().st_ctime == self.entry.set_up_at:
            time.sleep(0.002)
            clock.touch()
        self.ledger.save(self.entry)


def worktrees_folder(repository: GitCheckout) -> Path:
    home = worktrees_home() / f"{repository.root.name}-{digest(str(repository.root))[:6]}"
    home.mkdir(parents=True, exist_ok=True)
    return home


def copy_untracked(repository: GitCheckout, tree: GitCheckout) -> list[str]:
    """Copy in the untracked files that a new worktree needs, and return their paths."""
    copied = []
    for path in (*_included(repository), *_untracked_hooks(repository)):
        source, target = repository.root / path, tree.root / path
        if os.path.lexists(target) or crosses_link(tree.root, path):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        # A relative link would lead elsewhere from here, and edits must not reach the original.
        if source.is_file():
            shutil.copy2(source, target)
        else:
            target.symlink_to(os.path.realpath(source))
        copied.append(path)
    return copied


def _included(repository: GitCheckout) -> list[str]:
    if not (repository.root / INCLUDE).is_file():
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}")
    return [path for path in repository.paths(*listing) if not path.endswith("/")]


def _untracked_hooks(repository: GitCheckout) -> list[str]:
    """Return the files of a hooks folder such as husky's, which a new worktree lacks."""
    root, hooks = repository.root.resolve(), repository.hooks_dir
    if root not in hooks.parents or hooks.is_relative_to(repository.common_dir):
        return []
    return [str(path.relative_to(root)) for path in hooks.rglob("*") if path.is_file()]
