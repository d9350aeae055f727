"""The git commands by which a directory becomes a clone of a bus."""

import os
from functools import partial
from pathlib import Path

from a2a_tui.bus.clone import Clone, bus_branch
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.git.command import git_output, run_git, usual_timeout
from a2a_tui.git.repository import Repository
from a2a_tui.git.trees import Trees
from a2a_tui.text import one_line


def clone(url: str, path: Path, branch: str) -> None:
    git_output(
        Path.cwd(),
        *("clone", "--quiet", "--no-checkout", "--origin=origin", f"--branch={branch}"),
        *("--config=core.autocrlf=false", "--no-recurse-submodules", "--", url, str(path)),
    )


def check_out(repository: Repository, branch: str) -> None:
    """Git itself would write every path that a tree spells, however many."""
    tree = repository.commit(head).tree if (head := repository.ref("HEAD")) else None
    if unread := next((c for c in Trees(repository).compare(None, tree) if c.is_unread), None):
        where = one_line(unread.path.rpartition("/")[0], 80)
        raise InputError(f"{branch} nests or repeats directories past the limit, at {where}")
    git_output(repository.root, "reset", "--quiet", "--hard")


def add_remote(path: Path, url: str) -> None:
    known = Repository(path).setting("remote.origin.url")
    if known is None:
        git_output(path, "remote", "add", "--", "origin", url)
    elif absolute_url(known) != url:
        raise InputError(f"{path} already has another remote; change it with `git remote set-url`")
    branch = bus_branch(Repository(path))
    git_output(path, "config", f"branch.{branch}.remote", "origin")
    git_output(path, "config", f"branch.{branch}.merge", f"refs/heads/{branch}")


def point_remote_at_bus(clone: Clone) -> None:
    """As a forge does at the first push, or a plain clone would check nothing out."""
    directory = clone.remote.directory if clone.remote else None
    if directory is None:
        return
    in_remote = partial(run_git, clone.repository.root, f"--git-dir={directory}")
    is_bare = in_remote("config", "--bool", "core.bare").out.strip() == "true"
    if is_bare and not in_remote("rev-parse", "--verify", "--quiet", "HEAD").ok:
        in_remote("symbolic-ref", "HEAD", clone.branch_ref)


def is_remote_without_head(clone: Clone) -> bool:
    """False if it cannot be asked."""
    if clone.remote is None:
        return False
    arguments = ("ls-remote", "--", clone.remote.name, "HEAD")
    try:
        finished = run_git(clone.repository.root, *arguments, timeout=usual_timeout())
    except RemoteUnreachable:
        return False
    return finished.ok and not finished.out.strip()


def absolute_url(url: str) -> str:
    """A relative path would mean something else from inside the clone."""
    local = os.path.expanduser(url)
    return os.path.abspath(local) if os.path.exists(local) else url
