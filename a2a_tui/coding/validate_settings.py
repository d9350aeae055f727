"""Check a new coding agent's settings."""

import os
from pathlib import Path

from a2a_tui.agents.settings_checks import refuse_shell_syntax
from a2a_tui.coding.branch_ledger import BRANCHES
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.shared_checkout import uses_git_crypt
from a2a_tui.errors import InputError
from a2a_tui.git.command import OLDEST_GIT, git_version, is_new_enough, run_git
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.safe_names import digest


def prepare(agent: AgentConfig) -> AgentConfig:
    """Return the agent with its repository's root and id. Raise InputError if it is unusable."""
    coding = agent.coding
    refuse_shell_syntax("set-up command", coding.setup)
    refuse_shell_syntax("check command", coding.check, """sh -c 'one "$@" && two' sh {files}""")
    refuse_shell_syntax("merge check", coding.merge_check, "sh -c 'one && two'")
    repository = _checkout_at(agent.repo)
    if not is_new_enough(version := git_version(repository.root)):
        raise InputError(f"a coding agent needs git {OLDEST_GIT} or later, and this is {version}")
    if repository.commit_of(f"refs/heads/{(folder := BRANCHES.rstrip('/'))}"):
        raise InputError(f"rename the branch {folder}: git cannot make {BRANCHES}ID beside it")
    if (start := repository.commit_of(coding.base or "HEAD")) is None:
        raise InputError(f"{repository.root} has no commit {coding.base or 'yet'}")
    if coding.push and coding.push not in repository.git("remote").splitlines():
        raise InputError(f"{repository.root} has no remote named {coding.push}")
    if uses_git_crypt(repository) and not coding.shared_checkout:
        raise InputError(
            f"{repository.root} is unlocked with git-crypt, whose key a new worktree lacks. "
            "Add --shared-checkout, and its tasks will run in that checkout, one at a time, "
            "with no sandbox. For a sandbox, give --repo a clone that is not unlocked"
        )
    settings = {"repo": str(repository.root), "repo_id": _identity(repository, start)}
    jobs = 1 if coding.shared_checkout else agent.jobs
    return agent.model_copy(update={"coding": coding.model_copy(update=settings), "jobs": jobs})


def needs_shared_checkout(repo: str) -> bool:
    """Return whether no worktree can be made there. Raise InputError if it is no checkout."""
    return uses_git_crypt(_checkout_at(repo))


def _checkout_at(repo: str) -> GitCheckout:
    given = Path(os.path.expanduser(repo))
    top = run_git(given, "rev-parse", "--show-toplevel") if given.is_dir() else None
    if not (top and top.ok):
        raise InputError(f"{given} is not a checkout of a git repository")
    return GitCheckout(Path(top.out.removesuffix("\n")))


def _identity(repository: GitCheckout, start: str) -> str:
    """Return an id that is the same in every full clone and gives nothing away.

    A shallow clone has none.
    """
    if repository.git("rev-parse", "--is-shallow-repository") == "true":
        return ""
    return digest(repository.git("rev-list", "--first-parent", "--max-parents=0", start))
