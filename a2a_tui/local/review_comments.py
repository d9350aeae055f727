"""A person's comments on lines of a task's changes, kept until they are sent back."""

import os
import time
from collections.abc import Iterable
from dataclasses import field
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, RecordKind
from a2a_tui.local.json_state import write_state
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import make_directory


@dataclass(frozen=True)
class Comment:
    task_id: str
    path: str
    first: int
    last: int
    is_on_removed: bool
    """Whether all its lines were removed. The numbers are then those of the old file."""
    quoted: tuple[str, ...]
    """The lines that it is about, each after its sign in the diff."""
    text: str = ""
    written: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: os.urandom(8).hex())

    @property
    def where(self) -> str:
        """Such as `line 4` or `removed lines 4-6`."""
        lines = f"lines {self.first}-{self.last}" if self.last > self.first else f"line {self.last}"
        return f"removed {lines}" if self.is_on_removed else lines


_RECORDS = RecordKind(
    Comment,
    "a review comment of yours cannot be read, and its task cannot be sent back",
    "Copy what is left of your text from the file, and write the comment again.",
)


class ReviewComments:
    """Each comment has a file, so the console and the command line need no lock between them."""

    def __init__(self, state: Path) -> None:
        self._directory = state / "comments"

    def on(self, task_ids: Iterable[str], *, skip_damaged: bool = False) -> list[Comment]:
        """Return the comments on these tasks, by file and line."""
        paths = [path for id in task_ids for path in self._directory.glob(f"{digest(id)}-*.json")]
        found = _RECORDS.intact(paths) if skip_damaged else filter(None, map(_RECORDS.read, paths))
        return sorted(found, key=lambda comment: (comment.path, comment.first, comment.written))

    def save(self, comment: Comment) -> None:
        make_directory(self._directory)
        write_state(self._path(comment), vars(comment), durable=True)

    def remove(self, comment: Comment) -> None:
        """Remove it, unless it has been edited since it was read."""
        if comment in _RECORDS.intact([path := self._path(comment)]):
            path.unlink(missing_ok=True)

    def damage(self) -> list[Damage]:
        return list(_RECORDS.damage(self._directory.glob("*.json")))

    def _path(self, comment: Comment) -> Path:
        return self._directory / f"{digest(comment.task_id)}-{comment.id}.json"
