"""Restore checked-out files that were cut short, so that none passes for someone's edit."""

import json
import os
from contextlib import suppress

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.working_tree.disk_view import Disk
from a2a_tui.git.blob import Blob
from a2a_tui.git.damaged_objects import keep_aside, note_repair
from a2a_tui.protocol.layout import Layout
from a2a_tui.system.files import write_whole
from a2a_tui.text import one_line


def restore_if_cut(
    clone: Clone, layout: Layout, path: str, on_disk: Blob | None, whole: Blob | None
) -> bool:
    """Put `whole` back if the bus file at `path` is what damage left of it."""
    if not (on_disk and whole and on_disk != whole and on_disk.is_regular and whole.is_regular):
        return False
    if not layout.holds(path) or on_disk.size() > whole.size():
        return False
    if not _is_cut(on_disk.read(), whole.read()):
        return False
    location, git_dir = clone.root / path, clone.repository.git_dir
    with suppress(OSError):  # It is no edit even if it cannot be restored just now.
        if os.access(location, os.R_OK):
            mode = location.stat().st_mode
            keep_aside(git_dir, location)
            write_whole(location, whole.read())
            location.chmod(mode)
            note_repair(git_dir, f"{one_line(path)} was cut short, and is restored from git.")
    return True


def restore_all_cut(clone: Clone, head: Snapshot) -> None:
    disk = Disk(clone.root, head)
    for path, whole in clone.trees.walk(head.tree, "").items():
        restore_if_cut(clone, head.layout, path, disk.blob(path), whole)


def _is_cut(data: bytes, whole: bytes) -> bool:
    """Whether a crash cut `whole` short to `data`.

    A person who deletes the end of a file leaves whole lines, or JSON that can be read.
    """
    start = data.rstrip(b"\0")
    if not whole.startswith(start):
        return False
    if not start or start != data:
        return True
    with suppress(ValueError, RecursionError):
        json.loads(data)
        return False
    is_json = whole.lstrip().startswith(b"{") and whole.rstrip().endswith(b"}")
    return is_json or not (data.endswith(b"\n") or whole[len(data) :].isspace())
