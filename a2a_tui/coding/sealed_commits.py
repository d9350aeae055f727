"""Find the work of sealed tasks among commits that are about to reach someone else."""

from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.git_checkout import GitCheckout


def sealed_work(repository: GitCheckout, tip: str, known: str) -> list[Entry]:
    """Return the sealed tasks with work in `tip` that `known`, a rev-list argument, lacks.

    The trailer finds it after a squash, a rebase or a cherry-pick too.
    """
    if not (sealed := [entry for entry in Ledger(repository).entries() if entry.readers]):
        return []
    fields = "--format=%H%n%(trailers:key=A2A-Task,valueonly)"
    named = set(repository.git("rev-list", fields, tip, "--not", known, "--").split("\n"))
    return [e for e in sealed if named & {e.task_id, e.commit, e.unfinished, *e.earlier_commits}]


def sealed_ids_to_push(repository: GitCheckout, tip: str, remote: str) -> list[str]:
    """Return the ids of the sealed tasks whose work a push would be the first to carry there."""
    return sorted({each.task_id for each in sealed_work(repository, tip, f"--remotes={remote}")})
