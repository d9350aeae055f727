"""The commit that a task starts from."""

from collections.abc import Sequence
from itertools import pairwise

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.bus.record import Record
from a2a_tui.coding.ledger import BRANCHES, Entry, Ledger
from a2a_tui.coding.tree import Tree
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.text import one_line


def choose_base(
    repository: Tree, ledger: Ledger, agent: AgentConfig, lineage: Sequence[Record], entry: Entry
) -> None:
    """`lineage` is the task and then its ancestors."""
    wanted = agent.base or "HEAD"
    found = repository.ask("rev-parse", f"{wanted}^{{commit}}", "--abbrev-ref", wanted)
    if not found:
        raise TaskFailed(f"the code repository has no commit {wanted} to start from")
    entry.base, _, branch = found.partition("\n")
    entry.first_base, entry.base_branch = entry.base, branch if branch != "HEAD" else None
    for child, parent in pairwise(lineage):
        if child.request and child.request.relation == DELEGATION:
            return
        match parent.response.result if parent.response else None:
            case {"commit": str(commit), "changed_files": list()}:
                _continue_from(repository, ledger, agent, parent.id, commit, entry)
                return


def _continue_from(
    repository: Tree, ledger: Ledger, agent: AgentConfig, parent_id: str, commit: str, entry: Entry
) -> None:
    """Anyone can write a response, so its commit counts only if the repository agrees."""
    if parent := next((e for e in ledger.of_task(parent_id) if e.commit == commit), None):
        entry.first_base, entry.failed_check = parent.first_base, parent.failed_check
    elif commit == _pushed_commit(repository, agent, parent_id):
        entry.first_base = repository.ask("merge-base", entry.base, commit) or commit
    else:
        raise TaskFailed(
            f"its parent's commit {one_line(commit, 40)} was made elsewhere. For iterations "
            "to move between machines, give the agent --push REMOTE on each"
        )
    entry.base = commit


def _pushed_commit(repository: Tree, agent: AgentConfig, parent_id: str) -> str | None:
    branch = f"refs/heads/{BRANCHES}{parent_id}"
    if not agent.push or repository.ask("check-ref-format", branch) is None:
        return None
    tracking = f"refs/remotes/{agent.push}/{BRANCHES}{parent_id}"
    repository.ask("fetch", "--quiet", "--no-tags", "--", agent.push, f"+{branch}:{tracking}")
    return repository.commit_of(tracking)
