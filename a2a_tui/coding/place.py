"""Where a coding task is worked on: a worktree of its own, or the user's checkout."""

from abc import ABC, abstractmethod

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.ledger import Entry, Ledger
from a2a_tui.coding.tree import Tree
from a2a_tui.protocol.codes import ErrorCode


class BranchChanged(TaskFailed):
    def __init__(self, what: str, tree: Tree) -> None:
        super().__init__(f"BRANCH_CHANGED: {what}. Nothing was committed", ErrorCode.BRANCH_CHANGED)
        self.directory = tree.root


class Place(ABC):
    tree: Tree
    kept: str | None = None
    """A ref with the files that `close` took out of the user's checkout."""

    def __init__(self, repository: Tree, ledger: Ledger, entry: Entry) -> None:
        self.repository, self.ledger, self.entry = repository, ledger, entry

    @abstractmethod
    def open(self, earlier: Entry | None) -> None:
        """Put the task's branch in place, at its base."""

    def note_set_up(self) -> None:  # noqa: B027 - optional
        """What the files hold now is not the agent's work."""

    @abstractmethod
    def commit(self, tip: str, message: str) -> str:
        """The commit that holds the agent's work, which is the base if there is none."""

    def close(self) -> None:  # noqa: B027 - optional
        """Called whatever became of the task, unless its branch changed."""

    def verified_tip(self) -> str:
        entry, tree = self.entry, self.tree
        if not (tree.root / ".git").exists():
            raise TaskFailed("its worktree vanished during the run")
        # One call in the usual case; it fails if someone has deleted the branch.
        head = (tree.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").split()
        if head[1:] != [entry.branch_ref]:
            if (found := tree.branch()) != entry.branch:
                ending = found or "a detached HEAD"
                raise BranchChanged(f"it began on {entry.branch} and ended on {ending}", tree)
            head = [tree.commit_of(entry.keep_ref) or entry.base]
            tree.set_refs({entry.branch_ref: head[0]})
        if not tree.reaches(head[0], entry.base):
            raise BranchChanged(f"{entry.branch} no longer starts from {entry.base[:12]}", tree)
        return head[0]
