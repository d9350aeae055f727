"""Run our git on files that a sandboxed agent wrote, without running any of them.

The agent can write all of its worktree, and nothing of the repository's git directory. So git is
told where that directory is, runs no hook, and starts the user's programs in the user's checkout.
"""

import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from a2a_tui.coding.git_checkout import GitCheckout, GitFailed, joined, linked_directory
from a2a_tui.git.command import as_variables
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.system.files import crosses_link, write_whole
from a2a_tui.system.untrusted_files import (
    NotPlainFile,
    entries_below,
    linked_from_outside,
    open_inside,
    read_inside,
    remove_pipes,
)

_FILTER = re.compile(r"filter\..+\.(clean|smudge|process)", re.DOTALL)
_LFS = re.compile(r"(/\S*/)?git[- ]lfs [\w %-]*")
"""It runs nothing from the tree, and must stay there: it looks up each file's size."""
_FROM_CHECKOUT = 'unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd "$A2A_TUI_CHECKOUT" || exit; '
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase"
    r"|precomposeunicode|autocrlf|eol)|extensions\.(objectformat|refstorage)|user\.(name|email)"
    r"|remote\..+\.(url|fetch)|branch\..+\.(remote|merge)|submodule\..+\.(url|active)"
    r"|lfs\.(repositoryformatversion|.+\.access)"
)
"""The settings that a repository within the worktree may keep."""
_LIVE_SECONDS, _LONGEST_SECONDS = 20, 1800


@dataclass(frozen=True)
class UntrustedCheckout(GitCheckout):
    directory: Path
    """Its git directory, whatever its file .git says."""
    checkout: Path
    """The user's own."""
    is_live: bool = False
    """Whether the agent may be at work. Nothing is then changed, and git gets little time."""

    @cached_property
    def git_dir(self) -> Path:
        return self.directory

    @property
    def hooks_dir(self) -> Path:
        """Where the agent's own git finds its hooks, unless a link leads out of the worktree."""
        given = Path(self._settings.get("core.hookspath") or self.common_dir / "hooks").expanduser()
        hooks = (self.root / given).resolve()
        is_linked = not (given.is_absolute() or ".." in given.parts or self._holds(hooks))
        return Path(os.devnull) if is_linked else hooks

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        accept: Sequence[int] = (0,),
    ) -> subprocess.CompletedProcess[bytes]:
        return GitCheckout(self.checkout).run(
            *arguments,
            stdin=stdin,
            env=self._environment | dict(env or {}),
            timeout=timeout or (_LIVE_SECONDS if self.is_live else _LONGEST_SECONDS),
            accept=accept,
        )

    def check_out(self, commit: str) -> None:
        """Fill it. If an agent has changed where LFS downloads from, only what is here is used."""
        options = []
        if any(key.startswith("filter.lfs.") for key in self._settings):
            asked = ("rev-parse", "--verify", "-q")
            own = GitCheckout(self.checkout).ask(*asked, "HEAD:.lfsconfig")
            if {self.ask(*asked, f"{at}:.lfsconfig") for at in (commit, "HEAD")} - {own, None}:
                options = ["-c", "lfs.url=file:///dev/null", "-c", "lfs.skipDownloadErrors=true"]
        self.git(*options, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)

    def take_back(self) -> None:
        """Remove the pipes on which git would wait for ever, and put back the file .git."""
        if self.is_live or not self.root.is_dir():
            return
        remove_pipes(self.root)
        link = self.root / ".git"
        is_repository = link.is_dir() and not link.is_symlink()
        if not is_repository and linked_directory(self.root) != self.directory:
            self.root.chmod(self.root.stat().st_mode | stat.S_IRWXU)
            write_whole(link, os.fsencode(f"gitdir: {self.directory}\n"))

    def inner(self, path: str) -> "UntrustedCheckout | None":
        """Return the repository in a folder, made harmless. None if a link leads to it."""
        root = self.root / path
        if self.is_live or root.resolve() != self.root.resolve() / path:
            return None
        directory = linked_directory(root) or (root / ".git").resolve()
        if not (os.path.lexists(directory / "HEAD") and os.path.isdir(directory / "objects")):
            return None
        if self._holds(directory):
            self._disarm(directory)
        elif not directory.is_relative_to(self.directory / "modules"):  # The person's doing.
            return None
        return replace(self, root=root, directory=directory)

    def stage_copies(self, paths: Iterable[str], env: Mapping[str, str]) -> tuple[list[str], str]:
        """Put files into an index. Return the hard links left out, and why others were.

        Git reads only our copies, as it would follow a link that took a file's place meanwhile.
        """
        copied, gone, hard_links, problems = [], [], [], []
        outside: set[str] | None = None
        with tempfile.TemporaryDirectory(prefix="a2a-copies-", dir=self.directory) as folder:
            for path in paths:
                try:
                    try:
                        self._copy(path, Path(folder), may_be_linked=False)
                    except NotPlainFile as odd:
                        if not odd.is_hard_link:
                            raise
                        outside = linked_from_outside(self.root) if outside is None else outside
                        if self.is_live or path in outside:
                            hard_links.append(path)
                            continue
                        self._copy(path, Path(folder), may_be_linked=True)
                    copied.append(path)
                except (FileNotFoundError, NotADirectoryError, NotPlainFile):
                    gone.append(path)
                except OSError as error:
                    problems.append(f"{path}: {error.strerror}")
            updating = ("update-index", "--add", "--replace")
            there = {**env, "GIT_WORK_TREE": folder}
            if gone:
                self.run(
                    *updating, "--force-remove", "-z", "--stdin", stdin=joined(gone), env=there
                )
            if copied:
                done = self.run(*updating, "-z", "--stdin", stdin=joined(copied), env=there)
                problems += re.findall("^Ignoring path .*", os.fsdecode(done.stderr), re.MULTILINE)
        return hard_links, "\n".join(problems)

    def _copy(self, path: str, folder: Path, *, may_be_linked: bool) -> None:
        if crosses_link(self.root, path) or crosses_link(folder, path):
            raise NotADirectoryError(path)
        source, copy = self.root / path, folder / path
        if os.path.islink(source):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.symlink_to(os.readlink(source))
            return
        with open_inside(self.root, path, may_be_linked=may_be_linked) as file:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("xb") as target:
                shutil.copyfileobj(file, target)
            copy.chmod(os.fstat(file.fileno()).st_mode & 0o100 | 0o600)

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root.resolve())

    def _disarm(self, directory: Path) -> None:
        """Take from a git directory all that leads elsewhere or names a program."""
        entries = list(entries_below(directory))
        links = [Path(entry.path) for entry in entries if entry.is_symlink()]
        if any(entry.is_file() and entry.stat().st_nlink > 1 for entry in entries):
            outside = (self.root.resolve() / path for path in linked_from_outside(self.root))
            links += [path for path in outside if path.is_relative_to(directory)]
        try:
            for path in (*links, directory / "commondir", directory / "objects/info/alternates"):
                path.unlink(missing_ok=True)
            if not (config := directory / "config").exists():
                return
            before = read_inside(directory, "config", may_be_linked=True)
            settings = settings_of(GitCheckout(self.checkout), "--file=-", stdin=before)
            kept = [(key, value) for key, value in settings if _HARMLESS.fullmatch(key)]
            if kept != settings:
                write_whole(directory / "config.from-sandbox", before)
                write_whole(config, settings_file(kept))
        except OSError as error:
            raise GitFailed(f"{directory} cannot be made safe to read: {error}") from None

    @cached_property
    def _place(self) -> dict[str, str]:
        return {"GIT_DIR": str(self.directory), "GIT_WORK_TREE": str(self.root)}

    @cached_property
    def _settings(self) -> dict[str, str]:
        return dict(settings_of(GitCheckout(self.checkout), env=self._place))

    @cached_property
    def _environment(self) -> dict[str, str]:
        settings = without_hooks(self._settings) | {"submodule.recurse": "false"}
        for key, command in self._settings.items():
            if command and _FILTER.fullmatch(key) and not _LFS.fullmatch(command):
                settings[key] = _FROM_CHECKOUT + command
        path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        ours = {"A2A_TUI_CHECKOUT": str(self.checkout), "PATH": path}
        return self._place | as_variables(settings) | ours


def untrusted_worktree(
    repository: GitCheckout, root: Path, *, is_live: bool = False
) -> UntrustedCheckout:
    if (directory := record_of(repository, root)) is None:
        raise GitFailed(f"{root} is no worktree of {repository.root}")
    return UntrustedCheckout(root, directory, repository.root, is_live)


def record_of(repository: GitCheckout, root: Path) -> Path | None:
    """Return the folder in which the repository says that it has a worktree at `root`."""
    home = repository.common_dir / "worktrees"
    return next((at for at in chain([home / root.name], home.glob("*")) if names(at, root)), None)


def names(record: Path, root: Path) -> bool:
    """Return whether this is some repository's record of a worktree at `root`."""
    with suppress(OSError, ValueError):
        link = os.fsdecode(read_inside(record, "gitdir", 2**16, may_be_linked=True)).rstrip("\n")
        return (record / link).parent.resolve() == root.resolve()
    return False


def settings_of(
    checkout: GitCheckout, *options: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> list[tuple[str, str]]:
    includes = ["--no-includes"] if options else []
    listing = checkout.run("config", *options, *includes, "-z", "--list", stdin=stdin, env=env)
    rows = (row.partition("\n") for row in os.fsdecode(listing.stdout).split("\0") if row)
    return [(key, value if has_value else "true") for key, has_value, value in rows]


def without_hooks(keys: Iterable[str]) -> dict[str, str]:
    """Return the settings with which git runs no hook, given the keys that it has now."""
    named = (key.removesuffix("command") for key in keys if re.fullmatch(r"hook\..+\.command", key))
    off = {f"{hook}enabled": "false" for hook in named}
    return {"core.hooksPath": os.devnull, "core.fsmonitor": ""} | off


def settings_file(settings: Iterable[tuple[str, str]]) -> bytes:
    def quoted(text: str) -> str:
        return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n"))

    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        within = f" {quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{within}]\n{name} = {quoted(value)}\n")
    return os.fsencode("".join(lines))
