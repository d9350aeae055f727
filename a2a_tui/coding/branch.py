"""A task's branch as its reviewer sees it, and which branch continues which."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.coding.collisions import Collision, Progress
from a2a_tui.text import short_id


@dataclass(frozen=True)
class Branch:
    task_id: str
    agent: str
    title: str
    name: str
    state: str
    """running, open, merged, unchanged, stopped (it failed or was ended) or interrupted."""
    commit: str | None
    files: tuple[str, ...]
    """Its changes so far."""
    check: str | None
    """passed or failed."""
    check_output: str
    content: str
    """The id of a tree or a commit, which changes whenever its diff does."""
    is_iteration: bool
    continues: str | None
    """The task whose commit it starts from, if that still has a branch here."""
    continued_by: tuple[str, ...]
    repository: Path
    worktree: Path | None
    collisions: tuple[Collision, ...]
    base_branch: str | None
    base_conflicts: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def listed_title(self) -> str:
        return f"└ {self.title}" if self.continues else self.title

    @property
    def cautions(self) -> list[str]:
        """What to know before merging it."""
        found = ["Its check failed."] if self.check == "failed" else []
        found += self.warnings
        later = map(short_id, self.continued_by)
        return found + [f"{id} continues it, and is not part of this merge." for id in later]


def by_lineage(found: Sequence[Branch]) -> list[Branch]:
    """Each iteration moves up to follow what it continues."""
    places: dict[str | None, tuple[int, ...]] = {}
    for number, branch in enumerate(found):
        places[branch.task_id] = (*places.get(branch.continues, ()), number)
    return sorted(found, key=lambda branch: places[branch.task_id])


def parents_of(tasks: Sequence[Progress]) -> dict[str, str]:
    entries = [task.entry for task in tasks]
    makers = {entry.commit: entry.task_id for entry in entries}
    iterations = (entry for entry in entries if entry.first_base != entry.base)
    return {entry.task_id: makers[entry.base] for entry in iterations if entry.base in makers}
