"""Fetch and push one branch.

pygit2 is not used for this: its push loses commits under a race, reports a rejection as
success, and ignores the user's SSH settings and credential helpers.
"""

import os
import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.command import Finished, TimedOut, run_git, usual_timeout, without_credentials
from a2a_tui.git.repository import Repository
from a2a_tui.git.ssh import SharedConnection
from a2a_tui.text import inert

_RACE = re.compile(
    "fetch first|non-fast-forward|failed to update ref|failed to lock|cannot lock ref"
    "|incorrect old value|reference already exists|stale info"
)


class PushOutcome(Enum):
    ACCEPTED = auto()
    OUTRUN = auto()
    """Someone else's push came first."""
    REFUSED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Pushed:
    outcome: PushOutcome
    words: str = ""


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
        self._connection = SharedConnection(repository, url)
        self.tracking_ref = f"refs/remotes/{name}/{branch}"

    @property
    def directory(self) -> Path | None:
        """Where the remote's refs are, if it is on this machine."""
        path = self._repository.root / self.url.removeprefix("file://")
        return next((d for d in (path / ".git", path) if os.path.isdir(d / "refs")), None)

    def peek(self) -> str | None:
        """The tip of a remote on this machine, where it can be read without starting git."""
        try:
            directory = self.directory if self._is_reached_directly else None
            return (directory / self._branch_ref).read_text().strip() if directory else None
        except (OSError, ValueError):
            return None

    def fetch(self, known: str | None, timeout: float) -> str | None:
        """Return the remote's tip, or None if it lacks the branch."""
        if known and self.peek() == known:
            return known
        # A ref of its own, so that fetches need no lock and a killed one blocks nobody.
        landing = f"refs/a2a/fetch-{os.urandom(6).hex()}"
        finished = self._transfer(
            *("fetch", "--quiet", "--no-tags", "--no-prune", "--no-auto-gc", "--refmap="),
            *("--no-write-fetch-head", "--no-recurse-submodules", "--"),
            *(self.name, f"{self._branch_ref}:{landing}"),
            timeout=timeout,
        )
        if not finished.ok:
            if "couldn't find remote ref" in finished.err:
                return None
            raise RemoteUnreachable(finished.words)
        tip = self._repository.ref(landing)
        self._repository.delete_ref(landing)
        return tip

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
        """Fast-forward only, and only from `onto`, which makes the push a compare-and-swap."""
        # A plain push would also land on a branch that was wound back, and undo that unseen.
        # The lease forces nothing, as it is only ever taken on an ancestor.
        is_forward = onto and self._repository.reaches(commit, onto)
        lease = [f"--force-with-lease={self._branch_ref}:{onto}"] if is_forward else []
        finished = self._transfer(
            *("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", *lease),
            *("--", self.name, f"{commit}:{self._branch_ref}"),
            timeout=timeout,
        )
        if finished.ok:
            return Pushed(PushOutcome.ACCEPTED)
        verdict = next(
            (line.split("\t")[-1] for line in finished.out.splitlines() if line.startswith("!")), ""
        )
        said = (line for line in finished.words.splitlines() if "failed to push some" not in line)
        words = "\n".join([*said, inert(verdict)]).strip()
        if _RACE.search(verdict):
            return Pushed(PushOutcome.OUTRUN, words)
        return Pushed(PushOutcome.REFUSED if "rejected" in verdict else PushOutcome.UNKNOWN, words)

    def _transfer(self, *arguments: str, timeout: float) -> Finished:
        env = self._connection.environment()
        try:
            return run_git(self._repository.root, *arguments, timeout=timeout, env=env)
        except TimedOut:
            self._connection.give_up()
            raise


def default_branch(directory: Path, remote: str) -> str | None:
    """The branch that a clone of `remote` would check out, or None if it has no branches."""
    finished = run_git(
        directory,
        *("ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"),
        timeout=4 * usual_timeout(),  # Nothing tries again after this one.
    )
    if not finished.ok:
        raise RemoteUnreachable(finished.words)
    branches = re.findall(r"^[0-9a-f]+\trefs/heads/(.+)$", finished.out, re.MULTILINE)
    named = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", finished.out, re.MULTILINE)
    # A bare repository's HEAD often names a "master" that nobody ever pushed.
    return next((b for b in (*named, "main", "master", *branches) if b in branches), None)
