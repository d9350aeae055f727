"""Fetch and push one branch.

pygit2 is not used for this: its push loses commits under a race, reports a rejection as
success, and ignores the user's SSH settings and credential helpers.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.git.command import (
    SHA1_ADVICE,
    Finished,
    TimedOut,
    run_git,
    usual_timeout,
    without_credentials,
)
from a2a_tui.git.damaged_objects import COMPLAINT
from a2a_tui.git.repository import Repository
from a2a_tui.git.ssh_multiplexing import SharedConnection
from a2a_tui.git.transfer_faults import TRACE, Traced, raise_if_passing, without_trace
from a2a_tui.git.user_settings import UserSettings
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.system.files import remove_tree, sync_directory
from a2a_tui.text import inert

_RACE = re.compile(
    "fetch first|non-fast-forward|failed to update ref|failed to lock|cannot lock ref"
    "|incorrect old value|reference already exists|stale info"
)
# By default git fsyncs neither loose objects nor refs. A batch costs one fsync for all objects.
_DURABLE_RECEIVER = "git -c core.fsync=objects,reference -c core.fsyncMethod=batch receive-pack"


class PushOutcome(Enum):
    ACCEPTED = auto()
    OUTRUN = auto()
    """Someone else's push came first."""
    REFUSED = auto()
    UNKNOWN = auto()
    REPAIRED = auto()
    """It met a damaged object here, which may have to be written again."""


@dataclass(frozen=True)
class Pushed:
    outcome: PushOutcome
    words: str = ""


class Gate(Protocol):
    """Decides when a transfer runs. It raises `RemoteUnreachable` if that is not now, or fails."""

    def __call__(self, run: Callable[[], Traced], *, is_push: bool) -> Traced: ...


class Remote:
    def __init__(self, repository: Repository, name: str, url: str, branch: str) -> None:
        self._repository = repository
        self.name = name
        self._branch_ref = f"refs/heads/{branch}"
        self.url = without_credentials(url)
        self._is_reached_directly = not any(
            setting.endswith((".insteadof", ".uploadpack"))
            for setting in repository.setting_names()
        )
        self._has_own_receiver = repository.setting(f"remote.{name}.receivepack") is not None
        self._connection = SharedConnection(repository, url)
        self.settings = UserSettings(repository)
        self._last_seen: tuple[str, str | None] | None = None
        """A reftable remote's list of tables, and its tip then."""
        self.tracking_ref = f"refs/remotes/{name}/{branch}"
        self.gate: Gate = lambda run, is_push: run()

    @property
    def directory(self) -> Path | None:
        """Where the remote's refs are, if it is on this machine."""
        path = self._repository.root / self.url.removeprefix("file://")
        return next((d for d in (path / ".git", path) if os.path.isdir(d / "refs")), None)

    @property
    def tip_file(self) -> Path | None:
        """The file that changes when the branch of a remote on this machine moves."""
        if (directory := self.directory) is None:
            return None
        tables = directory / "reftable" / "tables.list"
        return tables if os.path.exists(tables) else directory / self._branch_ref

    def peek(self) -> str | None:
        """Return the tip of a remote on this machine, where it can be read without starting git."""
        text = self._read_tip_file()
        if text and text.endswith(".ref"):  # Tables never change, and no name is used twice.
            tables, tip = self._last_seen or (None, None)
            return tip if tables == text else None
        return text

    def _read_tip_file(self) -> str | None:
        try:
            path = self.tip_file if self._is_reached_directly else None
            return path.read_text().strip() if path else None
        except (OSError, ValueError):
            return None

    def fetch(self, known: str | None, timeout: float) -> str | None:
        """Return the remote's tip, or None if it lacks the branch."""
        if known and self.peek() == known:
            return known
        before = self._read_tip_file()
        # A ref of its own, so that fetches need no lock and a killed one blocks nobody.
        landing = f"refs/a2a/fetch-{os.urandom(6).hex()}"
        arguments = (
            *("fetch", "--quiet", "--no-tags", "--no-prune", "--no-auto-gc", "--refmap="),
            *("--no-write-fetch-head", "--no-recurse-submodules", "--"),
            *(self.name, f"{self._branch_ref}:{landing}"),
        )
        finished = self._transfer(*arguments, timeout=timeout)
        if self._has_repaired(finished):
            finished = self._transfer(*arguments, timeout=timeout)
        if not finished.ok:
            if "couldn't find remote ref" in finished.err:
                return None
            raise RemoteUnreachable(finished.words)
        tip = self._repository.ref(landing)
        self._repository.delete_ref(landing)
        self._last_seen = (before, tip) if before else None
        return tip

    def fetch_again(self) -> str | None:
        """Fetch every object, and return the remote's tip.

        It goes by way of an empty repository, since git skips what its own refs promise.
        """
        repository = self._repository
        empty = repository.git_dir / "a2a" / "fetching-again"
        remove_tree(empty)
        try:
            run_git(repository.root, "init", "--quiet", "--bare", "--template=", str(empty))
            finished = self._transfer(
                *(f"--git-dir={empty}", "-c", f"include.path={repository.common_dir / 'config'}"),
                *("-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-auto-gc"),
                *("--refmap=", "--no-recurse-submodules", "--", self.name),
                "refs/heads/*:refs/again/*",
                timeout=20 * usual_timeout(),
            )
            if not finished.ok:
                raise RemoteUnreachable(finished.words)
            for pack in (empty / "objects" / "pack").glob("*.pack"):
                target = repository.common_dir / "objects" / "pack" / new_pack_name()
                for suffix in (".pack", ".idx"):
                    pack.with_suffix(suffix).replace(target.with_suffix(suffix))
            tip = self._branch_ref.replace("refs/heads/", "refs/again/", 1)
            return (empty / tip).read_text().strip() if (empty / tip).exists() else None
        finally:
            remove_tree(empty)

    def make_tip_durable(self) -> None:
        """Fsync the branch of a remote on this machine.

        Git fsyncs no directory, so a ref's move could be lost.
        """
        if path := self.tip_file:
            with suppress(FileNotFoundError, PermissionError):
                sync_directory(path.parent)

    def deepen(self) -> None:
        """Fetch the history that a shallow clone lacks."""
        finished = self._transfer(
            *("fetch", "--quiet", "--unshallow", "--no-tags", "--no-recurse-submodules"),
            *("--refmap=", "--", self.name, self._branch_ref),
            timeout=20 * usual_timeout(),
        )
        if not finished.ok:
            raise RemoteUnreachable(f"cannot fetch this shallow clone's history: {finished.words}")

    def push(self, commit: str, timeout: float, onto: str | None = None) -> Pushed:
        """Push fast-forward only, and only from `onto`, which makes the push a compare-and-swap."""
        # A plain push would also land on a branch that was wound back, and undo that unseen.
        # The lease forces nothing, as it is only ever taken on an ancestor.
        is_forward = onto and self._repository.reaches(commit, onto)
        lease = [f"--force-with-lease={self._branch_ref}:{onto}"] if is_forward else []
        is_here = self.directory and not self._has_own_receiver

        def run(options: Sequence[str], variables: dict[str, str]) -> Traced:
            return self._run(
                *("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", *lease),
                *([f"--receive-pack={_DURABLE_RECEIVER}"] if is_here else []),
                *(*options, "--", self.name, f"{commit}:{self._branch_ref}"),
                timeout=timeout,
                **variables,
            )

        finished = self.gate(lambda: self.settings.push(run), is_push=True)
        if finished.ok:
            self.make_tip_durable()
            return Pushed(PushOutcome.ACCEPTED)
        verdict = next(
            (line.split("\t")[-1] for line in finished.out.splitlines() if line.startswith("!")), ""
        )
        said = (line for line in finished.words.splitlines() if "failed to push some" not in line)
        words = "\n".join([*said, inert(verdict)]).strip()
        if self._has_repaired(finished):
            return Pushed(PushOutcome.REPAIRED, words)
        if _RACE.search(verdict):
            return Pushed(PushOutcome.OUTRUN, words)
        return Pushed(PushOutcome.REFUSED if "rejected" in verdict else PushOutcome.UNKNOWN, words)

    def why_no_push(self, commit: str) -> str | None:
        """Return why a push would be refused, or None.

        A dry run signs in to push, and sends nothing. A new name cannot lose a race.
        """
        target = f"{commit}:refs/heads/a2a-tui-dry-run-{os.urandom(4).hex()}"
        options = ("--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        arguments = ("push", *options, "--", self.name, target)
        finished = self.gate(lambda: self._run(*arguments, timeout=usual_timeout()), is_push=True)
        return None if finished.ok else finished.words

    def bytes_to_push(self, commit: str, onto: str | None) -> int:
        """Return about how large a push of `commit` is."""
        span = (commit, f"^{onto}") if onto else (commit,)
        counted = run_git(self._repository.root, "rev-list", "--objects", "--disk-usage", *span)
        return int(counted.out) if counted.ok else 0

    def _has_repaired(self, finished: Finished) -> bool:
        return (
            not finished.ok and bool(COMPLAINT.search(finished.err)) and self._repository.repair()
        )

    def _transfer(self, *arguments: str, timeout: float) -> Finished:
        return self.gate(lambda: self._run(*arguments, timeout=timeout), is_push=False)

    def _run(self, *arguments: str, timeout: float, **variables: str) -> Traced:
        env = self._connection.environment() | self.settings.environment() | TRACE | variables
        try:
            finished = run_git(self._repository.root, *arguments, timeout=timeout, env=env)
        except TimedOut:
            self._connection.give_up()
            raise
        return without_trace(finished)


def host_of(url: str) -> str | None:
    """Return the host that a remote's URL names, or None for a path on this machine."""
    found = re.match(r"[\w+.-]+://(?:[^/]*@)?([^/]+)|(?:[^/:]*@)?([^/:]+):(?!//|:)", url)
    return (found[1] or found[2]).lower() if found else None


def new_pack_name() -> str:
    """Return a name that no pack has had.

    libgit2 remembers a pack by its path, so a damaged one's name must not be used again.
    """
    return f"pack-{os.urandom(20).hex()}"


def default_branch(directory: Path, remote: str) -> str | None:
    """Return the branch that a clone of `remote` would check out, or None if it has no branches."""
    listing = "ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"
    timeout = 4 * usual_timeout()  # Nothing tries again after a timeout.
    finished = without_trace(run_git(directory, *listing, timeout=timeout, env=TRACE))
    raise_if_passing(finished)
    if not finished.ok:
        raise RemoteUnreachable(finished.words)
    if re.search(r"^[0-9a-f]{64}\t", finished.out, re.MULTILINE):
        raise InputError(f"{without_credentials(remote)} has SHA-256 objects. {SHA1_ADVICE}")
    branches = re.findall(r"^[0-9a-f]+\trefs/heads/(.+)$", finished.out, re.MULTILINE)
    named = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", finished.out, re.MULTILINE)
    # A bare repository's HEAD often names a "master" that nobody ever pushed.
    return next((b for b in (*named, "main", "master", *branches) if b in branches), None)
