"""Work on a repository that is not merged yet: its branches and its pull requests."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from a2a_tui.coding.branch_ledger import Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.trial_merge import merge_commits
from a2a_tui.errors import BusError
from a2a_tui.git.command import git_environment
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.system.processes import run_apart

_NEWEST_BRANCHES, _ABANDONED_SECONDS = 100, 30 * 86400
_FRESH_SECONDS, _GH_SECONDS = 120, 10


@dataclass(frozen=True)
class OpenWork:
    what: str
    branch: str
    """Without the name of a remote."""
    title: str
    files: tuple[str, ...]


def open_work(repository: GitCheckout, base: str) -> list[OpenWork]:
    """Return the branches and pull requests that are not merged.

    A pull request stands for its branch only if it has all that the branch changes.
    """
    pulls = _pull_requests(repository)
    newest = {work.branch: work for work in _branches(repository, base)}.values()
    return pulls + [
        work
        for work in newest
        if not any(p.branch == work.branch and set(work.files) <= set(p.files) for p in pulls)
    ]


@lru_cache(maxsize=1024)
def unmerged_files(repository: GitCheckout, base: str, tip: str) -> tuple[str, ...]:
    """Return what merging `tip` would change, which is nothing after a squash or a rebase too."""
    if (fork := repository.ask("merge-base", base, tip)) is None:
        return ()
    if fork in (base, tip):
        return tuple(repository.changed(fork, tip))
    with suppress(BusError):
        if not (merged := merge_commits(repository, base, tip)).conflicts:
            return tuple(repository.changed(base, merged.tree))
    return tuple(repository.changed(fork, tip))


def _branches(repository: GitCheckout, base: str) -> list[OpenWork]:
    if (start := repository.commit_of(base)) is None:
        return []
    fields = "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)"
    options = (f"--no-merged={start}", "--sort=-committerdate", f"--count={_NEWEST_BRANCHES}")
    lines = repository.git("for-each-ref", fields, *options, "refs/heads", "refs/remotes")
    own, found = repository.ask("rev-parse", "--abbrev-ref", base) or "", []
    for line in reversed(lines.split("\n") if lines else []):
        ref, tip, made, title = [*line.split(" ", 3), ""][:4]
        name = ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
        is_trunk = name in ("HEAD", "main", "master", own)
        is_idle = time.time() - int(made) >= _ABANDONED_SECONDS
        if not (is_trunk or is_idle or _is_discarded(repository, name, tip)):
            files = unmerged_files(repository, start, tip)
            found += [OpenWork(f"the branch {name}", name, title, files)] if files else []
    return found


def _is_discarded(repository: GitCheckout, branch: str, tip: str) -> bool:
    """Return whether a person discarded this branch. Its pushed copy outlives it."""
    entry = Ledger(repository).of_branch(branch)
    return bool(entry and entry.discarded and entry.commit == tip)


def _pull_requests(repository: GitCheckout) -> list[OpenWork]:
    if shutil.which("gh") is None:
        return []
    path = Ledger(repository).directory / "pull-requests"
    if abs(time.time() - (note := read_state(path)).get("at", 0)) > _FRESH_SECONDS:
        note = {"at": time.time(), "open": []}
        command = ["gh", "pr", "list", "--limit", "100", "--json", "number,title,headRefName,files"]
        environment = git_environment() | {"GH_PROMPT_DISABLED": "1"}
        with suppress(OSError, ValueError):  # Not signed in, or not hosted there.
            done = run_apart(command, repository.root, environment, b"", _GH_SECONDS)
            note["open"] = json.loads(done.stdout)
        with suppress(OSError):
            write_state(path, note)
    return [
        OpenWork(
            f"pull request #{pull['number']}",
            pull["headRefName"],
            pull["title"],
            tuple(file["path"] for file in pull["files"] or ()),
        )
        for pull in note["open"]
    ]
