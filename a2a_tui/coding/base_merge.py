"""Merge the base branch into an iteration's files, so that its agent can mend it by edits alone.

The merge is handed over as unfinished work is: a commit of the files, with both sides as parents.
"""

from collections.abc import Iterator, Sequence

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.base_commit import newer_base
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.trial_merge import merge_commits
from a2a_tui.coding.unfinished_merges import conflict_markers
from a2a_tui.coding.workplace import Place, Work
from a2a_tui.protocol.conversation import MERGE_BASE
from a2a_tui.text import listed


def asks_for_merge(record: Record) -> bool:
    request = record.body.request
    return request is not None and request.params.get(MERGE_BASE) is True


def begin_merge(
    repository: GitCheckout, entry: Entry, lineage: Sequence[Record], configured_base: str | None
) -> None:
    """Have the task start from its line merged with the base, if its request asks for that."""
    heads = repository.git("rev-parse", f"{entry.resumed}^@").split() if entry.resumed else []
    is_under_way = bool(heads[1:]) and any(map(asks_for_merge, lineage))
    if not (is_under_way or asks_for_merge(lineage[0])):
        return
    branch, trunk = _trunk(repository, entry, configured_base)
    if is_under_way:  # An earlier step or run was given the merge, and did not finish it.
        entry.base_branch = branch
        entry.merged_in = newer_base(repository, entry, heads[1:])
    elif repository.ask("merge-base", trunk, entry.start) not in (None, trunk, entry.base):
        files = merge_commits(repository, entry.start, trunk).tree
        parents = [heads[0] if heads else entry.base, trunk]
        entry.resumed = repository.commit(files, parents, "Unfinished merge", entry.agent)
        entry.base_branch, entry.merged_in = branch, trunk


def conclude_merge(place: Place, work: Work) -> None:
    """Count the line's changes from the merged base. Fails while conflict markers are left."""
    tree, entry = place.tree, place.entry
    if not (trunk := entry.merged_in):
        return
    name = entry.base_branch or "the base"
    if not any(tree.reaches(parent, trunk) for parent in work.parents):
        entry.merged_in = None
        place.warnings.append(f"The agent undid the merge with {name} that it was given.")
    elif markers := conflict_markers(tree, trunk, work.tree):
        raise TaskFailed(
            f"the agent left conflicts with {name} in {listed(markers)}. Nothing was committed. "
            "Send this task back with `code fix`, and the agent carries on from its edits"
        )
    else:
        entry.first_base = trunk
        place.warnings += _unmarked_conflicts(tree, entry.base, trunk, work.tree, name)


def _trunk(repository: GitCheckout, entry: Entry, configured: str | None) -> tuple[str | None, str]:
    """Return the branch to merge, and its commit. Only this machine's own records choose it."""
    parent = next((e for e in Ledger(repository).entries() if e.commit == entry.base), None)
    tried = parent.merge_failure.target if parent and parent.merge_failure else None
    # Without --base, the user may have checked out another branch since the line began.
    began_on = parent.base_branch if parent and not configured else None
    for branch in filter(None, (tried, began_on)):
        if commit := repository.commit_of(f"refs/heads/{branch}"):
            return branch, commit
    return entry.base_branch, repository.commit_of(configured or "HEAD") or entry.base


def _unmarked_conflicts(
    tree: GitCheckout, ours: str, trunk: str, files: str, name: str
) -> Iterator[str]:
    """Yield a warning for binary and deleted files in which git's choice of a side stands."""
    merged = merge_commits(tree, ours, trunk)
    if untouched := sorted(set(merged.conflicts) - set(tree.changed(merged.tree, files))):
        yield (
            f"The conflict with {name} in {listed(untouched)} had no markers, and the agent left "
            "it as git did. See that the right side was kept."
        )
