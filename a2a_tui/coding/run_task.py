"""Run one task in the code repository: branch, agent, commit, gate."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.assistant_settings import CHANGED_VARIABLE, SETTINGS, is_among
from a2a_tui.agents.handler import RetryLater, TaskFailed
from a2a_tui.agents.handler_process import Command, Interrupted, Log
from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.bus.task_record import Record
from a2a_tui.coding import setup_and_check
from a2a_tui.coding.base_commit import (
    base_warnings,
    before_own_changes,
    choose_base,
    move_base,
    newer_base,
)
from a2a_tui.coding.base_merge import begin_merge, conclude_merge
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.branch_protection import Guard, protected_branches
from a2a_tui.coding.committing import commit_work, push_branch
from a2a_tui.coding.files_so_far import note_workplace
from a2a_tui.coding.git_checkout import ABSENT, GitCheckout, GitFailed
from a2a_tui.coding.merge_and_clean import set_aside
from a2a_tui.coding.ports import worktree_port
from a2a_tui.coding.prevent_data_loss import keep_edits, take_inventory
from a2a_tui.coding.sealed_commits import sealed_ids_to_push, sealed_work
from a2a_tui.coding.shared_checkout import SharedCheckout, checkout_lock
from a2a_tui.coding.snapshot import take_snapshot
from a2a_tui.coding.task_result import described, patches, subject
from a2a_tui.coding.workplace import BranchChanged, Place
from a2a_tui.coding.worktree import Worktree
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import is_steer
from a2a_tui.protocol.request import Request
from a2a_tui.system.locks import try_lock
from a2a_tui.system.untrusted_files import entries_below
from a2a_tui.text import counted, listed, short_id


@dataclass(frozen=True)
class CodingJob:
    agent_name: str
    agent: AgentConfig
    lineage: Sequence[Record]
    """The task, then its ancestors."""
    command: Command
    run: setup_and_check.Run
    log: Log
    stop: threading.Event
    scratch: Path
    earlier: Sequence[tuple[Record, str]] = ()
    """The coding tasks that it comes after, with their commits."""

    def carry_out(self) -> tuple[dict[str, Any], dict[str, Blob]]:
        """Return the result, and the patches for its envelope."""
        try:
            with self._place() as place, worktree_port(place.tree.root) as port:
                guard = Guard(place.tree, place.entry)
                try:
                    answer, changed, checked = self._work_in(place, guard, port)
                finally:
                    with suppress(GitFailed, OSError):  # Its worktree may be gone.
                        place.warnings += guard.notes()
                entry, tree, remote = place.entry, place.tree, self.agent.coding.push
                entry.warnings = list(place.warnings)
                unpushed = []
                if remote and entry.commit:  # From the checkout: a remote's path may be relative.
                    unpushed = list(_push_unless_sealed(place.repository, entry, remote))
                start = before_own_changes(tree, entry)
                files, left_out = patches(tree, entry, start, bool(remote and not unpushed))
                notes = [*left_out, *unpushed, *base_warnings(tree, entry), *self._linked_output()]
            return described(answer, entry, changed, checked, [*place.warnings, *notes]), files
        except BusError as error:
            # The task's own failure: given back, it would stop every other agent's queue too.
            raise TaskFailed(f"git failed in the code repository: {error}") from None

    @contextmanager
    def _place(self) -> Iterator[Place]:
        record, repository = self.lineage[0], GitCheckout(Path(self.agent.repo))
        assert record.request_file
        ledger = Ledger(repository)
        with ExitStack() as stack:
            if self.agent.coding.shared_checkout:
                stack.callback(os.close, self._turn_in_checkout(repository))
            request, make_room = record.request_file.blob.id, partial(self._set_aside, repository)
            runs = [run for run in ledger.of_task(record.id) if run.request == request]
            entry = stack.enter_context(ledger.running(record.id, request, make_room))
            entry.agent, entry.title = self.agent_name, subject(_steered_request(self.lineage))
            if record.is_sealed:  # The title goes into commit messages, which outlive a permission.
                entry.title, entry.readers = f"Sealed task {short_id(record.id)}", [*record.readers]
            notes = choose_base(repository, ledger, self.agent, self.lineage, entry, self.earlier)
            _go_on_from(max(runs, key=lambda run: run.started, default=None), repository, entry)
            _refuse_sealed_start(repository, entry, record)
            begin_merge(repository, entry, self.lineage, self.agent.coding.base)
            entry.sandboxed = bool(self.agent.sandbox) or _builds_on_sandboxed(repository, entry)
            kind = SharedCheckout if self.agent.coding.shared_checkout else Worktree
            place: Place = kind(repository, ledger, entry)
            place.warnings += notes
            stack.callback(_settle, ledger, entry)
            place.open()
            try:
                yield place
            except BranchChanged:
                raise
            except BaseException as ending:
                place.verified_tip()
                self._close(place)
                if isinstance(ending, RetryLater):
                    _carry_over(place)
                raise
            self._close(place)

    def _set_aside(self, repository: GitCheckout, earlier: Entry) -> bool:
        """Make room for another run of an interrupted task. False if its worktree must stay."""
        try:
            removal = set_aside(repository, earlier)
        except BusError as error:
            self._say(f"the worktree of an earlier run stays: {error}")
            _settle(Ledger(repository), earlier)
            return False
        repository.set_refs({earlier.keep_ref: earlier.base})
        for note in removal.notes:
            self._say(f"of an earlier run, {note}")
        return True

    def _close(self, place: Place) -> None:
        place.close()
        for warning in place.warnings:
            self._say(warning)
        if place.kept:
            self._say(f"the checkout is as before; its files after the run are in {place.kept}")

    def _turn_in_checkout(self, repository: GitCheckout) -> int:
        while (descriptor := try_lock(checkout_lock(repository))) is None:
            if self.stop.wait(0.1):
                raise Interrupted
        return descriptor

    def _work_in(
        self, place: Place, guard: Guard, port: dict[str, str]
    ) -> tuple[dict[str, Any], list[str], dict[str, Any] | None]:
        """Return the agent's answer, the files that it changed, and the gate's verdict."""
        agent, entry, tree = self.agent, place.entry, place.tree
        resumed = {"A2A_RESUMED": "1"} if entry.carried_over else {}
        plain = setup_and_check.in_checkout(self.command, tree, entry, port | resumed)
        self._say(f"on {entry.branch} from {entry.base[:12]}, in {tree.root}")
        if entry.carried_over:
            self._say("it goes on from its edits before the rest")
        elif entry.merged_in:
            self._say(f"its files are merged with the base as of {entry.merged_in[:12]}")
        elif entry.resumed:
            self._say("it starts from the edits that its parent left")
        if agent.coding.setup:  # Unguarded, since it may install hooks.
            setup_and_check.set_up(agent.coding.setup, plain, self.run, self.log)
            place.note_set_up()
        hooks = (replace(tree) if agent.coding.setup else tree).hooks_dir
        hooks = hooks if hooks.is_dir() else place.repository.hooks_dir
        protected = sorted(protected_branches(agent, entry))
        environment = guard.install(self.scratch, hooks, protected, plain.environment)
        command = replace(plain, environment={**environment, **self._changed_settings(place)})
        note_workplace(self.scratch, tree, entry)
        answer = self.run(command, self.log)
        work = place.collect(place.verified_tip())
        conclude_merge(place, work)
        newer = newer_base(tree, entry, work.parents)
        hook, folder = hooks / "commit-msg", self.scratch / "message"
        commit = commit_work(
            place,
            work,
            partial(setup_and_check.message_hook, tree, hook, folder, plain, self.run, self.log),
        )
        if newer and newer != entry.merged_in:
            place.warnings.append(move_base(tree, entry, newer))
        changed = tree.changed(before_own_changes(tree, entry), work.tree)
        entry.commit = commit if changed or entry.merged_in else None
        checked = self._check(place, changed, command)
        return answer, changed, checked

    def _changed_settings(self, place: Place) -> dict[str, str]:
        """Return the variable that tells an assistant which of its settings are tasks' work."""
        if not isinstance(self.agent.kind, AcpKind | PresetKind):
            return {}
        tree, entry = place.tree, place.entry
        trunk = place.repository.commit_of(self.agent.coding.base or entry.base_branch or "HEAD")
        changed: set[str] = set()
        for start in {entry.base, entry.resumed or entry.base} - {trunk}:
            fork = (trunk and tree.ask("merge-base", trunk, start)) or entry.first_base
            found = {path for path in tree.changed(fork, start) if is_among(path, SETTINGS)}
            # After a squash merge, the base branch has the same file by another commit.
            changed |= found & set(tree.changed(trunk, start)) if found and trunk else found
        shortest = sorted(changed, key=lambda path: (len(path), path))
        # One of each name is enough to act on, and a variable's size is limited.
        named = (next((p for p in shortest if is_among(p, [name])), None) for name in SETTINGS)
        return {CHANGED_VARIABLE: json.dumps(sorted(set(filter(None, named))))}

    def _check(self, place: Place, changed: list[str], like: Command) -> dict[str, Any] | None:
        tree, entry = place.tree, place.entry
        # What failed before is checked again, or a revision that mends nothing would pass.
        wanted = sorted({*changed, *entry.failed_check})
        files = [name for name in wanted if (tree.root / name).is_file()]
        if not (self.agent.coding.check and files):
            return None
        self._say(f"running the check, for {counted(len(files), 'file')}")
        before = take_snapshot(tree, entry.base).tree
        checked = setup_and_check.check(self.agent.coding.check, files, like, self.run, self.log)
        place.verified_tip()
        made = tree.changes(before, take_snapshot(tree, entry.base).tree)
        checked = setup_and_check.failed_if_rewritten(checked, (change.path for change in made))
        if entry.worktree:
            entry.add_by_products(
                c for c in made if c.old_mode == ABSENT or c.path in entry.by_product_ids
            )
        entry.failed_check = [] if checked["passed"] else files
        return checked

    def _linked_output(self) -> Iterator[str]:
        output = self.scratch / "output"
        if links := [os.path.relpath(e, output) for e in entries_below(output) if e.is_symlink()]:
            yield f"Links in the output folder are not published: {listed(sorted(links))}."

    def _say(self, line: str) -> None:
        with suppress(OSError):
            self.log.write(os.fsencode(f"a2a-tui: {line}\n"))


def _steered_request(lineage: Sequence[Record]) -> Request:
    """Return the request that says what the task's commit is for. A steer only amends that."""
    request = lineage[0].body.request
    assert request
    for parent in lineage[1:]:
        if parent.body.result or not (parent.body.request and is_steer(request.id, parent.id)):
            break
        request = parent.body.request
    return request


def _refuse_sealed_start(repository: GitCheckout, entry: Entry, record: Record) -> None:
    """Raise if its patch would hold sealed work, and no reader of that has sealed this task."""
    if entry.start == entry.first_base:
        return
    by, found = (
        record.seal and record.seal.by,
        sealed_work(repository, entry.start, entry.first_base),
    )
    if closed := [each.task_id for each in found if by not in each.readers]:
        raise TaskFailed(
            f"it would start from the commits of {listed(closed)}, which is sealed. "
            "One of its readers can send this task"
        )


def _push_unless_sealed(repository: GitCheckout, entry: Entry, remote: str) -> Iterator[str]:
    """Push the branch, and yield a warning if that fails or needs a person's permission."""
    assert entry.commit
    ids = [entry.task_id] if entry.readers else sealed_ids_to_push(repository, entry.commit, remote)
    if not ids:
        yield from push_branch(repository, entry, remote)
        return
    yield (
        f"The branch was not pushed, as it holds the sealed work of {listed(ids)}. On the agent's "
        f"machine, `a2a-tui code pr {entry.task_id} --disclose` pushes it."
    )


def _carry_over(place: Place) -> None:
    """Keep the edits for the task's next run. A shared checkout has kept them as it closed."""
    entry, inventory = place.entry, take_inventory(place.repository, place.entry)
    if inventory and (inventory.edits or inventory.head != entry.base):
        keep_edits(place.repository, entry, inventory)
    entry.carried_over = entry.unfinished


def _go_on_from(earlier: Entry | None, repository: GitCheckout, entry: Entry) -> None:
    """Start from the edits of a run that was given back, unless a person has discarded them."""
    if not (earlier and earlier.carried_over) or earlier.discarded or earlier.commit:
        return
    if repository.commit_of(earlier.carried_over):
        entry.resumed = entry.carried_over = earlier.carried_over
        entry.base, entry.first_base = earlier.base, earlier.first_base
        entry.base_branch = earlier.base_branch


def _builds_on_sandboxed(repository: GitCheckout, entry: Entry) -> bool:
    """Return whether it starts from a sandboxed agent's work that the user has not merged."""
    if entry.start == entry.first_base:
        return False
    if not (sandboxed := [other for other in Ledger(repository).entries() if other.sandboxed]):
        return False
    new = set(repository.git("rev-list", entry.start, "--not", entry.first_base).split())
    return any(new & {other.commit, other.unfinished} for other in sandboxed)


def _settle(ledger: Ledger, entry: Entry) -> None:
    entry.state = "finished" if entry.commit else "stopped"
    ledger.save(entry)
