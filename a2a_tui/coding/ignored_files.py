"""Look on the disk for what a snapshot does not hold, and tell it from caches."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.snapshot import Snapshot, take_snapshot
from a2a_tui.coding.untrusted_checkout import UntrustedCheckout
from a2a_tui.system.untrusted_files import linked_from_outside

_CACHE_FOLDERS = frozenset(
    {"node_modules", "__pycache__", ".gradle", ".next", ".nuxt", ".parcel-cache", ".turbo"}
)
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
"""Cargo, pytest, mypy, ruff, tox and venv put one of these in the folders that they make."""
_CACHE_ENDINGS = (".pyc", ".o", ".class", ".tsbuildinfo", ".eslintcache", ".DS_Store")
_BUILD_FOLDERS = frozenset({"build", "dist", "target", "out", "obj", "bin", "coverage", "_build"})


@dataclass
class Ignored:
    files: dict[str, os.stat_result] = field(default_factory=dict)
    caches: list[str] = field(default_factory=list)
    """Folders, with a final slash, and files that a tool makes again unasked."""
    repositories: list[str] = field(default_factory=list)
    """Folders with a .git of their own, other than submodules."""
    unreadable: list[str] = field(default_factory=list)


def find_ignored(tree: GitCheckout, snapshot: Snapshot) -> Ignored:
    """Return all that the snapshot lacks, whatever the reason, in submodules too."""
    found = Ignored()
    _search(tree, snapshot, "", found)
    if isinstance(tree, UntrustedCheckout) and any(s.st_nlink > 1 for s in found.files.values()):
        for path in linked_from_outside(tree.root):
            found.files.pop(path, None)
    return found


def unlock_files(root: Path, since: float = 0) -> None:
    """Give the owner access to what has lost it `since` then, so that it can be kept or removed."""
    with suppress(OSError):
        for item in list(os.scandir(root)):
            if item.name == ".git" or item.is_symlink():
                continue
            with suppress(OSError):  # Another owner's file stays as it is.
                status, needed = item.stat(), stat.S_IRWXU if item.is_dir() else stat.S_IRUSR
                is_shared = status.st_nlink > 1 and not item.is_dir()
                if needed & ~status.st_mode and status.st_ctime >= since and not is_shared:
                    os.chmod(item, status.st_mode | needed)
            if item.is_dir() and not is_cache(item.path):
                unlock_files(Path(item.path), since)


def survey(
    tree: GitCheckout,
    base: str,
    *,
    save_index_as: Path | None = None,
    is_likely_clean: bool = False,
) -> tuple[Snapshot, Ignored]:
    """Return a worktree's snapshot and all that it lacks, unlocking files if need be."""
    for is_unlocked in (False, True):
        snapshot = take_snapshot(
            tree, base, save_index_as=save_index_as, is_likely_clean=is_likely_clean
        )
        found = find_ignored(tree, snapshot)
        is_locked = any(not status.st_mode & stat.S_IRUSR for status in found.files.values())
        if is_unlocked or not (is_locked or snapshot.unreadable or found.unreadable):
            break
        unlock_files(tree.root)
    return snapshot, found


def build_folder(path: str) -> str | None:
    """Return the folder on its path whose name says that it holds build output, if any."""
    folders = path.split("/")[:-1]
    depth = next((at for at, name in enumerate(folders) if name in _BUILD_FOLDERS), None)
    return None if depth is None else "/".join(folders[: depth + 1]) + "/"


def _search(tree: GitCheckout, snapshot: Snapshot, prefix: str, found: Ignored) -> None:
    tracked_folders: set[str] = set()
    for path in snapshot.files:
        while (path := path.rpartition("/")[0]) and path not in tracked_folders:
            tracked_folders.add(path)
    folders, submodules = [""], set(snapshot.submodules)
    while folders:
        folder = folders.pop()
        try:
            items = list(os.scandir(f"{tree.root}/{folder}"))
        except PermissionError:
            found.unreadable.append(prefix + folder)
            continue
        for item in items:
            path = folder + item.name
            if item.name == ".git":
                found.repositories += [prefix + folder[:-1]] if folder else []
            elif item.is_dir(follow_symlinks=False):
                if path in submodules and (inner := tree.inner(path)):
                    _search(inner, take_snapshot(inner, "HEAD"), f"{prefix}{path}/", found)
                elif path not in tracked_folders and is_cache(item.path):
                    found.caches.append(f"{prefix}{path}/")
                else:
                    folders.append(f"{path}/")
            elif path in snapshot.files or not (item.is_symlink() or item.is_file()):
                continue
            elif item.name.endswith(_CACHE_ENDINGS):
                found.caches.append(prefix + path)
            else:
                found.files[prefix + path] = item.stat(follow_symlinks=False)


def is_cache(folder: str) -> bool:
    marks = (f"{folder}/{name}" for name in _CACHE_MARKS)
    return os.path.basename(folder) in _CACHE_FOLDERS or any(map(os.path.exists, marks))
