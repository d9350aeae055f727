"""A task's own worktree."""

import os
import shutil
from pathlib import Path

from a2a_tui.coding.ledger import Entry
from a2a_tui.coding.place import Place
from a2a_tui.coding.tree import Tree
from a2a_tui.local.home import worktrees_home
from a2a_tui.protocol.names import digest
from a2a_tui.system.files import crosses_link

INCLUDE = ".worktreeinclude"


class Worktree(Place):
    _set_up: str | None = None

    def open(self, earlier: Entry | None) -> None:
        repository, entry = self.repository, self.entry
        home = worktrees_home() / f"{repository.root.name}-{digest(str(repository.root))[:6]}"
        home.mkdir(parents=True, exist_ok=True)
        self.tree = Tree(home / entry.name)
        entry.worktree = str(self.tree.root)
        with self.ledger.changing():
            if earlier:
                set_aside(repository, earlier)
            self.ledger.save(entry)
            adding = ("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-B")
            repository.git(*adding, entry.branch, "--", entry.worktree, entry.base)
        if earlier:
            repository.set_refs({entry.keep_ref: entry.base})
        self.tree.git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        self._fill_submodules()
        self._copy_included()

    def note_set_up(self) -> None:
        self._set_up = self.tree.snapshot()
        self.entry.by_products = self.tree.changed(self.entry.base, self._set_up)

    def commit(self, tip: str, message: str) -> str:
        tree, entry = self.tree, self.entry
        tree.stage_all()
        made = staged = tree.git("write-tree")
        if entry.by_products or entry.included:
            touched = tree.changed(self._set_up or entry.base, staged)
            ours = {*touched, *tree.changed(entry.base, tip)} - set(entry.included)
            made = tree.grafted(entry.base, staged, ours)
            if tip != entry.base and self._has_included_files(tip):
                tree.keep(tip, entry.name)
                tip = entry.base
            tree.git("read-tree", "--reset", made)
        return tree.commit(made, tip, message, entry.agent) if tree.changed(tip, made) else tip

    def _has_included_files(self, tip: str) -> bool:
        log = ("log", "-z", "--format=", "--name-only", "--no-renames", f"{self.entry.base}..{tip}")
        return not set(self.entry.included).isdisjoint(self.tree.paths(*log))

    def _fill_submodules(self) -> None:
        if not (self.tree.root / ".gitmodules").is_file():
            return
        # From the copies that the repository has, so that it needs no network.
        settings = []
        for key in self.tree.paths("config", "-z", "-f", ".gitmodules", "--name-only", "--list"):
            name = key.removeprefix("submodule.").removesuffix(".url")
            copy = self.repository.git_dir / "modules" / name
            if key.endswith(".url") and (copy / "HEAD").is_file():
                settings += ["-c", f"{key}={copy}", "-c", "protocol.file.allow=always"]
        with self.ledger.changing():  # It may write to the shared configuration.
            self.tree.git(*settings, "submodule", "--quiet", "update", "--init", "--recursive")

    def _copy_included(self) -> None:
        source = self.repository
        if not (source.root / INCLUDE).is_file():
            return
        listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}")
        for path in source.paths(*listing):
            target = self.tree.root / path
            if not (path.endswith("/") or os.path.lexists(target)):
                if crosses_link(self.tree.root, path):
                    continue
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source.root / path, target, follow_symlinks=False)
                self.entry.included.append(path)


def set_aside(repository: Tree, entry: Entry) -> str | None:
    """Remove a task's worktree. Returns a ref that keeps what was found nowhere else."""
    tip, kept = repository.commit_of(entry.branch_ref), None
    if entry.worktree and Path(entry.worktree, ".git").exists():
        tree = Tree(Path(entry.worktree))
        head = tree.commit_of("HEAD") or tip or entry.base
        if tree.changed(head, files := tree.snapshot()):
            head = tree.commit(files, head, f"Unfinished work on {entry.branch}", entry.agent)
        if head not in (entry.base, entry.commit):
            kept = repository.keep(head, entry.name)
    if tip and tip not in (entry.base, entry.commit):
        branch_kept = repository.keep(tip, entry.name)
        kept = kept or branch_kept
    remove_worktree(repository, entry)
    return kept


def remove_worktree(repository: Tree, entry: Entry) -> None:
    if entry.worktree and os.path.lexists(entry.worktree):
        repository.git("worktree", "remove", "--force", "--", entry.worktree)
    elif entry.worktree:
        repository.ask("worktree", "remove", "--force", "--", entry.worktree)
