"""Keep the working tree in step with the bus: files, index and branch together, or not at all."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import field
from functools import cache

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.remote_status import note_checkout
from a2a_tui.bus.repair_git_files import TIP
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.working_tree.claim_rename import Renames
from a2a_tui.bus.working_tree.disk_view import Disk
from a2a_tui.bus.working_tree.truncated_files import restore_all_cut, restore_if_cut
from a2a_tui.bus.working_tree.writer import BoundedChanges, TooLarge, write_files
from a2a_tui.git.blob import FILE, SUBMODULE, Blob
from a2a_tui.git.index import IndexCopy, UnreadableIndex
from a2a_tui.git.repository import GitError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.protocol.safe_names import can_check_out, folders_above
from a2a_tui.system.files import rename_no_replace
from a2a_tui.text import one_line

_OUR_LOCK = b"a2a-tui\n"


@dataclass
class Imported:
    """Uncommitted files whose bytes are on the bus, by path, with the blob id seen there."""

    kept: dict[str, str | None] = field(default_factory=dict)
    """These may be overwritten if the bus changes their path."""
    spent: set[str] = field(default_factory=set)
    """Those of them that are to be set to what the bus has."""


class _Blocked(Exception):
    pass


class Checkout:
    """Keeps the working tree in step with the bus.

    Call every method but `head` with the clone's lock held.
    """

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._repository = clone.repository
        self._index = clone.repository.git_dir / "index"
        self._intent = clone.private / "follow.json"
        self._lock_twin = clone.private / "index-marker-twin"
        self.renames = Renames(clone)
        self.seconds_to_follow = 0.0
        self._is_blocked = False
        self._bounded = BoundedChanges()

    def head(self) -> Snapshot | None:
        """Return the checked-out commit, if the working tree is on the bus branch."""
        if self._why_not_a_view() or self._intent.exists():
            return None
        return self._clone.snapshot(self._repository.ref(self._clone.branch_ref))

    @property
    def can_follow(self) -> bool:
        """Whether the working tree can follow the bus, as far as is known without trying."""
        return not self._is_blocked and self.head() is not None

    @property
    def was_interrupted(self) -> bool:
        has_intent = self._intent.exists() or self._clone.ref_intent.exists()
        return has_intent or self._has_our_lock() or self.renames.is_damaged

    def restore_cut_files(self) -> None:
        """Restore every truncated file now. Otherwise one is restored only when it is met."""
        if (head := self.head()) and head.commit:
            restore_all_cut(self._clone, head)

    def recover(self) -> None:
        """Finish the step of a process that was killed in it."""
        with suppress(OSError):
            self.renames.rebuild_if_damaged()
        if self._has_our_lock():
            self._index.with_name("index.lock").unlink()
        with suppress(_Blocked, TooLarge, OSError, GitError):  # The next `follow` says why.
            self._finish_interrupted()

    def _finish_interrupted(self) -> None:
        """Finish a move of the working tree that a kill interrupted.

        Until this succeeds the intent stays, or our half-made step would pass for a drop.
        """
        intent = read_state(self._intent)
        if not intent and self._intent.exists():
            # A power cut emptied it. The step can only have been towards the tip.
            local, tip = map(self._repository.ref, (self._clone.branch_ref, TIP))
            if tip and (not local or self._repository.reaches(tip, local)):
                intent = {"from": local, "to": tip, "kept": {}, "spent": []}
        if intent and self._repository.ref(self._clone.branch_ref) == intent["from"]:
            imported = Imported(intent["kept"], set(intent["spent"]))
            self._follow(self._clone.snapshot(intent["to"]), imported, replayed=True)
        self._intent.unlink(missing_ok=True)

    def follow(self, tip: Snapshot, imported: Imported, *, replayed: bool) -> bool:
        """Move the working tree to the tip.

        `replayed` says that any unpushed commits on the branch are now part of the tip.
        """
        try:
            self._finish_interrupted()
            self._follow(tip, imported, replayed)
        except (_Blocked, TooLarge, OSError, GitError) as reason:
            note_checkout(
                self._clone,
                one_line(f"the working tree is behind the bus, which carries on: {reason}", 400),
            )
            self._is_blocked = True
            return False
        note_checkout(self._clone, None)
        self._is_blocked = False
        return True

    def _follow(self, tip: Snapshot, imported: Imported, replayed: bool) -> None:
        if reason := self._why_not_a_view():
            raise _Blocked(reason)
        local = self._repository.ref(self._clone.branch_ref)
        kept, spent = dict(imported.kept), set(imported.spent)
        for rename in self.renames.pending().values():
            kept |= {rename["source"]: rename["blob"], rename["target"]: rename["blob"]}
            spent |= {rename["source"], rename["target"]}
        if tip.commit is None or (local == tip.commit and not spent):
            return
        if local and not replayed and not self._repository.reaches(tip.commit, local):
            raise _Blocked("it has unpushed commits of your own; push them, or `git pull --rebase`")
        started = time.monotonic()
        try:
            self._move(local, tip, kept, spent)
        except UnreadableIndex:
            self._repository.repair()
            self._move(local, tip, kept, spent)
        self.seconds_to_follow = time.monotonic() - started

    def _move(
        self, local: str | None, tip: Snapshot, kept: dict[str, str | None], spent: set[str]
    ) -> None:
        with self._index_lock():
            if self._repository.ref(self._clone.branch_ref) != local:
                raise _Blocked("a commit was just made in it")
            index = IndexCopy(self._index, self._clone.private / "index")
            plan = self._plan(self._clone.snapshot(local), tip, index, Imported(kept, spent))
            for path, blob in sorted(plan.entries.items(), key=lambda entry: entry[1] is not None):
                index.set(path, blob)
            index.write()
            intent = {"from": local, "to": tip.commit, "kept": kept, "spent": sorted(spent)}
            write_state(self._intent, intent)
            write_files(self._clone.root, tip.layout, plan.files)
            index.swap_in()
            self._clone.set_ref(self._clone.branch_ref, tip.commit)
            self.renames.forget_all()
            self._intent.unlink()

    def _plan(self, head: Snapshot, tip: Snapshot, index: IndexCopy, imported: Imported) -> "_Plan":
        disk, plan = Disk(self._clone.root, head), _Plan()
        changes = self._bounded.changes(head, tip)
        moved = {rename["target"]: rename["blob"] for rename in self.renames.pending().values()}
        leaving = {path for path, (_, new) in changes.items() if new is None}
        is_file = cache(lambda parent: disk.blob(parent) is not None)
        for path in changes.keys() | imported.spent:
            old, new = changes.get(path) or (tip.blob(path), tip.blob(path))
            if not can_check_out(path):
                raise _Blocked(f"the bus holds a path that is unsafe to write: {path}")
            harmless = {None, old and old.id, new and new.id, imported.kept.get(path)}
            on_disk = disk.blob(path)
            if on_disk and on_disk.id not in harmless:
                renamed = self._repository.blob(ours, FILE) if (ours := moved.get(path)) else None
                for whole in (old, new, renamed):
                    if restore_if_cut(self._clone, tip.layout, path, on_disk, whole):
                        on_disk = whole
                        break
            if not {on_disk and on_disk.id, index.blob_id(path)} <= harmless:
                if path in changes:
                    raise _Blocked(f"{path} has changes of yours")
                continue
            if new and not on_disk:
                above = (f for f in folders_above(path) if f not in leaving and is_file(f))
                if obstacle := next(above, None) or self._full_folder(path, new, disk, leaving):
                    raise _Blocked(f"{obstacle} is in the way")
            plan.entries[path] = new
            if on_disk != new or (old and new and old.mode != new.mode):
                plan.files[path] = new
        return plan

    def _full_folder(self, path: str, new: Blob, disk: Disk, leaving: set[str]) -> str | None:
        if new.mode == SUBMODULE or not os.path.isdir(f"{self._clone.root}/{path}"):
            return None
        return path if {f"{path}/{name}" for name in disk.walk(path)} - leaving else None

    @contextmanager
    def _index_lock(self) -> Iterator[None]:
        """Take git's index lock, marked as ours so that one left by a kill can be recognised."""
        lock, marked = self._index.with_name("index.lock"), self._clone.private / "index-marker"
        self._lock_twin.unlink(missing_ok=True)
        marked.write_bytes(_OUR_LOCK)
        with suppress(OSError):  # Not every file system has hard links.
            os.link(marked, self._lock_twin)
        try:
            rename_no_replace(marked, lock)
        except FileExistsError:
            raise _Blocked("another git command holds .git/index.lock") from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)

    def _has_our_lock(self) -> bool:
        with suppress(FileNotFoundError), self._index.with_name("index.lock").open("rb") as lock:
            # A power cut may take its content, but not its second name.
            if content := lock.read(len(_OUR_LOCK) + 1).strip(b"\0"):
                return content == _OUR_LOCK
            return os.path.samestat(os.fstat(lock.fileno()), self._lock_twin.stat())
        return False

    def _why_not_a_view(self) -> str | None:
        if self._repository.ref_target("HEAD") != self._clone.branch_ref:
            return f"it is not on the bus branch, {self._clone.branch}"
        if self._repository.is_mid_operation:
            return "a merge, rebase or revert is under way in it"
        return None


@dataclass
class _Plan:
    entries: dict[str, Blob | None] = field(default_factory=dict)
    files: dict[str, Blob | None] = field(default_factory=dict)
