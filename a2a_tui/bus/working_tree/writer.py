"""Work out what the working tree must change, and write it so that nobody sees half a change."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import EXECUTABLE, SUBMODULE, SYMLINK, Blob
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import STAGING, Layout, Place
from a2a_tui.system.files import crosses_link, remove_tree
from a2a_tui.text import one_line, size_in_words

# Whatever a file depends on comes first: attachments before a request, output before archiving.
_ORDER = {Place.RESPONSE: 1, Place.ARCHIVE: 2, Place.PROCESSING: 3, Place.INBOX: 4}
# Plain agents stage beside us, so only a directory of our own is ever cleared.
_OURS = f"{STAGING}/.a2a-tui"


def write_files(root: Path, layout: Layout, changes: Mapping[str, Blob | None]) -> None:
    try:
        if changes:
            _stage_and_move(root, layout, changes)
    finally:
        _clear_staging(root)


def _stage_and_move(root: Path, layout: Layout, changes: Mapping[str, Blob | None]) -> None:
    staging = root / _OURS
    if crosses_link(root, f"{_OURS}/"):
        raise OSError(f"{STAGING} is a symbolic link")
    remove_tree(staging)
    staging.mkdir(parents=True)
    moves: dict[str, tuple[int, Path]] = {}
    for number, (path, blob) in enumerate(changes.items()):
        if blob is None:
            continue
        place, task_id = layout.locate(path) or (None, "")
        envelope = layout.envelope(task_id)
        if place is Place.ENVELOPE and path.startswith(envelope) and not (root / envelope).exists():
            folder = moves.setdefault(envelope, (0, staging / str(number)))[1]
            staged = folder / path[len(envelope) + 1 :]
            if crosses_link(root, staged.relative_to(root).as_posix()):
                raise OSError("an envelope holds a link and a directory of one name")
            staged.parent.mkdir(parents=True, exist_ok=True)
        else:
            staged = staging / str(number)
            moves[path] = (_ORDER.get(place, 0) if place else 0, staged)
        _write(staged, blob)
    leaving = {path for path, blob in changes.items() if blob is None}
    requests = {p for p in leaving if p.rpartition("/")[0] in (layout.inbox, layout.processing)}
    for path in leaving - requests:
        _remove(root, layout, path)
    for path, (_, staged) in sorted(moves.items(), key=lambda move: move[1][0]):
        name = path.rpartition("/")[2]
        for queue in (layout.inbox, layout.processing):
            if f"{queue}/{name}" in requests and layout.locate(path):
                _remove(root, layout, f"{queue}/{name}")
        if crosses_link(root, path):
            raise OSError(f"{path} lies behind a symbolic link")
        if not os.path.isdir(parent := os.path.dirname(target := f"{root}/{path}")):
            os.makedirs(parent, exist_ok=True)
        if not (os.path.isdir(target) and staged.is_dir() and not staged.is_symlink()):
            staged.replace(target)
    for path in requests:
        _remove(root, layout, path)


def _clear_staging(root: Path) -> None:
    if not crosses_link(root, f"{_OURS}/"):
        remove_tree(root / _OURS)
        with suppress(OSError):
            (root / STAGING).rmdir()


def _write(path: Path, blob: Blob) -> None:
    if blob.mode == SUBMODULE:
        path.mkdir()
    elif blob.mode == SYMLINK:
        os.symlink(blob.read().replace(b"\0", b"")[:4000] or b".", path)
    else:
        mode = 0o777 if blob.mode == EXECUTABLE else 0o666
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.writelines(blob.pieces())


def _remove(root: Path, layout: Layout, path: str) -> None:
    if crosses_link(root, path):
        return
    (root / path).unlink(missing_ok=True)
    with suppress(OSError):
        while (path := path.rpartition("/")[0]) and path not in layout.queues:
            (root / path).rmdir()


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
