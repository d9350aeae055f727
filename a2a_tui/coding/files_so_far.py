"""The files that a running coding task has changed, for any process on this machine to see."""

import os
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.untrusted_checkout import UntrustedCheckout
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state

_NAME = "workplace.json"
_PATIENCE = 20


@dataclass(frozen=True)
class _Workplace:
    root: str
    base: str
    not_its_own: list[str]
    """Files, and folders with a closing slash, that differed before the agent started."""
    sandboxed: tuple[str, str] | None = None
    """Its git directory, and the user's checkout."""


def note_workplace(run_directory: Path, tree: GitCheckout, entry: Entry) -> None:
    """Say where the run's agent is about to work."""
    others = [*entry.by_products, *entry.set_up_folders]
    with suppress(OSError, GitFailed):
        if not (entry.worktree or entry.resumed):  # The user's own edits are in a shared checkout.
            others += _uncommitted(tree)
        apart = None
        if isinstance(tree, UntrustedCheckout):
            apart = str(tree.directory), str(tree.checkout)
        place = _Workplace(str(tree.root), entry.base, others, apart)
        write_state(run_directory / _NAME, vars(place))


def files_so_far(run_directory: Path) -> list[str] | None:
    """Return what differs from the task's base, committed or not. None if that is not known."""
    if (place := read_state_as(run_directory / _NAME, _Workplace)) is None:
        return None
    tree, others = GitCheckout(Path(place.root)), set(place.not_its_own)
    if place.sandboxed:
        directory, checkout = map(Path, place.sandboxed)
        tree = UntrustedCheckout(tree.root, directory, checkout, is_live=True)
    folders = tuple(name for name in others if name.endswith("/"))
    try:
        paths = {*_uncommitted(tree), *tree.changed(place.base, "HEAD", "--no-renames")}
    except GitFailed:
        return None
    return sorted(path for path in paths - others if not path.startswith(folders))


def _uncommitted(tree: GitCheckout) -> list[str]:
    # Without the first flag, git would take the index's lock from under the agent.
    status = ("--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames")
    apart = ["--ignore-submodules=dirty"] if isinstance(tree, UntrustedCheckout) else []
    rows = os.fsdecode(tree.run(*status, *apart, timeout=_PATIENCE).stdout).split("\0")
    return [row[3:] for row in rows if row]
