"""Make git's damaged files in a clone again, from the remote or from other files.

It runs when a read has failed. It needs no transaction lock, since it writes only files that
nobody can read. Nothing is removed before its bytes are kept aside.

Objects come from the remote, or else from the checkout and the index. A pack's index comes from the
pack, refs from the reflogs, and git's index from the last commit. Tags are not restored; `git fetch
--tags` brings them back.
"""

import os
import re
import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from a2a_tui.errors import BusError
from a2a_tui.git import damaged_objects
from a2a_tui.git.blob import blob_id
from a2a_tui.git.command import Finished, git_environment, run_git
from a2a_tui.git.damaged_objects import Unrepaired
from a2a_tui.git.repository import Repository
from a2a_tui.git.transport import Remote, new_pack_name
from a2a_tui.system.files import write_whole
from a2a_tui.system.locks import locked
from a2a_tui.system.processes import run_apart

TIP = "refs/a2a/tip"
"""The newest commit that the remote is known to have. With no remote, this ref is the bus."""
_SEEN_BY_US = ("a2a-tui", "update by push")
_PAUSE_SECONDS = 5.0
_QUICK_BYTES = 2**20
_MOST_CANDIDATES = 200


class Repair:
    def __init__(self, repository: Repository, branch: str, remote: Remote | None) -> None:
        self._repository, self._remote = repository, remote
        self._root, self._branch_ref = repository.root, f"refs/heads/{branch}"
        self._git_dir, self._common = repository.git_dir, repository.common_dir
        self._lock = threading.RLock()
        self._is_running = False
        self._failure: tuple[float, str] | None = None
        self._count = 0
        self._fetched: str | None = None

    def looks_due(self) -> bool:
        """Whether a few small files show the damage that makes no read of ours fail."""
        with suppress(FileNotFoundError):
            index = self._git_dir / "index"
            if index.stat().st_size < _QUICK_BYTES and not damaged_objects.has_right_checksum(
                index
            ):
                return True
        with suppress(FileNotFoundError), (self._common / "packed-refs").open("rb") as packed:
            packed.seek(max(0, os.fstat(packed.fileno()).st_size - 1))
            if packed.read() != b"\n":
                return True
        return bool(self._damaged_refs()) or self._is_unfinished.exists()

    def run(self) -> bool:
        """Repair all that is damaged and return whether anything was, or raise `Unrepaired`."""
        with self._lock:
            if self._is_running:
                return False
            if self._failure and time.monotonic() < self._failure[0]:
                raise Unrepaired(self._failure[1])
            self._is_running, count = True, self._count
            try:
                with locked(self._git_dir / "a2a" / "repair.lock", 600):
                    self._run()
            except Unrepaired as error:
                self._failure = time.monotonic() + _PAUSE_SECONDS, str(error)
                raise
            finally:
                self._is_running = False
                self._repository.reopen()
            return self._count > count

    @property
    def _is_unfinished(self) -> Path:
        """A marker that stands during a repair, so that a kill only delays it."""
        return self._git_dir / "a2a" / "repairing"

    def _run(self) -> None:
        lost = self._clear_refs()
        self._clear_objects()
        if self._is_bad(index := self._git_dir / "index", damaged_objects.has_right_checksum):
            self._set_aside(index)
        was_damaged = self._is_unfinished.exists()
        if was_damaged:
            lost |= {
                name for name in (self._branch_ref, TIP, *self._tracking) if not self._id(name)
            }
        offline = self._fetched = None
        if lost or self._broken_refs():
            offline = self._fetch_again()
        for name in sorted(lost, key=lambda name: (name == self._branch_ref, name == TIP)):
            self._restore_ref(name)
        if was_damaged:
            self._restore_from_checkout()
        broken = self._broken_refs()
        if was_damaged and not index.exists() and self._make_index(index):
            self._tell(
                "Git's index was damaged, and is made again from the last commit. Your files "
                "are as they were; `git add` again what you had staged."
            )
        if not (broken and not index.exists()):
            self._is_unfinished.unlink(missing_ok=True)
        if broken:
            raise Unrepaired(self._way_back(broken, offline))

    def _make_index(self, index: Path) -> bool:
        """Rebuild the index beside its place, since its lock may have been left behind too."""
        new = self._git_dir / "a2a" / "new-index"
        for left in (new, new.with_suffix(".lock")):
            left.unlink(missing_ok=True)
        if self._git("read-tree", "HEAD", env={"GIT_INDEX_FILE": str(new)}).ok:
            new.replace(index)
        return index.exists()

    def _clear_refs(self) -> set[str]:
        """Take the damage out of refs and reflogs, and return the names of the refs lost."""
        lost, packed = set(), self._common / "packed-refs"
        logs = [path for path in (self._common / "logs").rglob("*") if path.is_file()]
        for path in (packed, *logs):
            if self._is_bad(path, lambda p: damaged_objects.whole_lines(p) == p.read_bytes()) or (
                path == packed and self._is_bad(path, lambda p: p.stat().st_size > 0)
            ):
                left = damaged_objects.whole_lines(path)
                self._set_aside(path)
                if left:
                    write_whole(path, left, durable=True)
                if path == packed:
                    lost |= {log.relative_to(self._common / "logs").as_posix() for log in logs}
                    self._tell(
                        "The file packed-refs was damaged. Branches are restored from their "
                        "reflogs; `git fetch --tags` brings back tags."
                    )
        for name, path in self._damaged_refs().items():
            self._set_aside(path)
            if name == "HEAD":
                write_whole(path, f"ref: {self._checked_out()}\n".encode(), durable=True)
                self._tell("Git's HEAD was damaged, and is restored.")
            elif name.endswith("/HEAD") and self._tracking:
                write_whole(path, f"ref: {self._tracking[0]}\n".encode(), durable=True)
            else:
                lost.add(name)
        return {name for name in lost if not name.endswith("HEAD")}

    def _damaged_refs(self) -> dict[str, Path]:
        paths = {"HEAD": self._git_dir / "HEAD"}
        for folder, _, names in os.walk(self._common / "refs"):
            found = (Path(folder, name) for name in names if not name.endswith((".lock", ".tmp")))
            paths |= {path.relative_to(self._common).as_posix(): path for path in found}
        return {
            n: path for n, path in paths.items() if self._is_bad(path, damaged_objects.is_whole_ref)
        }

    def _checked_out(self) -> str:
        moves = (re.match(r"checkout: moving from \S+ to (\S+)", w) for _, w in self._log("HEAD"))
        name = next((f"refs/heads/{move[1]}" for move in moves if move), None)
        return name if name and self._log(name) else self._branch_ref

    def _clear_objects(self) -> None:
        objects = self._common / "objects"
        loose = objects.glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 38)
        bad = [path for path in loose if self._is_bad(path, damaged_objects.is_whole_object)]
        patterns = ("pack/*.pack", "pack/*.idx", "pack/*.rev", "pack/*.bitmap", "info/commit-graph")
        summed = (path for p in (*patterns, "pack/multi-pack-index") for path in objects.glob(p))
        bad += [path for path in summed if self._is_bad(path, damaged_objects.has_right_checksum)]
        for path in bad:
            salvage = path.read_bytes() if path.suffix == ".pack" else b""
            self._set_aside(path)
            if path.suffix == ".pack":
                for companion in path.parent.glob(f"{path.stem}.*"):
                    self._set_aside(companion)
                (objects / "pack" / "multi-pack-index").unlink(missing_ok=True)
                self._feed(salvage, "unpack-objects", "-q", "-r")
        if self._is_unfinished.exists():
            for pack in objects.glob("pack/*.pack"):
                if not pack.with_suffix(".idx").exists():
                    self._git("index-pack", str(pack.replace(pack.with_stem(new_pack_name()))))
        if bad:
            self._tell(f"{len(bad)} of git's object files were damaged, and are set aside.")

    def _fetch_again(self) -> str | None:
        """Return why the remote could not be read, if it could not."""
        try:
            if self._remote:
                self._fetched = self._remote.fetch_again()
                self._count += 1
        except BusError as error:
            return str(error)
        return None

    def _restore_from_checkout(self) -> None:
        """Write the lost blobs whose files are still there, and the trees that the index spells."""
        self._repository.reopen()
        for entry in self._git("ls-files", "--stage", "-z").out.split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            mode, wanted, _ = details.split()
            if mode.startswith("100") and not self._repository.has(wanted):
                with suppress(OSError):
                    if blob_id(data := (self._root / name).read_bytes()) == wanted:
                        self._repository.write("blob", data)
                        continue
                self._tell(f"The staged version of {name!r} is missing from git's objects.")
        if (self._git_dir / "index").exists():
            self._git("write-tree")

    def _restore_ref(self, name: str) -> None:
        if (self._common / name).exists():
            return
        logged = next((commit for commit, _ in self._log(name) if commit.strip("0")), None)
        if name == TIP:
            commit = self._last_tip()
        elif name == self._branch_ref:
            commit = self._last_checked_out(logged or self._id(name))
        elif name.startswith(("refs/a2a/before-rewrite/", "refs/a2a/set-aside/")):
            commit = self._id(name.rpartition("/")[2])
        else:
            commit = logged or (self._id(TIP) if name in self._tracking else None)
        if commit:
            # The checkout may have followed the bus further than any reflog still says.
            is_behind = (
                name == TIP
                and self._fetched
                and self._git("merge-base", "--is-ancestor", commit, self._fetched).ok
            )
            if (newest := self._fetched if is_behind else commit) != self._id(name):
                write_whole(self._common / name, f"{newest}\n".encode(), durable=True)
        if name == TIP and self._remote:
            since = f"one that dropped only commits after {commit[:8]}" if commit else "one"
            self._tell(
                f"{TIP}, this clone's record of the remote's history, was damaged. If there was a "
                f"force-push meanwhile, {since} cannot be noticed here; another clone can tell."
            )
        elif commit:
            self._tell(f"{name} was damaged, and is restored to {commit[:8]}.")
        elif not name.startswith("refs/a2a/fetch-"):
            self._tell(f"{name} was damaged, and is removed. `git fsck` lists unnamed commits.")

    def _last_tip(self) -> str | None:
        if self._remote:
            # The user's own fetch may have moved the tracking ref on to a rewritten history.
            log = self._log(self._remote.tracking_ref)
            ours = next((commit for commit, words in log if words in _SEEN_BY_US), None)
            return ours or self._id(self._remote.tracking_ref)
        # The branch may lag, and then the tip is the newest of our commits that nothing names.
        base = self._id(self._branch_ref) or next((c for c, _ in self._log(self._branch_ref)), None)
        said = self._git("fsck", "--connectivity-only", "--dangling").out
        later = [
            commit
            for commit in re.findall(r"dangling commit (\w+)", said)
            if "\ngpgsig " in self._git("cat-file", "commit", commit).out
            and (not base or self._git("merge-base", "--is-ancestor", base, commit).ok)
            and self._is_whole(commit)
        ]
        return self._git("rev-list", "-1", *later).out.strip() if later else base

    def _last_checked_out(self, logged: str | None) -> str | None:
        """Return the commit that was last checked out.

        A power cut takes the end of the reflog too, so the files say how far the branch got.
        """
        tips = [tip for name in (*self._tracking, TIP) if (tip := self._id(name))]
        unpushed = self._git("rev-list", "-1", logged, "--not", *tips) if logged else None
        if not tips or (unpushed and (unpushed.out or not unpushed.ok)):
            return logged
        span = [*tips, *([f"^{logged}"] if logged else [])]
        later = self._git("rev-list", f"-{_MOST_CANDIDATES}", *span).out.split()
        there = set(self._git("ls-files", "-z", "--cached", "--others").out.split("\0"))
        there = {name for name in there if os.path.lexists(self._root / name)}

        if (self._git_dir / "a2a" / "follow.json").exists() and later:
            # It was on its way to the tip, so we look for the commit that it came from.
            arriving = self._paths(later.pop(0))
            earlier = [*later, *filter(None, [logged])]
            return min(earlier, key=lambda c: len(there - arriving - self._paths(c)), default=None)
        candidates = [*filter(None, [logged]), *later]
        return min(candidates, key=lambda c: len(there ^ self._paths(c)), default=None)

    def _paths(self, commit: str) -> set[str]:
        return set(self._git("ls-tree", "-rz", "--name-only", commit).out.split("\0"))

    def _broken_refs(self) -> list[str]:
        """Return the bus's refs that reach an object which is not there."""
        ids = {name: self._id(name) for name in (TIP, *self._tracking, self._branch_ref)}
        whole = {commit: self._is_whole(commit) for commit in set(ids.values()) if commit}
        return [name for name, commit in ids.items() if commit and not whole[commit]]

    def _way_back(self, broken: list[str], offline: str | None) -> str:
        what = f"git objects of {', '.join(broken)} in {self._root} are damaged or missing"
        kept = f"Damaged files are kept in {damaged_objects.damaged_directory(self._git_dir)}."
        if offline:
            return (
                f"{what}. Any command repairs that once the remote answers. {kept} "
                f"The remote cannot be reached now: {offline}"
            )
        if not self._remote:
            why = "this bus has no remote to fetch them from"
        elif broken == [self._branch_ref]:
            why = "they belong to a commit that was never pushed"
        else:
            why = "the remote no longer has them, so its history was force-pushed"
        known = [self._id(TIP), *(c for c, _ in self._log(self._branch_ref)[:_MOST_CANDIDATES])]
        git = f"git -C {shlex.quote(str(self._root))}"
        if whole := next((commit for commit in known if commit and self._is_whole(commit)), None):
            steps = [*(f"{git} update-ref {name} {whole}" for name in broken), f"{git} reset -q"]
            last = f"go back to the last whole commit, which keeps your files: {' && '.join(steps)}"
        else:
            anew = "join URL DIR" if self._remote else "init DIR"
            last = f"copy the checked-out files that you need into a new clone: a2a-tui {anew}"
        return f"{what}, and {why}. {kept} Restore .git/objects from a backup, or {last}"

    @property
    def _tracking(self) -> list[str]:
        return [self._remote.tracking_ref] if self._remote else []

    def _log(self, name: str) -> list[tuple[str, str]]:
        """Return each commit in a reflog with its message, newest first."""
        with suppress(OSError):
            lines = damaged_objects.whole_lines(self._common / "logs" / name).decode(
                errors="replace"
            )
            return [(line[41:81], line.partition("\t")[2]) for line in lines.split("\n")[-2::-1]]
        return []

    def _id(self, name: str) -> str | None:
        return self._git("rev-parse", "--quiet", "--verify", name).out.strip() or None

    def _is_whole(self, commit: str) -> bool:
        return self._git("rev-list", "--objects", "--quiet", commit).ok

    def _git(self, *arguments: str, env: dict[str, str] | None = None) -> Finished:
        # Named outright, or git would take a repository further up for one with a damaged HEAD.
        settings = ("-c", "core.commitGraph=false", "-c", "core.fsyncObjectFiles=true")
        return run_git(self._root, f"--git-dir={self._git_dir}", *settings, *arguments, env=env)

    def _feed(self, data: bytes, *arguments: str) -> None:
        command = ["git", f"--git-dir={self._git_dir}", "-c", "core.fsyncObjectFiles=true"]
        run_apart([*command, *arguments], self._root, git_environment(), data, None)

    @staticmethod
    def _is_bad(path: Path, is_whole: Callable[[Path], bool]) -> bool:
        try:
            return not is_whole(path)
        except FileNotFoundError:  # Packed or deleted meanwhile.
            return False

    def _set_aside(self, path: Path) -> None:
        self._is_unfinished.touch()
        with suppress(FileNotFoundError):
            damaged_objects.keep_aside(self._git_dir, path)
            path.unlink()
        self._count += 1

    def _tell(self, words: str) -> None:
        damaged_objects.note_repair(self._git_dir, words)
