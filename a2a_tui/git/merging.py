"""Three-way merges in memory, which touch no file, index or ref."""

from dataclasses import dataclass
from pathlib import Path

import pygit2

from a2a_tui.errors import BusError


@dataclass(frozen=True)
class Merged:
    tree: str | None
    """None if there are conflicts."""
    conflicts: tuple[str, ...] = ()


def merge_trees(repository: Path, ancestor: str, ours: str, theirs: str) -> Merged:
    """Each of the three names a tree or a commit."""
    try:
        git = pygit2.Repository(str(repository))
        old, one, other = (git[name].peel(pygit2.Tree) for name in (ancestor, ours, theirs))
        index = git.merge_trees(old, one, other)
        if index.conflicts is None:
            return Merged(str(index.write_tree(git)))
        paths = {entry.path for sides in index.conflicts for entry in sides if entry}
    except (pygit2.GitError, KeyError, ValueError) as error:
        raise BusError(f"cannot try a merge in {repository}: {error}") from None
    return Merged(None, tuple(sorted(paths)))
