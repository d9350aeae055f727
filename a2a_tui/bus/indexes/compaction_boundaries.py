"""The way from one commit to another, with each compaction on it as a stretch of its own."""

from collections.abc import Iterator

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.trees import Change
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.commit_trailers import COMPACTED


@dataclass(frozen=True)
class Stretch:
    """The changes from one commit to a later one."""

    changes: Iterator[Change]
    end: Snapshot
    is_compaction: bool = False


def stretches(clone: Clone, base: str | None, tip: Snapshot) -> Iterator[Stretch]:
    """Split the way from `base` to the tip, with each compaction as a stretch of its own."""
    repository, compare = clone.repository, clone.trees.compare
    tree = repository.commit(base).tree if base else None
    for commit in repository.commits_saying(COMPACTED, tip.commit, base) if tip.commit else ():
        for parent in map(clone.snapshot, repository.commit(commit).parents[:1]):
            after = clone.snapshot(commit)
            yield Stretch(compare(tree, parent.tree), parent)
            yield Stretch(compare(parent.tree, after.tree), after, is_compaction=True)
            tree = after.tree
    yield Stretch(compare(tree, tip.tree), tip)
