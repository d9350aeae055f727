"""Check what a merge would give, in a temporary worktree, as the gate checks a task."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_process import Command, Log
from a2a_tui.agents.handler_workspace import Workspace
from a2a_tui.agents.sandbox_policy import sandboxed, why_unenforceable
from a2a_tui.bus.bus import Bus
from a2a_tui.coding import setup_and_check
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.branch_protection import Guard, protected_branches, repoint_hooks
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.merge_and_clean import PlannedMerge
from a2a_tui.coding.ports import worktree_port
from a2a_tui.coding.snapshot import take_snapshot
from a2a_tui.coding.submodules import fill_submodules
from a2a_tui.coding.untrusted_checkout import record_of, untrusted_worktree
from a2a_tui.coding.worktree import copy_untracked, worktrees_folder
from a2a_tui.errors import BusError
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.system.files import remove_tree
from a2a_tui.system.locks import try_lock
from a2a_tui.system.processes import end_marked

_FOLDER = re.compile(r"merging-[0-9a-f]{16}")
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Verdict:
    failed_command: str | None
    """The check or the set-up, if one of them failed."""
    output: str = ""
    has_run: bool = True
    warnings: Sequence[str] = ()


def check_of(agent: AgentConfig | None) -> str | None:
    """Return the command that this agent's branches must pass as merged."""
    return (agent.coding.merge_check or agent.coding.check) if agent else None


def queue_lock(repository: GitCheckout) -> Path:
    """Return the lock to hold around `check_as_merged` and `clear_leftovers`."""
    return Ledger(repository).directory / ".merge-queue.lock"


def check_as_merged(
    bus: Bus,
    repository: GitCheckout,
    entry: Entry,
    agent: AgentConfig,
    planned: PlannedMerge,
    log: Log,
    stop: threading.Event,
) -> Verdict:
    """Run the agent's set-up and check on the merged tree. Raises Interrupted if told to stop."""
    line, setup = check_of(agent), agent.coding.setup
    assert line
    if problem := why_unenforceable(bus, agent):
        raise BusError(f"its check needs the sandbox of {entry.agent}: {problem}")

    def run(command: Command, to: Log) -> dict[str, Any]:
        return command.run(to, stop, lambda _: None)

    commit = repository.commit(planned.tree, [planned.head, planned.tip], "Trial merge", "a2a-tui")
    is_sandboxed = entry.sandboxed or bool(agent.sandbox)
    with _worktree(repository, commit, is_sandboxed) as tree, worktree_port(tree.root) as port:
        scratch = tree.root.parent / "scratch"
        warnings = list(fill_submodules(tree, repository))
        copy_untracked(repository, tree)
        changed = repository.changed(planned.head, planned.tree)
        files = [name for name in changed if (tree.root / name).is_file()]
        if not files and setup_and_check.takes_files(line):
            unchecked = "It was not checked: the check takes {files}, and the merge leaves none."
            return Verdict(None, has_run=False, warnings=[unchecked])
        command = sandboxed(_command(agent, entry, scratch), bus, agent, scratch)
        plain = setup_and_check.in_checkout(command, tree, entry, port)
        try:
            if setup:
                setup_and_check.set_up(setup, plain, run, log)
        except TaskFailed as failure:
            return Verdict(setup, str(failure))
        guard, hooks = Guard(tree, entry), replace(tree).hooks_dir
        protected = sorted({*protected_branches(agent, entry), planned.target, entry.branch})
        like = replace(
            plain, environment=guard.install(scratch, hooks, protected, plain.environment)
        )
        before = take_snapshot(tree, commit).tree
        checked = setup_and_check.check(line, files, like, run, log)
        made = tree.changed(before, take_snapshot(tree, commit).tree)
        checked = setup_and_check.failed_if_rewritten(checked, made)
        warnings += guard.notes()
    return Verdict(None if checked["passed"] else line, checked["output"], warnings=warnings)


def clear_leftovers(repository: GitCheckout) -> None:
    """End the check of a queue that was killed, and remove its worktree."""
    if folder := _noted_folder(repository):
        end_marked(folder.name, _GRACE_SECONDS)
        _remove(repository, folder)


def clear_leftovers_if_idle(repository: GitCheckout) -> None:
    if _noted_folder(repository) and (descriptor := try_lock(queue_lock(repository))) is not None:
        try:
            clear_leftovers(repository)
        finally:
            os.close(descriptor)


def _command(agent: AgentConfig, entry: Entry, scratch: Path) -> Command:
    """Return what the set-up and the check are run like. Its mark is its folder's name."""
    for name in ("input", "output"):
        (scratch / name).mkdir(parents=True)
    environment = Workspace(scratch).environment(entry.task_id, agent)
    environment |= agent.kind.handler_variables(agent)
    return Command((), scratch, environment, Path(os.devnull), agent.timeout, scratch.parent.name)


@contextmanager
def _worktree(repository: GitCheckout, commit: str, is_sandboxed: bool) -> Iterator[GitCheckout]:
    folder = worktrees_folder(repository) / f"merging-{os.urandom(8).hex()}"
    # Noted first, so that the next run finds it whenever this one is killed.
    write_state(_note(repository), {"folder": str(folder)})
    try:
        (root := folder / "merged").mkdir(parents=True)
        with Ledger(repository).changing():
            adding = ("worktree", "add", "--quiet", "--no-checkout", "--detach")
            repository.git(*adding, "--", str(root), commit)
        tree = untrusted_worktree(repository, root) if is_sandboxed else GitCheckout(root)
        tree.check_out(commit)
        yield tree
    finally:
        _remove(repository, folder)


def _remove(repository: GitCheckout, folder: Path) -> None:
    repoint_hooks(repository, folder / "merged")
    with Ledger(repository).changing():
        if record := record_of(repository, folder / "merged"):
            remove_tree(record)
    remove_tree(folder)
    _note(repository).unlink(missing_ok=True)


def _note(repository: GitCheckout) -> Path:
    return Ledger(repository).directory / ".merge-queue"


def _noted_folder(repository: GitCheckout) -> Path | None:
    folder = Path(str(read_state(_note(repository)).get("folder", "")))
    return folder if folder.is_absolute() and _FOLDER.fullmatch(folder.name) else None
