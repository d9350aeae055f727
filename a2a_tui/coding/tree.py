"""One working tree of a code repository.

All goes through the git program, so that the repository's filters (LFS, git-crypt) apply.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from a2a_tui.errors import BusError
from a2a_tui.git.command import git_environment, without_credentials
from a2a_tui.system.processes import run_apart
from a2a_tui.text import inert


class GitFailed(BusError):
    """The message holds git's words."""


@dataclass(frozen=True)
class Tree:
    root: Path

    def raw(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        # With the ceiling, a worktree that lost its .git is never taken for part of another.
        ours = {"GIT_LITERAL_PATHSPECS": "1", "GIT_CEILING_DIRECTORIES": str(self.root.parent)}
        environment = git_environment() | ours | dict(env or {})
        try:
            done = run_apart(["git", *arguments], self.root, environment, stdin, timeout)
        except (FileNotFoundError, NotADirectoryError, TimeoutError) as error:
            raise GitFailed(f"cannot run git in {self.root}: {error}") from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise GitFailed(inert(without_credentials(said))[-2000:] or "git failed")
        return done.stdout

    def git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*arguments, stdin=stdin, env=env)).strip()

    def ask(self, *arguments: str) -> str | None:
        """For a command whose failure is an answer."""
        try:
            return self.git(*arguments)
        except GitFailed:
            return None

    def paths(self, *arguments: str) -> list[str]:
        return [os.fsdecode(path) for path in self.raw(*arguments).split(b"\0") if path]

    @cached_property
    def _directories(self) -> list[Path]:
        found = self.git("rev-parse", "--absolute-git-dir", "--git-common-dir").splitlines()
        return [(self.root / line).resolve() for line in found]

    @property
    def git_dir(self) -> Path:
        return self._directories[0]

    @property
    def common_dir(self) -> Path:
        return self._directories[1]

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

    def changed(self, old: str, new: str) -> list[str]:
        listing = ("diff-tree", "-r", "-z", "--name-only", old, new)
        return [] if old == new else self.paths(*listing)

    def patch(self, old: str, new: str) -> bytes:
        """Plumbing, so that no setting of the user's changes its form or decrypts a file."""
        return self.raw("diff-tree", "-r", "-p", "-M", "--binary", old, new)

    def stage_all(self, env: Mapping[str, str] | None = None) -> None:
        """Also what was written outside a sparse checkout's folders."""
        self.git("add", "--all", "--sparse", env=env)

    def snapshot(self) -> str:
        """The tree of all files that are not ignored. The index stays as it is."""
        with self.private_index() as env:
            self.stage_all(env)
            return self.git("write-tree", env=env)

    def grafted(self, onto: str, source: str, paths: Iterable[str]) -> str:
        """The tree `onto`, with these paths as they are in `source`."""
        wanted, rows = set(paths), []
        fields = iter(self.paths("diff-tree", "-r", "-z", "--raw", onto, source))
        for change, path in zip(fields, fields, strict=True):
            _, mode, _, blob, _ = change.split()  # A mode of 0 removes the path.
            rows += [f"{mode} {blob}\t{path}\0"] if path in wanted else []
        with self.private_index() as env:
            self.git("read-tree", onto, env=env)
            self.git(
                "update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env
            )
            return self.git("write-tree", env=env)

    def commit(self, tree: str, parent: str, message: str, author: str) -> str:
        """No hook runs: one that checks the whole repository would judge others' work."""
        who = {"NAME": author, "EMAIL": "a2a-tui@invalid"}
        env = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in who.items()}
        return self.git("commit-tree", "-p", parent, tree, stdin=message.encode(), env=env)

    def keep(self, commit: str, label: str) -> str:
        """Make a commit reachable for good. Returns the ref."""
        ref = f"refs/a2a/kept/{label}-{commit[:12]}"
        self.set_refs({ref: commit})
        return ref

    @contextmanager
    def private_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(prefix="a2a-tui-index-") as directory:
            if (self.git_dir / "index").exists():
                shutil.copy2(self.git_dir / "index", directory)
            yield {"GIT_INDEX_FILE": f"{directory}/index"}
