"""Choose the branches for a merge queue, and their order."""

from collections.abc import Collection, Iterator, Sequence

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.coding.base_commit import foreign_commits
from a2a_tui.coding.branch_ledger import BRANCHES, Ledger
from a2a_tui.coding.branch_summary import Branch
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.merge_and_clean import first_title
from a2a_tui.coding.merge_check import check_of
from a2a_tui.coding.merge_hooks import hook_cautions, obeyed_changes
from a2a_tui.coding.merge_queue import MergeQueue, QueuedBranch
from a2a_tui.coding.shared_checkout import uses_git_crypt
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.protocol.attempt import compete
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.protocol.task import State
from a2a_tui.tasks.conversation import last_step
from a2a_tui.text import short_id


def queue_of(bus: Bus, task_ids: Sequence[str], *, checked: bool | None) -> MergeQueue:
    """Return a queue of these steps' branches. With `checked` None, those that can be are."""
    found = {(b.repository, b.name): b for b in (code_review.branch(bus, id) for id in task_ids)}
    return MergeQueue(bus, _queued(bus, list(found.values()), checked))


def queue_of_all(
    bus: Bus, *, checked: bool | None, among: Collection[str] | None = None
) -> MergeQueue:
    """Return a queue of each line of iterations' last open branch, the oldest line first.

    A task starts after those that it depends on have ended, so they come before it. `among` holds
    it to the lines that these tasks belong to.
    """
    draft, everything = bus.pending().draft, code_review.branches(bus, compared=False)
    records = {b.task_id: record for b in everything if (record := locate(bus, draft, b.task_id))}
    lines = {task_id: _line(bus, draft, record) for task_id, record in records.items()}
    with_work = [b for b in everything if b.state in ("open", "merged") and b.task_id in lines]
    continued = {step.id for b in with_work for step in lines[b.task_id][1:]}
    unfinished = {s.id: r.id for r in open_records(draft) for s in _line(bus, draft, r)}
    ends = [b for b in with_work if b.task_id not in continued]
    age = {b.task_id: number for number, b in enumerate(everything)}
    ends.sort(key=lambda b: min(age[step.id] for step in lines[b.task_id] if step.id in age))
    attempts = [b for b in everything if b.attempt and b.state in ("running", "open", "merged")]
    chosen, left_out = [], []
    for end in (end for end in ends if end.state == "open"):
        line = lines[end.task_id]
        if among is not None and not any(step.id in among for step in line):
            continue
        rivals = [other.task_id for other in attempts if compete(end.attempt, other.attempt)]
        last = last_step(bus, draft, line[0])
        if reason := next(_objections(end, last, unfinished.get(end.task_id), rivals), None):
            left_out.append((end, reason))
        else:
            chosen.append(end)
    return MergeQueue(bus, _queued(bus, chosen, checked), left_out)


def _objections(
    branch: Branch, last: Record, later: str | None, rivals: Sequence[str]
) -> Iterator[str]:
    if later or last.state is not State.COMPLETED:
        yield f"{short_id(later or last.id)} has not completed"
    if rivals:
        yield f"{short_id(rivals[0])} is another attempt at the same prompt; pick one of them"
    repository = GitCheckout(branch.repository)
    if branch.base_branch != (target := repository.branch()) and target:
        entry = Ledger(repository).of_branch(branch.name)
        if entry and foreign_commits(repository, entry, "HEAD", target):
            start = branch.base_branch or entry.first_base[:12]
            yield f"it began on {start}, which has commits that {target} lacks"


def _line(bus: Bus, draft: Draft, record: Record) -> list[Record]:
    """Return a task and the steps whose work it carries on, the first of them last."""
    line = [record]
    for ancestor in ancestors(bus, draft, record):
        if (request := line[-1].request) and request.relation == DELEGATION:
            break
        line.append(ancestor)
    return line


def _queued(bus: Bus, branches: Sequence[Branch], checked: bool | None) -> list[QueuedBranch]:
    agents, found = bus.config().agents, []
    together = {branch.task_id for branch in branches}
    for branch in branches:
        repository, agent = GitCheckout(branch.repository), agents.get(branch.agent)
        if (entry := Ledger(repository).of_branch(branch.name)) is None:
            raise StateChanged(f"the record of {branch.name} is gone from {repository.root}")
        if (target := repository.branch()) is None or target.startswith(BRANCHES):
            raise StateChanged(f"check out the branch to merge into, in {repository.root}")
        check, warnings = check_of(agent), branch.cautions_among(together)
        if checked and not check:
            raise InputError(
                f"{branch.name} cannot be checked, as {branch.agent} has no check. Nothing was "
                f"merged. Add the agent again with --merge-check CMD, or leave out --checked"
            )
        if check and checked is None and uses_git_crypt(repository):
            warnings.append("It is not checked as merged: a new worktree lacks git-crypt's key.")
            check = None
        warnings += filter(None, [foreign_commits(repository, entry, "HEAD", target)])
        check = None if checked is False else check
        warnings += hook_cautions(repository, entry, obeyed := obeyed_changes(repository, entry))
        rivals = (short_id(b.task_id) for b in branches if compete(branch.attempt, b.attempt))
        warnings += (f"{id} is another attempt at the same prompt." for id in rivals)
        line = first_title(repository, entry, ["HEAD"]) if branch.is_iteration else ""
        found.append(
            QueuedBranch(branch, repository, entry, target, agent, check, warnings, obeyed, line)
        )
    return found
