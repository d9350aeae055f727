"""The user's own checkout, borrowed for one task and given back as it was."""

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.base_commit import newer_base
from a2a_tui.coding.branch_ledger import BRANCHES
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed, joined
from a2a_tui.coding.ignored_files import build_folder, find_ignored, unlock_files
from a2a_tui.coding.prevent_data_loss import WouldLose, in_the_way, keep_history, small_files
from a2a_tui.coding.snapshot import Snapshot, own_work, take_snapshot, with_files, within
from a2a_tui.coding.submodules import submodules_with_work
from a2a_tui.coding.task_result import left_out_warnings
from a2a_tui.coding.trial_merge import merge_trees
from a2a_tui.coding.unfinished_merges import forget_under_way, is_rebasing, merge_heads, under_way
from a2a_tui.coding.workplace import BranchChanged, Place, Work
from a2a_tui.local.irreplaceable_files import Damaged, RecordKind, keep_aside
from a2a_tui.local.json_state import write_state
from a2a_tui.system.files import remove_tree
from a2a_tui.text import listed

_LOCK_SECONDS = 3
"""How long the user's editor may hold the index, before the lock is taken for the agent's."""


@dataclass(frozen=True)
class _Borrowing:
    branch: str
    home: list[str]
    """The arguments with which git switches back."""
    before: str | None = None


_JOURNAL = RecordKind(
    _Borrowing,
    "it is not known which branch the checkout was on before a run that was killed",
    "Switch back yourself. Your files from before that run are kept under refs/a2a/kept/",
)


def checkout_lock(repository: GitCheckout) -> Path:
    return repository.git_dir / "a2a-shared.lock"


def uses_git_crypt(repository: GitCheckout) -> bool:
    return (repository.common_dir / "git-crypt" / "keys").is_dir()


class SharedCheckout(Place):
    """Hold `checkout_lock` from `open` to `close`."""

    _stopped_rebase: str | None = None
    """How the agent ended, if that was in the middle of a rebase."""

    def open(self) -> None:
        tree = self.tree = self.repository
        entry = self.entry
        self._refuse_after_a_kill()
        if command := under_way(tree):
            raise TaskFailed(f"a {command} is under way in the shared checkout; finish it first")
        branch, self._home_commit = tree.branch(), tree.git("rev-parse", "HEAD")
        self._home = [branch] if branch else ["--detach", self._home_commit]
        self.ledger.save(entry)
        write_state(self._journal, {"branch": entry.branch, "home": self._home}, durable=True)
        _switch(tree, "--no-track", "-C", entry.branch, entry.base)
        try:
            self._record_the_users_files()
            self._start = self._resume() if entry.resumed else self._users.tree
        except BaseException:
            _switch(tree, *self._home)
            raise

    def note_set_up(self) -> None:
        self._start = self._files(take_snapshot(self.tree, self.entry.base))
        self._set_up = find_ignored(self.tree, self._users).files

    def recover(self) -> None:
        if not (self.tree.root / ".git").exists():
            raise TaskFailed("the shared checkout's .git vanished during the run")
        locks = [self.tree.git_dir / name for name in ("index.lock", "HEAD.lock")]
        deadline = time.monotonic() + _LOCK_SECONDS
        while any(map(Path.exists, locks)) and time.monotonic() < deadline:
            time.sleep(0.05)
        for lock in (*locks, *self.tree.ref_locks(self.entry.branch_ref)):
            lock.unlink(missing_ok=True)
        unlock_files(self.tree.root, since=self.entry.started)
        if is_rebasing(self.tree, self.entry.branch_ref):  # It must not become the user's to end.
            self._stopped_rebase = self._ending(None)
            forget_under_way(self.tree)
            self.tree.git("symbolic-ref", "HEAD", self.entry.branch_ref)

    def collect(self, tip: str) -> Work:
        """Return the work for one commit, as the agent's own may hold the user's files."""
        if self._stopped_rebase:
            raise TaskFailed(f"the agent {self._stopped_rebase}. Nothing was committed")
        work, links = self._separate(tip)
        tree, snapshot = self.tree, work.snapshot
        found = find_ignored(tree, snapshot)
        known = {*self._ignored.files, *self._users.files}
        new = [p for p, now in found.files.items() if not _is_same(self._set_up.get(p), now)]
        busy = _work_in_submodules(tree, snapshot)
        self.warnings += left_out_warnings(
            tree.root,
            ignored=sorted(set(new) - known),
            links=links,
            submodules=sorted(path for path, *_ in busy - self._busy_submodules),
            unreadable=snapshot.unreadable if snapshot.unreadable != self._users.unreadable else "",
        )
        return work

    def close(self) -> None:
        tree, entry = self.tree, self.entry
        tip = tree.commit_of(entry.branch_ref) or entry.base
        if not entry.commit:
            self._keep_for_an_iteration(tip)
        forget_under_way(tree)
        self._restore_files(tip)
        self._restore_ignored_files()
        self._saved_index.replace(tree.git_dir / "index")
        tree.set_refs({entry.branch_ref: entry.base})
        tree.ask("update-index", "-q", "--refresh")
        _switch(tree, *self._home)
        tree.set_refs({entry.branch_ref: entry.commit or entry.base})
        tree.git("update-ref", "-d", self._before_ref)
        self._journal.unlink()

    def _record_the_users_files(self) -> None:
        """Keep them under a ref for as long as the task runs, in case it is killed."""
        tree, entry = self.tree, self.entry
        shutil.copy2(tree.git_dir / "index", self._saved_index)
        self._users = take_snapshot(tree, entry.base)
        self._ignored = find_ignored(tree, self._users)
        self._set_up = self._ignored.files
        self._busy_submodules = _work_in_submodules(tree, self._users)
        sizes = {path: status.st_size for path, status in self._ignored.files.items()}
        self._saved = {
            path
            for path in small_files(sizes)
            if os.access(tree.root / path, os.R_OK, follow_symlinks=False)
        }
        self._saved_files = with_files(tree, None, self._saved)
        with tree.private_index() as env:
            staged = tree.commit(tree.write_tree(env), [entry.base], "Staged", entry.agent)
        about = f"The shared checkout before {entry.branch}"
        ignored = tree.commit(self._saved_files, [], "Ignored files", entry.agent)
        before = tree.commit(self._users.tree, [entry.base, staged, ignored], about, entry.agent)
        self._before_ref = f"refs/a2a/kept/{entry.name}-before-{before[:12]}"
        note = {"branch": entry.branch, "home": self._home, "before": self._before_ref}
        tree.set_refs({self._before_ref: before})
        write_state(self._journal, note, durable=True)

    def _resume(self) -> str:
        """Lay the edits of the task's parent over the user's, and return the tree of both."""
        tree, users = self.tree, self._users.tree
        both = merge_trees(tree, self.entry.base, users, self.entry.start)
        if paths := both.conflicts or in_the_way(tree, users, both.tree):
            whose = "its earlier" if self.entry.carried_over else "its parent's"
            raise TaskFailed(f"{whose} edits would replace the user's own in {listed(paths)}")
        self._check_out(users, both.tree)
        self.resume_merge(self.resumed_heads()[1:])
        return both.tree

    def _separate(self, tip: str) -> tuple[Work, list[str]]:
        tree, entry = self.tree, self.entry
        snapshot = take_snapshot(tree, entry.base)
        # Half a rebase lacks some of its commits. Its branch has them all.
        left = tip if self._stopped_rebase else self._files(snapshot)
        files, links = own_work(tree, tree.root, entry, self._start, left)
        merged = merge_trees(tree, self._start, entry.start, files)
        if merged.conflicts:
            paths = listed(merged.conflicts)
            raise TaskFailed(f"its edits cannot be told apart from the user's own in {paths}")
        heads = merge_heads(tree)
        newer = newer_base(tree, entry, [tip])
        return Work(merged.tree, [entry.base, *filter(None, [newer]), *heads], snapshot), links

    def _files(self, snapshot: Snapshot) -> str:
        """Return its tree without the user's ignored files, which a new .gitignore may expose."""
        theirs = snapshot.files & {*self._ignored.files, *self._ignored.caches}
        theirs.update(within(self._ignored.caches, snapshot.files))
        return (
            self.tree.grafted(snapshot.tree, self._users.tree, theirs) if theirs else snapshot.tree
        )

    def _keep_for_an_iteration(self, tip: str) -> None:
        tree, entry = self.tree, self.entry
        with suppress(TaskFailed):
            if tree.changed(entry.base, (work := self._separate(tip)[0]).tree):
                about = f"Unfinished work on {entry.branch}"
                entry.unfinished = tree.commit(work.tree, work.parents, about, entry.agent)
                tree.keep(entry.unfinished, entry.name)

    def _restore_files(self, tip: str) -> None:
        tree, entry, users = self.tree, self.entry, self._users
        snapshot = take_snapshot(tree, entry.base)
        for path in set(snapshot.nested) - set(self._ignored.repositories):
            with suppress(WouldLose):  # Then it stays.
                keep_history(tree, tree, path, entry.name)
                remove_tree(tree.root / path / ".git")
        files = self._files(snapshot)
        # Ignored files that the agent left in the place of the user's, or that it came to ignore.
        blocking = in_the_way(tree, files, users.tree)
        blocking += set(in_the_way(tree, entry.base, self._home_commit)) - users.files
        if blocking:
            files = with_files(tree, files, blocking)
        if tree.changed(users.tree, files):
            # Kept whole, as the user may have saved a file too while the task ran.
            about = f"The shared checkout after {entry.branch}"
            self.kept = tree.keep(tree.commit(files, [tip], about, entry.agent), entry.name)
            self._check_out(files, users.tree)

    def _restore_ignored_files(self) -> None:
        """Put back those that are gone. One that changed may be in use, so it stays as it is."""
        tree, entry, gone, changed = self.tree, self.entry, [], []
        for path, before in self._ignored.files.items():
            try:
                changed += [] if _is_same(before, (tree.root / path).lstat()) else [path]
            except FileNotFoundError:
                gone.append(path)
            except OSError:
                changed.append(path)
        if back := self._saved.intersection(gone):
            with tree.private_index(empty=True) as env:
                tree.git("read-tree", self._saved_files, env=env)
                tree.git("checkout-index", "-z", "--stdin", stdin=joined(back), env=env)
            for path in back:
                if not (tree.root / path).is_symlink():
                    (tree.root / path).chmod(self._ignored.files[path].st_mode)
        if kept := sorted(self._saved.intersection(changed)):
            files = tree.grafted(entry.base, self._saved_files, kept)
            about = f"Ignored files before {entry.branch}"
            ref = tree.keep(tree.commit(files, [entry.base], about, entry.agent), entry.name)
            self.warnings.append(
                f"Files of the checkout that git ignores changed during the run: {listed(kept)}. "
                f"What they held before is kept in {ref}."
            )
        if lost := sorted(p for p in {*gone, *changed} - self._saved if not build_folder(p)):
            self.warnings.append(
                "Files of the checkout that git ignores, and that were too large to keep, changed "
                f"or were deleted during the run: {listed(lost)}."
            )

    def _check_out(self, old: str, new: str) -> None:
        """Change the files on the disk from one tree to another. The index stays as it is."""
        with self.tree.private_index(empty=True) as env:
            everywhere = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")
            changes = self.tree.changes(old, new)
            before = [(c.old_mode, c.old_id, c.path) for c in changes]
            self.tree.set_entries(before, env)
            with self.tree.private_index(empty=True) as other:
                self.tree.set_entries([(c.mode, c.id, c.path) for c in changes], other)
                wanted = self.tree.write_tree(other)
            reading = ("read-tree", "--reset", "-u", "--no-recurse-submodules", wanted)
            self.tree.git(*everywhere, *reading, env=env)

    def _refuse_after_a_kill(self) -> None:
        """Raise BranchChanged, as a killed run's edits cannot be told from the user's since."""
        try:
            note = _JOURNAL.read(self._journal)
        except Damaged as error:
            left = f"{error.damage}. It is kept as {keep_aside(self._journal)}. {_JOURNAL.mend}"
            if (self.tree.branch() or "").startswith(BRANCHES):
                raise BranchChanged(left, self.tree) from None
            self.warnings.append(f"{left}.")
            return
        self._journal.unlink(missing_ok=True)
        if note and self.tree.branch() == note.branch:
            with suppress(GitFailed):
                _switch(self.tree, *note.home)
            left = f"a run on {note.branch} was killed, and may have left edits in the checkout"
            if before := note.before:
                left += f". Your files from before that run are kept in {before}"
            raise BranchChanged(left, self.tree)

    @property
    def _journal(self) -> Path:
        return self.repository.git_dir / "a2a-shared.json"

    @property
    def _saved_index(self) -> Path:
        return self.repository.git_dir / "a2a-shared.index"


def _switch(tree: GitCheckout, *target: str) -> None:
    options = ("--no-guess", "--no-overwrite-ignore", "--no-recurse-submodules")
    try:
        tree.git("switch", "--quiet", *options, *target)
    except GitFailed:
        # Git also fails when it has switched, if the post-checkout hook does.
        is_there = tree.commit_of("HEAD") == tree.commit_of(target[-1])
        if not (is_there and (tree.branch() or "--detach") in target):
            raise


def _work_in_submodules(tree: GitCheckout, snapshot: Snapshot) -> set[tuple[str, str | None, str]]:
    """Return the path, commit and files of each that has work, to tell the agent's from before."""
    busy = {
        p: GitCheckout(tree.root / p) for p in submodules_with_work(tree, None, snapshot.submodules)
    }
    return {(p, own.commit_of("HEAD"), take_snapshot(own, "HEAD").tree) for p, own in busy.items()}


def _is_same(before: os.stat_result | None, now: os.stat_result) -> bool:
    return before is not None and (before.st_ctime_ns, before.st_size) == (
        now.st_ctime_ns,
        now.st_size,
    )
