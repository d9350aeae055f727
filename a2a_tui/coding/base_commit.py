"""The commit that a task starts from, and what becomes of it while the task runs.

The commits of an earlier task's subtasks and iterations are not followed, so `--after` must name
those tasks themselves.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.branch_ledger import BRANCHES, Entry, Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.open_branches import unmerged_files
from a2a_tui.coding.prevent_data_loss import keep_edits, take_inventory
from a2a_tui.coding.trial_merge import merge_commits
from a2a_tui.coding.unfinished_merges import under_way
from a2a_tui.git.command import NO_PROMPTS
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.text import counted, listed, one_line

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def choose_base(
    repository: GitCheckout,
    ledger: Ledger,
    agent: AgentConfig,
    lineage: Sequence[Record],
    entry: Entry,
    earlier: Sequence[tuple[Record, str]] = (),
) -> list[str]:
    """Set where the task starts, and return warnings about that.

    `lineage` is the task and then its ancestors. `earlier` are the coding tasks that it comes
    after, each with the commit that its response names.
    """
    wanted = agent.coding.base or "HEAD"
    found = repository.ask("rev-parse", f"{wanted}^{{commit}}", "--abbrev-ref", wanted)
    if not found:
        raise TaskFailed(f"the code repository has no commit {wanted} to start from")
    entry.base, _, branch = found.partition("\n")
    entry.first_base, entry.base_branch = entry.base, branch if branch not in ("HEAD", "") else None
    may_resume = True
    for child, parent in pairwise(lineage):
        if child.request and child.request.relation == DELEGATION:
            break
        match parent.body.result:
            case {"commit": str(commit), "changed_files": list()}:
                _continue_from(repository, ledger, agent, parent.id, commit, entry)
                return []
            case {"changed_files": list()} if by_hand := _commit_by_hand(ledger, parent):
                _continue_from(repository, ledger, agent, parent.id, by_hand, entry)
                return []
            case {"changed_files": list()}:
                may_resume = False  # It had the edits of any failed step, and undid them.
            case None if may_resume and _resume(repository, ledger, parent, entry):
                return []
    return _start_after(repository, ledger, agent, earlier, entry)


def newer_base(tree: GitCheckout, entry: Entry, heads: Sequence[str]) -> str | None:
    """Return the commit of the base branch that the agent merged or rebased onto, if it did."""
    heads = [head for head in heads if head != entry.base]
    if not (heads and entry.base_branch):
        return None
    copies = (f"refs/{kind}/{entry.base_branch}" for kind in ("heads", "remotes", "remotes/*"))
    trunks = tree.git("for-each-ref", "--format=%(objectname)", *copies).split()
    forks = (tree.ask("merge-base", head, *trunks) for head in reversed(heads) if trunks)
    return next((fork for fork in forks if fork and not tree.reaches(entry.base, fork)), None)


def move_base(tree: GitCheckout, entry: Entry, newer: str) -> str:
    """Count the task's changes from `newer`, and return the warning that says so."""
    taken = f"The agent took in {entry.base_branch} as of {newer[:12]}"
    if tree.reaches(newer, entry.base):
        entry.base = entry.first_base = newer
        return f"{taken}. That is now its base, and the patch applies there."
    entry.merged_in = entry.first_base = newer
    return f"{taken}. Those changes are not listed. Apply all-changes.patch to that commit."


def before_own_changes(tree: GitCheckout, entry: Entry) -> str:
    """Return the tree or commit against which only the task's own changes show."""
    return _merged_bases(tree, entry.base, entry.merged_in) if entry.merged_in else entry.base


def base_warnings(tree: GitCheckout, entry: Entry) -> Iterator[str]:
    """Yield how the base branch has moved away from the task's commit."""
    trunk = tree.commit_of(entry.base_branch) if entry.base_branch and entry.commit else None
    if not (trunk and entry.commit) or trunk == entry.first_base:
        return
    if foreign := foreign_commits(tree, entry, trunk, str(entry.base_branch)):
        yield foreign
    elif not tree.reaches(entry.commit, trunk):
        moved = f"{entry.base_branch} has moved since this work began"
        if conflicts := merge_commits(tree, trunk, entry.commit).conflicts:
            yield f"{moved}, and the two conflict in {listed(conflicts)}."
        else:
            yield f"{moved}. The two merge cleanly, but have not been checked together."


def foreign_commits(tree: GitCheckout, entry: Entry, target: str, name: str) -> str | None:
    """Return a warning if merging into `target` would bring in more than the task's own work."""
    count = int(tree.ask("rev-list", "--count", f"{target}..{entry.first_base}") or 0)
    lacks = f"{name} lacks {counted(count, 'commit')} that this work started from"
    return (
        f"{lacks} (up to {entry.first_base[:12]}). A merge brings that in too." if count else None
    )


@lru_cache(maxsize=256)
def _merged_bases(tree: GitCheckout, base: str, merged_in: str) -> str:
    """Return both merged. Files in conflict are the base branch's, whose changes are not ours."""
    merged = merge_commits(tree, base, merged_in)
    return (
        tree.grafted(merged.tree, merged_in, merged.conflicts) if merged.conflicts else merged.tree
    )


def _resume(repository: GitCheckout, ledger: Ledger, parent: Record, entry: Entry) -> bool:
    """Start from the edits of a parent that failed or was canceled here, if it made any."""
    request = parent.request_file.blob.id if parent.request_file else None
    ledger.refuse_if_damaged(parent.id)
    runs = [run for run in ledger.of_task(parent.id) if run.request == request]
    if not runs:
        return False
    run = max(runs, key=lambda run: run.started)
    with ledger.changing():
        if not ledger.is_live(run) and (inventory := take_inventory(repository, run)):
            tree = inventory.tree
            if under_way(tree) == "rebase" or not tree.reaches(inventory.head, run.base):
                # Half a rebase lacks some of its commits. Its branch has them all.
                tip = repository.commit_of(run.branch_ref) or run.base
                if tree.reaches(tip, run.base):
                    run.unfinished = tree.commit(f"{tip}^{{tree}}", [tip], "Unfinished", run.agent)
                    tree.keep(run.unfinished, run.name)
            elif inventory.edits or inventory.head != run.base:
                keep_edits(repository, run, inventory)
            ledger.save(run)
    if run.unfinished and repository.commit_of(run.unfinished):
        entry.base, entry.first_base, entry.resumed = run.base, run.first_base, run.unfinished
        return True
    return False


def _commit_by_hand(ledger: Ledger, parent: Record) -> str | None:
    """Return the commit that a person made for a parent whose agent had changed nothing."""
    request = parent.request_file.blob.id if parent.request_file else None
    runs = (run for run in ledger.of_task(parent.id) if run.request == request)
    return next((run.commit for run in runs if run.earlier_commits), None)


def _continue_from(
    repository: GitCheckout,
    ledger: Ledger,
    agent: AgentConfig,
    parent_id: str,
    commit: str,
    entry: Entry,
) -> None:
    """Start from a parent's commit. Anyone can write a response, so the repository must agree."""
    if parent := next((e for e in ledger.of_task(parent_id) if e.has_made(commit)), None):
        commit = parent.commit or commit
        entry.first_base, entry.failed_check = parent.first_base, parent.failed_check
    elif commit == _pushed_commit(repository, agent, parent_id):
        entry.first_base = repository.ask("merge-base", entry.base, commit) or commit
    else:
        raise TaskFailed(
            f"its parent's commit {one_line(commit, 40)} was made elsewhere. For iterations "
            "to move between machines, give the agent --push REMOTE on each"
        )
    entry.base = commit


def _start_after(
    repository: GitCheckout,
    ledger: Ledger,
    agent: AgentConfig,
    earlier: Sequence[tuple[Record, str]],
    entry: Entry,
) -> list[str]:
    """Start from the commits of earlier tasks, merged, and return warnings.

    Anyone can write a response, so a commit counts only if our ledger or our push remote has it
    as that task's.
    """
    trunk, trunk_name = entry.base, entry.base_branch or "the base"
    heads: dict[str, str] = {}
    merged: list[str] = []
    absent: list[str] = []
    unchecked: list[str] = []
    for step, named in earlier:
        ledger.refuse_if_damaged(step.id)
        run = next((e for e in ledger.of_task(step.id) if e.has_made(named)), None)
        commit = (run and run.commit) or named
        is_ours = run is not None or commit == _pushed_commit(repository, agent, step.id)
        if not (is_ours and repository.ask("merge-base", trunk, commit)):
            if _COMMIT_ID.fullmatch(commit) and repository.reaches(trunk, commit):
                merged.append(commit)
            else:
                absent.append(step.id)
        elif not (files := unmerged_files(repository, trunk, commit)):
            merged.append(commit)
        elif run and run.discarded:
            raise TaskFailed(
                f"it comes after {step.id}, whose branch was discarded. Send it again without "
                f"that task, or merge {run.keep_ref} and retry it"
            )
        else:
            heads[commit] = step.id
            if step.summary().check_failed:
                # Checked again, or this task would pass with the fault still in its branch.
                unchecked.append(step.id)
                entry.failed_check = sorted(
                    {*entry.failed_check, *(run.failed_check if run else files)}
                )
    if heads:
        if not all(any(repository.reaches(head, commit) for head in heads) for commit in merged):
            heads = {trunk: trunk_name} | heads
        entry.base = _merge_all(repository, heads, entry.agent, trunk_name)
        entry.first_base = repository.ask("merge-base", trunk, entry.base) or trunk
    warnings = [f"It builds on {listed(unchecked)}, whose check failed."] if unchecked else []
    if absent:
        warnings.append(
            f"It did not start from the commit of {listed(absent)}, which was made in another "
            "repository or on another machine. To share commits between machines, give the "
            "agents --push REMOTE."
        )
    return warnings


def _merge_all(repository: GitCheckout, heads: Mapping[str, str], author: str, trunk: str) -> str:
    """Return a commit that has all these commits, each given with its name for a message."""
    needed = repository.git("merge-base", "--independent", *heads).split()
    base, *others = (head for head in heads if head in needed)
    names = [heads[base]]
    for head in others:
        merged = merge_commits(repository, base, head)
        if merged.conflicts:
            raise TaskFailed(
                f"it cannot start from both {listed(names)} and {heads[head]}, which conflict in "
                f"{listed(merged.conflicts)}. Merge them into {trunk}, and then retry it"
            )
        message = f"Merge branch '{BRANCHES}{heads[head]}'\n"
        base = repository.commit(merged.tree, [base, head], message, author)
        names.append(heads[head])
    return base


def _pushed_commit(repository: GitCheckout, agent: AgentConfig, parent_id: str) -> str | None:
    branch = f"refs/heads/{BRANCHES}{parent_id}"
    if not agent.coding.push or repository.ask("check-ref-format", branch) is None:
        return None
    tracking = f"refs/remotes/{agent.coding.push}/{BRANCHES}{parent_id}"
    fetching = ("fetch", "--quiet", "--no-tags", "--", agent.coding.push, f"+{branch}:{tracking}")
    repository.run(*fetching, env=NO_PROMPTS, accept=range(256))
    return repository.commit_of(tracking)
