"""Run the user's own git in one working tree of a code repository.

Its hooks, filters and merge drivers inherit the environment, so nothing of ours is put there.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from a2a_tui.errors import BusError
from a2a_tui.git.command import user_environment, without_credentials
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.system.processes import run_apart
from a2a_tui.system.untrusted_files import read_inside
from a2a_tui.text import inert

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"
"""Git's modes."""
_DIFF = ("diff-tree", "-r", "--ignore-submodules=none")


class GitFailed(BusError):
    """The message holds git's words."""


class Change(NamedTuple):
    path: str
    old_mode: str
    mode: str
    old_id: str
    id: str


@dataclass(frozen=True)
class GitCheckout:
    root: Path

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        accept: Sequence[int] = (0,),
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, and raise GitFailed unless its exit status is one to `accept`."""
        # Git would go on to any repository further up.
        if not os.path.lexists(self.root / ".git"):
            raise GitFailed(f"{self.root} is not a git checkout")
        environment = user_environment() | dict(env or {})
        try:
            done = run_apart(["git", *arguments], self.root, environment, stdin, timeout)
        except (FileNotFoundError, NotADirectoryError, TimeoutError) as error:
            raise GitFailed(f"cannot run git in {self.root}: {error}") from None
        if done.returncode not in accept:
            raise GitFailed(words_of(done) or f"git {arguments[0]} failed")
        return done

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env).stdout).strip()

    def ask(self, *arguments: str) -> str | None:
        """Return git's output, or None if it fails."""
        try:
            return self.git(*arguments)
        except GitFailed:
            return None

    def paths(self, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
        listed = self.run(*arguments, env=env).stdout
        return [path for path in os.fsdecode(listed).split("\0") if path]

    @cached_property
    def _directories(self) -> list[Path]:
        wanted = ("--absolute-git-dir", "--git-common-dir", "--git-path", "hooks")
        found = self.git("rev-parse", *wanted).split("\n")
        return [(self.root / line).resolve() for line in found]

    @cached_property
    def git_dir(self) -> Path:
        return linked_directory(self.root) or self._directories[0]

    @property
    def common_dir(self) -> Path:
        return self._directories[1]

    @property
    def hooks_dir(self) -> Path:
        return self._directories[2]

    def has_hook(self, name: str) -> bool:
        hooks = self.hooks_dir
        if hooks.name == "_":  # Husky has a script for every hook, whether or not it is used.
            return (hooks.parent / name).is_file()
        return os.access(hooks / name, os.X_OK)

    @property
    def uses_reftable(self) -> bool:
        return (self.common_dir / "reftable").is_dir()

    def ref_locks(self, *refs: str) -> list[Path]:
        """Return the files that lock these refs. A reftable has none for a single ref."""
        return [] if self.uses_reftable else [self.common_dir / f"{ref}.lock" for ref in refs]

    def check_out(self, commit: str) -> None:
        """Fill a new worktree with a commit's files."""
        self.git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)

    def take_back(self) -> None:
        """Make its files safe for git again, now that no command of an agent runs there."""

    def inner(self, path: str) -> "GitCheckout | None":
        """Return the submodule or other repository in one of its folders."""
        return GitCheckout(self.root / path) if (self.root / path / ".git").exists() else None

    def branch(self) -> str | None:
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")

    def reaches(self, head: str, ancestor: str) -> bool:
        is_same = head == ancestor
        return is_same or self.ask("merge-base", "--is-ancestor", ancestor, head) is not None

    def set_refs(self, refs: Mapping[str, str]) -> None:
        lines = "".join(f"update {name} {commit}\n" for name, commit in refs.items())
        self.git("update-ref", "-m", "a2a-tui", "--stdin", stdin=os.fsencode(lines))

    def changes(self, old: str, new: str) -> Sequence[Change]:
        """Return what differs between two trees or commits, given by their ids."""
        return () if old == new else _changes(self, old, new)

    def changed(self, old: str, new: str, *options: str) -> list[str]:
        if options:
            return self.paths(*_DIFF, "-z", "--name-only", *options, old, new)
        return [change.path for change in self.changes(old, new)]

    def patch(self, old: str, new: str, *, binary: bool = True) -> bytes:
        """Return the diff, by plumbing, so that no setting changes its form or decrypts a file."""
        return self.run(*_DIFF, "-p", "-M", *["--binary"] * binary, old, new).stdout

    def grafted(self, onto: str, source: str, paths: Iterable[str]) -> str:
        """Return the tree `onto`, with these paths as they are in `source`."""
        wanted = set(paths)
        changes = [change for change in self.changes(onto, source) if change.path in wanted]
        with self.private_index() as env:
            self.git("read-tree", "--reset", "-i", onto, env=env)
            self.set_entries(((change.mode, change.id, change.path) for change in changes), env)
            return self.write_tree(env)

    def set_entries(self, entries: Iterable[tuple[str, str, str]], env: Mapping[str, str]) -> None:
        """Put each mode, id and path into an index. The mode ABSENT removes the path."""
        rows = joined(f"{mode} {id}\t{path}" for mode, id, path in entries)
        self.git("update-index", "-z", "--index-info", stdin=rows, env=env)

    def write_tree(self, env: Mapping[str, str]) -> str:
        # Without the flag, a partial clone would fetch every file that it lacks.
        return self.git("write-tree", "--missing-ok", env=env)

    def commit(self, tree: str, parents: Sequence[str], message: str, author: str) -> str:
        """Write a commit for our own use: unsigned, and with no hook run."""
        env = identity(author, "AUTHOR") | identity(author, "COMMITTER")
        options = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", *options, tree, stdin=os.fsencode(message), env=env)

    def keep(self, commit: str, label: str) -> str:
        """Make a commit reachable for good, and return its ref."""
        ref = f"refs/a2a/kept/{label}-{commit[:12]}"
        self.set_refs({ref: commit})
        return ref

    @contextmanager
    def private_index(self, *, empty: bool = False) -> Iterator[dict[str, str]]:
        """Yield the environment in which git uses a copy of the index, or an empty one."""
        with tempfile.TemporaryDirectory(prefix="a2a-tui-index-") as directory:
            if not empty and (self.git_dir / "index").exists():
                shutil.copy2(self.git_dir / "index", directory)
            yield {"GIT_INDEX_FILE": f"{directory}/index"}


def linked_directory(root: Path) -> Path | None:
    """Return the git directory that the file .git names."""
    with suppress(OSError, ValueError, RuntimeError):  # The last is for a loop of links.
        link = read_inside(root, ".git", 2**16, may_be_linked=True)
        start, _, path = os.fsdecode(link).partition(": ")
        return (root / path.rstrip("\n")).resolve() if start == "gitdir" else None
    return None


def identity(name: str, role: str) -> dict[str, str]:
    return {f"GIT_{role}_NAME": name or "a2a-tui", f"GIT_{role}_EMAIL": "a2a-tui@invalid"}


def joined(paths: Iterable[str]) -> bytes:
    """Return the input for a command that takes `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))


def words_of(done: subprocess.CompletedProcess[bytes]) -> str:
    said = (done.stderr or done.stdout).decode(errors="replace").strip()
    return inert(without_credentials(said))[-2000:]


@lru_cache(maxsize=64)
def _changes(tree: GitCheckout, old: str, new: str) -> Sequence[Change]:
    fields = iter(tree.paths(*_DIFF, "-z", "--raw", old, new))
    rows = zip(fields, fields, strict=True)
    return tuple(Change(path, *row[1:].split()[:4]) for row, path in rows)
