"""Check a new coding agent's settings."""

import re
from pathlib import Path

from a2a_tui.coding.shared import uses_git_crypt
from a2a_tui.coding.tree import Tree
from a2a_tui.errors import InputError
from a2a_tui.git.command import run_git
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.names import digest

_OLDEST_GIT = (2, 36)
"""For `git reset --no-refresh`."""


def prepare(agent: AgentConfig) -> AgentConfig:
    given = Path(agent.repo or "").expanduser()
    top = run_git(given, "rev-parse", "--show-toplevel") if given.is_dir() else None
    if not (top and top.ok):
        raise InputError(f"{given} is not a checkout of a git repository")
    repository = Tree(Path(top.out.removesuffix("\n")))
    version = repository.git("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise InputError(f"a coding agent needs git 2.36 or later, and this is {version}")
    if (start := repository.commit_of(agent.base or "HEAD")) is None:
        raise InputError(f"{repository.root} has no commit {agent.base or 'yet'}")
    if agent.push and agent.push not in repository.git("remote").splitlines():
        raise InputError(f"{repository.root} has no remote named {agent.push}")
    if uses_git_crypt(repository) and not agent.shared_checkout:
        raise InputError(
            f"{repository.root} is unlocked with git-crypt, whose key a new worktree lacks. "
            "Add --shared-checkout, and its tasks will run in that checkout, one at a time"
        )
    settings = {"repo": str(repository.root), "repo_id": _identity(repository, start)}
    return agent.model_copy(update=settings | ({"jobs": 1} if agent.shared_checkout else {}))


def _identity(repository: Tree, start: str) -> str:
    """The same in every full clone, and it gives nothing away. A shallow clone cannot tell."""
    if repository.git("rev-parse", "--is-shallow-repository") == "true":
        return ""
    return digest(repository.git("rev-list", "--first-parent", "--max-parents=0", start))
