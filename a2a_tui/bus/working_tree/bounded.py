"""What a working tree must change to follow the bus, unless that is past a limit."""

from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.text import one_line, size_in_words


class TooLarge(Exception):
    pass


class BoundedChanges:
    def __init__(self) -> None:
        self._overgrown: tuple[str | None, str, str | None] | None = None
        """The head, directory and tree last refused. Finding that out again takes a while."""

    def changes(self, head: Snapshot, tip: Snapshot) -> dict[str, tuple[Blob | None, Blob | None]]:
        if (known := self._overgrown) and known == _state(head, known[1], tip):
            raise _overgrown(known[1])
        changes, total = {}, 0
        for change in tip.trees.compare(head.tree, tip.tree):
            if change.is_unread:
                directory = "/".join(change.path.split("/")[:-1][:2])
                self._overgrown = _state(head, directory, tip)
                raise _overgrown(directory)
            changes[change.path] = change.old, change.new
        for path, (_, new) in changes.items():
            total += (size := new.size() if new else 0)
            if size > limits.FILE_BYTES:
                limit = size_in_words(limits.FILE_BYTES)
                raise TooLarge(f"{path} is over the limit of {limit}; `git pull` would write it")
            if total > limits.CHECKOUT_BYTES:
                limit = size_in_words(limits.CHECKOUT_BYTES)
                raise TooLarge(f"over {limit} of files are new; `git pull` would write them")
        return changes


def _state(head: Snapshot, directory: str, tip: Snapshot) -> tuple[str | None, str, str | None]:
    return head.tree, directory, tip.trees.subtree(tip.tree, directory)


def _overgrown(directory: str) -> TooLarge:
    return TooLarge(f"{one_line(directory)}/ nests or repeats directories past the limit")
