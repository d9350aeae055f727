"""Run one task in the code repository: branch, agent, commit, gate."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from a2a_tui.agents.command import Command, Interrupted, Log
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.record import Record
from a2a_tui.coding import steps
from a2a_tui.coding.bases import choose_base
from a2a_tui.coding.guard import Guard
from a2a_tui.coding.ledger import Entry, Ledger
from a2a_tui.coding.outcome import described, patches, subject
from a2a_tui.coding.place import BranchChanged, Place
from a2a_tui.coding.shared import SharedCheckout, checkout_lock
from a2a_tui.coding.tree import GitFailed, Tree
from a2a_tui.coding.worktree import Worktree
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.system.locks import try_lock

_ALWAYS_PROTECTED = ("main", "master")
_PUSH_SECONDS = 300


@dataclass(frozen=True)
class CodingJob:
    agent_name: str
    agent: AgentConfig
    lineage: Sequence[Record]
    """The task, then its ancestors."""
    command: Command
    run: steps.Run
    log: Log
    stop: threading.Event
    scratch: Path

    def carry_out(self) -> tuple[dict[str, Any], dict[str, Blob]]:
        """The result, and the patches for its envelope."""
        try:
            with self._place() as place:
                return self._work_in(place)
        except BusError as error:
            # The task's own failure: given back, it would stop every other agent's queue too.
            raise TaskFailed(f"git failed in the code repository: {error}") from None

    @contextmanager
    def _place(self) -> Iterator[Place]:
        record, repository = self.lineage[0], Tree(Path(self.agent.repo or ""))
        assert record.request and record.request_file
        ledger = Ledger(repository)
        with ExitStack() as stack:
            if self.agent.shared_checkout:
                stack.callback(os.close, self._turn_in_checkout(repository))
            running = ledger.running(record.id, record.request_file.blob.id)
            entry, earlier = stack.enter_context(running)
            entry.agent, entry.title = self.agent_name, subject(record.request)
            choose_base(repository, ledger, self.agent, self.lineage, entry)
            kind = SharedCheckout if self.agent.shared_checkout else Worktree
            place: Place = kind(repository, ledger, entry)
            stack.callback(_settle, ledger, entry)
            place.open(earlier)
            try:
                yield place
            except BranchChanged:
                raise
            except BaseException:
                place.verified_tip()
                self._close(place)
                raise
            self._close(place)

    def _close(self, place: Place) -> None:
        place.close()
        if place.kept:
            self._say(f"the checkout is as before; its files after the run are in {place.kept}")

    def _turn_in_checkout(self, repository: Tree) -> int:
        while (descriptor := try_lock(checkout_lock(repository))) is None:
            if self.stop.wait(0.1):
                raise Interrupted
        return descriptor

    def _work_in(self, place: Place) -> tuple[dict[str, Any], dict[str, Blob]]:
        agent, entry, tree = self.agent, place.entry, place.tree
        protected = {*_ALWAYS_PROTECTED, *agent.protect, entry.base_branch or "main"}
        protected.discard(entry.branch)
        guard = Guard(tree, entry, sorted(protected), self.scratch)
        environment = {**self.command.environment, **guard.environment()}
        environment |= {"A2A_BRANCH": entry.branch, "PWD": str(tree.root)}
        command = replace(self.command, directory=tree.root, environment=environment)
        self._say(f"on {entry.branch} from {entry.base[:12]}, in {tree.root}")
        if agent.setup:
            steps.set_up(agent.setup, command, self.run, self.log)
            place.note_set_up()
        if agent.setup or entry.included:
            place.ledger.save(entry)
        answer = self.run(command, self.log)
        message = f"{entry.title}\n\nA2A-Task: {entry.task_id}\n"
        commit = place.commit(place.verified_tip(), message)
        tree.set_refs({entry.branch_ref: commit, entry.keep_ref: commit})
        changed = tree.changed(entry.base, commit)
        entry.commit = commit if changed else None
        checked = self._check(place, changed, command)
        if checked:
            place.verified_tip()
        files, notes = patches(tree, entry)
        notes += [*guard.notes(), *self._push(place)]
        return described(answer, tree, entry, changed, checked, notes), files

    def _check(self, place: Place, changed: list[str], like: Command) -> dict[str, Any] | None:
        # What failed before is checked again, or a revision that mends nothing would pass.
        wanted = sorted({*changed, *place.entry.failed_check})
        files = [name for name in wanted if (place.tree.root / name).is_file()]
        if not (self.agent.check and files):
            return None
        self._say(f"checking {len(files)} file(s)")
        tree = place.tree
        before = tree.snapshot()
        checked = steps.check(self.agent.check, files, like, self.run, self.log)
        if rewritten := sorted(set(tree.changed(before, tree.snapshot())) & set(files)):
            # Its verdict is on other files than those of the commit.
            cause = f"the check rewrote {', '.join(rewritten[:20])}, and the commit lacks that"
            checked |= {
                "passed": False,
                "output": f"{checked['output'].rstrip()}\n{cause}".lstrip(),
            }
        place.entry.failed_check = [] if checked["passed"] else files
        return checked

    def _push(self, place: Place) -> Iterator[str]:
        entry, remote = place.entry, self.agent.push
        if remote and entry.commit:
            refspec = f"{entry.commit}:{entry.branch_ref}"
            repository = Tree(Path(self.agent.repo or ""))  # A remote's path may be relative.
            try:
                repository.raw("push", "--no-verify", "--", remote, refspec, timeout=_PUSH_SECONDS)
            except GitFailed as refusal:
                yield f"The branch was not pushed, and stays on the agent's machine: {refusal}"

    def _say(self, line: str) -> None:
        with suppress(OSError):
            self.log.write(os.fsencode(f"a2a-tui: {line}\n"))


def _settle(ledger: Ledger, entry: Entry) -> None:
    entry.state = "finished" if entry.commit else "stopped"
    ledger.save(entry)
