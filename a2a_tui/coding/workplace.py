"""Where a coding task is worked on: a worktree of its own, or the user's checkout."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.base_commit import newer_base
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.snapshot import Snapshot
from a2a_tui.coding.unfinished_merges import under_way
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.text import listed


class BranchChanged(TaskFailed):
    def __init__(self, what: str, tree: GitCheckout) -> None:
        super().__init__(f"BRANCH_CHANGED: {what}. Nothing was committed", ErrorCode.BRANCH_CHANGED)
        self.directory = tree.root


@dataclass(frozen=True)
class Work:
    """What an agent left, ready to be committed."""

    tree: str
    parents: Sequence[str]
    snapshot: Snapshot


class Place(ABC):
    tree: GitCheckout

    def __init__(self, repository: GitCheckout, ledger: Ledger, entry: Entry) -> None:
        self.repository, self.ledger, self.entry = repository, ledger, entry
        self.warnings: list[str] = []
        """For the task's result: what is not in the commit, and where it is."""
        self.kept: str | None = None
        """A ref with the files that `close` took out of the user's checkout."""

    @abstractmethod
    def open(self) -> None:
        """Put the task's branch in place, with the edits of `entry.resumed` if it has any."""

    @abstractmethod
    def note_set_up(self) -> None:
        """Record that what the files hold now is not the agent's work."""

    @abstractmethod
    def recover(self) -> None:
        """Clear away what the agent's git left if it was killed. None of its processes lives."""

    @abstractmethod
    def collect(self, tip: str) -> Work:
        """Return the agent's work, and add a warning for all that it leaves out."""

    def accept(self, commit: str) -> None:
        """Make this commit the task's."""
        self.tree.set_refs({self.entry.branch_ref: commit, self.entry.keep_ref: commit})

    @abstractmethod
    def close(self) -> None:
        """Give the place back, whatever became of the task, unless its branch changed."""

    def resumed_heads(self) -> list[str]:
        """Return the commit that the resumed edits were made on, and any that they merge."""
        resumed = self.entry.resumed
        return self.repository.git("rev-parse", f"{resumed}^@").split() if resumed else []

    def resume_merge(self, heads: Sequence[str]) -> None:
        if heads:
            (self.tree.git_dir / "MERGE_HEAD").write_text("".join(f"{head}\n" for head in heads))

    def verified_tip(self) -> str:
        """Return the branch's commit. Raises BranchChanged if the agent left its branch."""
        entry, tree = self.entry, self.tree
        self.recover()
        # One call in the usual case; it fails if someone has deleted the branch.
        head = (tree.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").split()
        if head[1:] != [entry.branch_ref]:
            if (found := tree.branch()) != entry.branch:
                raise BranchChanged(f"it began on {entry.branch} and {self._ending(found)}", tree)
            head = [tree.commit_of(entry.keep_ref) or entry.base]
            tree.set_refs({entry.branch_ref: head[0]})
        if not (tree.reaches(head[0], entry.base) or self._is_rebased(head[0])):
            raise BranchChanged(f"{entry.branch} no longer starts from {entry.base[:12]}", tree)
        return head[0]

    def _is_rebased(self, tip: str) -> bool:
        """Return whether an iteration has moved its whole line onto a newer commit of the base
        branch."""
        tree, entry = self.tree, self.entry
        return tree.reaches(tip, entry.first_base) and bool(newer_base(tree, entry, [tip]))

    def _ending(self, branch: str | None) -> str:
        if branch or not (command := under_way(self.tree)):
            return f"ended on {branch or 'a detached HEAD'}"
        rows = self.tree.paths("ls-files", "-z", "--unmerged")
        paths = listed(sorted({row.partition("\t")[2] for row in rows}))
        return f"stopped in the middle of a {command}" + (paths and f", with conflicts in {paths}")
