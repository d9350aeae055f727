"""Merge branches one after another, each only if it passes its check as merged.

If either side gains a commit during a check, the check runs again, so that the target moves to
exactly the tree that passed. A stop keeps what has gone in.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from a2a_tui.agents.handler_process import Interrupted
from a2a_tui.bus.bus import Bus
from a2a_tui.coding import merge_check
from a2a_tui.coding.branch_ledger import Entry, Ledger, MergeFailure
from a2a_tui.coding.branch_summary import Branch
from a2a_tui.coding.edits_by_hand import UNCHECKED
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.merge_and_clean import (
    AlreadyMerged,
    Conflicting,
    PlannedMerge,
    TargetMoved,
    carry_out_merge,
    is_merged,
    plan_merge,
)
from a2a_tui.errors import BusError, StateChanged
from a2a_tui.local.config import AgentConfig
from a2a_tui.system.locks import try_lock
from a2a_tui.text import listed

_CHECKS = 5
"""How often one branch is checked, while it or its target keeps moving."""

State = Literal["waiting", "merging", "merged", "already-merged", "skipped", "stopped"]


@dataclass
class QueuedBranch:
    """A branch in the queue. The queue writes into it what becomes of it."""

    branch: Branch
    repository: GitCheckout
    entry: Entry
    target: str
    agent: AgentConfig | None
    check: str | None
    """The command that it must pass as merged."""
    warnings: list[str] = field(default_factory=list)
    obeyed: Sequence[str] = ()
    """The files that git obeys and a sandboxed agent changed. The warnings name them."""
    line_title: str = ""
    """For an iteration, the title of the first unmerged task that goes in with it."""
    state: State = "waiting"
    reason: str = ""
    has_passed: bool = False
    failure: MergeFailure | None = None
    """Set if its agent can mend what kept it out."""

    @property
    def is_in(self) -> bool:
        return self.state in ("merged", "already-merged")

    @property
    def outcome(self) -> str:
        """What became of it, to follow its name in a sentence."""
        if self.state == "merged":
            passed = ", and passed its check as merged" if self.has_passed else ""
            return f"is merged into {self.target}{passed}{self.reason and f': {self.reason}'}"
        if self.state == "already-merged":
            return f"was already merged into {self.target}"
        return f"is skipped: {self.reason}" if self.state == "skipped" else "is not merged"


class Listener(Protocol):
    """Follows a queue, on the queue's thread."""

    def tell(self, news: str) -> None: ...

    def write(self, chunk: bytes, /) -> object:
        """Take the output of a set-up or a check."""

    def ended(self, queued: QueuedBranch) -> None: ...


@dataclass
class MergeQueue:
    bus: Bus
    branches: Sequence[QueuedBranch]
    left_out: Sequence[tuple[Branch, str]] = ()
    """The open branches that were not chosen for it, each with the reason."""
    squash: bool = False
    is_confirmed: bool = False
    """Whether a person saw the branches' warnings, and then began it."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Ends a check at once. A merge that git has begun is finished first."""

    def run(self, listener: Listener) -> None:
        try:
            with self._turn(listener):
                for queued in self.branches:
                    if self.stop.is_set():
                        break
                    self._take(queued, listener)
                    listener.ended(queued)
        except Interrupted:
            pass
        finally:
            for queued in self.branches:
                if queued.state in ("waiting", "merging"):
                    queued.state = "stopped"
        for queued in self.branches:
            if queued.state == "skipped" and is_merged(queued.repository, queued.entry):
                queued.state, queued.reason = "merged", "it went in with a later branch"
                _record(queued, None)
                listener.ended(queued)

    @contextmanager
    def _turn(self, listener: Listener) -> Iterator[None]:
        """Hold each repository's queue. They are taken in one order, so no two queues deadlock."""
        repositories = {each.repository.common_dir: each.repository for each in self.branches}
        with ExitStack() as stack:
            for _, repository in sorted(repositories.items()):
                lock = merge_check.queue_lock(repository)
                if (descriptor := try_lock(lock)) is None:
                    listener.tell(f"waiting for another merge queue in {repository.root}")
                while descriptor is None:
                    if self.stop.wait(0.1):
                        raise Interrupted
                    descriptor = try_lock(lock)
                stack.callback(os.close, descriptor)
                merge_check.clear_leftovers(repository)
            yield

    def _take(self, queued: QueuedBranch, listener: Listener) -> None:
        queued.state = "merging"
        try:
            self._merge(queued, listener)
        except AlreadyMerged:
            queued.state = "already-merged"
        except Conflicting as conflict:
            _record(queued, conflict.failure)
            where = listed(conflict.failure.conflicts)
            queued.state, queued.reason = "skipped", f"it conflicts with {queued.target} in {where}"
        except (BusError, OSError) as refusal:
            reason = str(refusal).removeprefix(f"{queued.entry.branch} is not merged")
            queued.state, queued.reason = "skipped", reason.lstrip(".: ")
        else:
            queued.state = "merged"
            _record(queued, None)

    def _merge(self, queued: QueuedBranch, listener: Listener) -> None:
        planned = self._plan(queued)
        for _ in range(_CHECKS):
            verdict = None
            if queued.check:
                verdict, checked = self._check(queued, planned, listener), planned.tree
                if (planned := self._plan(queued)).tree != checked:
                    listener.tell(f"{queued.target} or {queued.entry.branch} has moved meanwhile")
                    continue
            if verdict and verdict.failed_command:
                command, output = verdict.failed_command, verdict.output
                commits = (planned.tip, planned.target, planned.head)
                _record(queued, MergeFailure(*commits, check=command, output=output))
                raise StateChanged(f"`{command}` fails once it is merged with {queued.target}")
            if self.stop.is_set():
                raise Interrupted
            try:
                carry_out_merge(queued.repository, queued.entry, planned, exactly=bool(verdict))
            except TargetMoved:
                planned = self._plan(queued)
                continue
            queued.has_passed = bool(verdict and verdict.has_run)
            if queued.has_passed and UNCHECKED in queued.warnings:
                queued.warnings.remove(UNCHECKED)
            queued.warnings += verdict.warnings if verdict else []
            return
        raise StateChanged(f"it or {queued.target} moved during each of {_CHECKS} tries")

    def _plan(self, queued: QueuedBranch) -> PlannedMerge:
        repository = queued.repository
        if repository.branch() != queued.target:
            raise StateChanged(f"{queued.target} is no longer checked out in {repository.root}")
        entry = Ledger(repository).of_branch(queued.entry.branch) or queued.entry
        if entry.discarded and not queued.entry.discarded:
            raise StateChanged("it was discarded meanwhile")
        told = queued.obeyed if self.is_confirmed else ()
        return plan_merge(repository, entry, squash=self.squash, told=told)

    def _check(
        self, queued: QueuedBranch, planned: PlannedMerge, listener: Listener
    ) -> merge_check.Verdict:
        assert queued.agent and queued.check
        listener.tell(f"checking {queued.entry.branch} as merged into {planned.target}")
        return merge_check.check_as_merged(
            self.bus, queued.repository, queued.entry, queued.agent, planned, listener, self.stop
        )


def _record(queued: QueuedBranch, failure: MergeFailure | None) -> None:
    queued.failure, ledger = failure, Ledger(queued.repository)
    with ledger.changing():
        if (entry := ledger.of_branch(queued.entry.branch)) and entry.merge_failure != failure:
            entry.merge_failure = failure
            ledger.save(entry)
