"""The user's own checkout, borrowed for one task and given back as it was."""

import shutil
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.ledger import Entry
from a2a_tui.coding.place import BranchChanged, Place
from a2a_tui.coding.tree import Tree
from a2a_tui.git.merging import merge_trees
from a2a_tui.local.notes import read_note, write_note

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def checkout_lock(repository: Tree) -> Path:
    return repository.git_dir / "a2a-shared.lock"


def uses_git_crypt(repository: Tree) -> bool:
    return (repository.common_dir / "git-crypt" / "keys").is_dir()


class SharedCheckout(Place):
    """Hold `checkout_lock` from `open` to `close`."""

    def open(self, earlier: Entry | None) -> None:
        tree = self.tree = self.repository
        self._refuse_after_a_kill()
        if any((tree.git_dir / name).exists() for name in _UNDER_WAY):
            raise TaskFailed("a merge or a rebase is under way in the shared checkout")
        branch = tree.branch()
        self._home = [branch] if branch else ["--detach", tree.git("rev-parse", "HEAD")]
        if earlier and (tip := tree.commit_of(earlier.branch_ref)) and tip != earlier.base:
            tree.keep(tip, earlier.name)
        self.ledger.save(self.entry)
        write_note(self._journal, {"branch": self.entry.branch, "home": self._home})
        _switch(tree, "--no-track", "-C", self.entry.branch, self.entry.base)
        shutil.copy2(tree.git_dir / "index", self._saved_index)
        self._users = self._start = tree.snapshot()

    def note_set_up(self) -> None:
        self._start = self.tree.snapshot()

    def commit(self, tip: str, message: str) -> str:
        """One commit, since any that the agent made may have swept the user's files in."""
        tree, entry = self.tree, self.entry
        merged = merge_trees(tree.root, self._start, entry.base, tree.snapshot())
        if merged.tree is None:
            paths = ", ".join(merged.conflicts[:20])
            raise TaskFailed(f"its edits cannot be told apart from the user's own in {paths}")
        if not tree.changed(entry.base, merged.tree):
            return entry.base
        return tree.commit(merged.tree, entry.base, message, entry.agent)

    def close(self) -> None:
        tree, entry = self.tree, self.entry
        tip, files = tree.commit_of(entry.branch_ref), tree.snapshot()
        if tree.changed(self._users, files):
            # Kept whole, as the user may have saved a file too while the task ran.
            about = f"The shared checkout after {entry.branch}"
            whole = tree.commit(files, tip or entry.base, about, entry.agent)
            self.kept = tree.keep(whole, entry.name)
            with tree.private_index() as env:
                tree.stage_all(env)
                tree.git("read-tree", "-m", "-u", files, self._users, env=env)
        self._saved_index.replace(tree.git_dir / "index")
        tree.set_refs({entry.branch_ref: entry.base})
        tree.ask("update-index", "-q", "--refresh")
        _switch(tree, *self._home)
        tree.set_refs({entry.branch_ref: entry.commit or entry.base})
        self._journal.unlink()

    def _refuse_after_a_kill(self) -> None:
        """The edits that it left cannot be told from any that the user has made since."""
        note = read_note(self._journal)
        self._journal.unlink(missing_ok=True)
        if note and self.tree.branch() == note["branch"]:
            self.tree.ask("switch", "--quiet", *note["home"])
            left = f"a run on {note['branch']} was killed, and may have left edits in the checkout"
            raise BranchChanged(left, self.tree)

    @property
    def _journal(self) -> Path:
        return self.repository.git_dir / "a2a-shared.json"

    @property
    def _saved_index(self) -> Path:
        return self.repository.git_dir / "a2a-shared.index"


def _switch(tree: Tree, *target: str) -> None:
    tree.git("switch", "--quiet", "--no-guess", "--no-overwrite-ignore", *target)
