"""Edit a private copy of git's index, to be swapped in whole."""

import shutil
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from a2a_tui.git.blob import EXECUTABLE, FILE, Blob
from a2a_tui.git.command import run_git


class UnreadableIndex(OSError):
    """It is damaged, or in a form that libgit2 does not know."""


class IndexCopy:
    def __init__(self, index: Path, copy: Path) -> None:
        self._index, self._copy = index, copy
        copy.unlink(missing_ok=True)
        copy.with_name(f"{copy.name}.lock").unlink(missing_ok=True)
        if index.exists():
            # With its time: git trusts an entry's cached status only if the index is newer.
            shutil.copy2(index, copy)
        try:
            self._entries = self._open()
        except (pygit2.GitError, OSError, ValueError) as error:
            raise UnreadableIndex(str(error)) from None

    def _open(self) -> pygit2.Index:
        try:
            return pygit2.Index(str(self._copy))
        except pygit2.GitError as error:
            if "extension: 'link'" not in str(error):
                raise
        # The user's git has split it, by core.splitIndex, and only git can join it again.
        git_dir, env = self._index.parent, {"GIT_INDEX_FILE": str(self._copy)}
        joining = (f"--git-dir={git_dir}", "update-index", "--no-split-index")
        run_git(git_dir.parent, *joining, env=env)
        return pygit2.Index(str(self._copy))

    def blob_id(self, path: str) -> str | None:
        try:
            return str(self._entries[path].id)
        except KeyError:
            return None

    def set(self, path: str, blob: Blob | None) -> None:
        if blob:
            mode = FILE if blob.is_regular and blob.mode != EXECUTABLE else blob.mode
            self._entries.add(pygit2.IndexEntry(path, pygit2.Oid(hex=blob.id), FileMode(mode)))
        elif path in self._entries:
            self._entries.remove(path)

    def write(self) -> None:
        self._entries.write()

    def swap_in(self) -> None:
        self._copy.replace(self._index)
