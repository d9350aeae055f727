"""Look on the disk for what a snapshot does not hold, and tell it from caches."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.coding.snapshot import Snapshot, take_snapshot
from a2a_tui.coding.tree import Tree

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


def find_ignored(tree: Tree, snapshot: Snapshot) -> Ignored:
    """Return all that the snapshot lacks, whatever the reason, in submodules too."""
    found = Ignored()
    _search(tree, snapshot, "", found)
    return found


def build_folder(path: str) -> str | None:
    """Return the folder on its path whose name says that it holds build output, if any."""
    folders = path.split("/")[:-1]
    depth = next((at for at, name in enumerate(folders) if name in _BUILD_FOLDERS), None)
    return None if depth is None else "/".join(folders[: depth + 1]) + "/"


def _search(tree: Tree, snapshot: Snapshot, prefix: str, found: Ignored) -> None:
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
                if path in submodules and os.path.exists(f"{item.path}/.git"):
                    inner = Tree(Path(item.path))
                    _search(inner, take_snapshot(inner, "HEAD"), f"{prefix}{path}/", found)
                elif path not in tracked_folders and _is_cache(item):
                    found.caches.append(f"{prefix}{path}/")
                else:
                    folders.append(f"{path}/")
            elif path in snapshot.files or not (item.is_symlink() or item.is_file()):
                continue
            elif item.name.endswith(_CACHE_ENDINGS):
                found.caches.append(prefix + path)
            else:
                found.files[prefix + path] = item.stat(follow_symlinks=False)


def _is_cache(folder: os.DirEntry[str]) -> bool:
    marks = (f"{folder.path}/{name}" for name in _CACHE_MARKS)
    return folder.name in _CACHE_FOLDERS or any(map(os.path.exists, marks))
