"""One repository's objects, refs and settings."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType, Option, RepositoryOpenFlag, RepositoryState, SortMode

from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import SUBMODULE, Blob

GitError = pygit2.GitError
_KINDS = {"blob": ObjectType.BLOB, "tree": ObjectType.TREE, "commit": ObjectType.COMMIT}

# Left alone, libgit2 keeps every pack that it has read mapped, and the process grows with them.
pygit2.option(Option.SET_MWINDOW_SIZE, 2**20)
pygit2.option(Option.SET_MWINDOW_MAPPED_LIMIT, 16 * 2**20)
pygit2.option(Option.SET_CACHE_MAX_SIZE, 2 * 2**20)


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: int
    message: str
    committer: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Repository:
    def __init__(self, root: Path) -> None:
        try:
            self._git = pygit2.Repository(str(root), RepositoryOpenFlag.NO_SEARCH)
        except (GitError, KeyError, ValueError) as error:
            raise InputError(
                f"cannot open the git repository at {root}: {error}. "
                "It must belong to you, and use SHA-1 objects and file refs (not reftable)."
            ) from None
        if self._git.is_bare:
            raise InputError(f"{root} is a bare repository; clone it with: a2a-tui join {root} DIR")
        if any(name.endswith((".promisor", ".partialclone")) for name in self.setting_names()):
            raise InputError(f"{root} is a partial clone; clone it again without --filter")
        self.root = Path(self._git.workdir).resolve()
        self.git_dir = Path(self._git.path).resolve()
        shared = self.git_dir / "commondir"
        self.common_dir = self.git_dir / (shared.read_text().strip() if shared.exists() else "")

    @staticmethod
    def make_writes_durable() -> None:
        pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)

    def forget_old_packs(self) -> None:
        """libgit2 keeps a deleted pack open, and its room on the disk taken."""
        with suppress(GitError):
            self._git = pygit2.Repository(str(self.root), RepositoryOpenFlag.NO_SEARCH)

    def setting(self, name: str) -> str | None:
        config = self._git.config
        return config[name] if name in config else None  # noqa: SIM401 - Config has no get

    def setting_names(self) -> list[str]:
        return [entry.name for entry in self._git.config]

    def has(self, object_id: str) -> bool:
        return self._git.odb.exists(object_id)  # `in` would inflate the whole object.

    def read(self, object_id: str) -> bytes:
        try:
            return self._git.odb.read(object_id)[1]
        except KeyError:
            raise BusError(f"git object {object_id} is missing from {self.root}") from None

    def write(self, kind: str, data: bytes) -> str:
        return str(self._git.odb.write(_KINDS[kind], data))

    def blob(self, object_id: str, mode: int) -> Blob:
        if mode == SUBMODULE:
            return Blob(object_id, bytes, int, mode)
        return Blob(object_id, partial(self.read, object_id), partial(self._size, object_id), mode)

    def commit(self, commit_id: str) -> Commit:
        commit = self._git[commit_id].peel(pygit2.Commit)
        author = commit.author
        return Commit(
            id=commit_id,
            tree=str(commit.tree_id),
            parents=tuple(map(str, commit.parent_ids)),
            author=author.raw_name.decode(errors="replace"),
            email=author.raw_email.decode(errors="replace"),
            time=author.time,
            message=commit.raw_message.decode(errors="replace"),
            committer=commit.committer.raw_name.decode(errors="replace"),
        )

    def commits(self, head: str, known: Iterable[str | None] = ()) -> list[str]:
        """The commits of `head` that no commit in `known` reaches, parents first."""
        return [str(commit.id) for commit in self._walk(head, known)]

    def commits_saying(self, words: str, head: str, known: str | None) -> list[str]:
        """Those of `commits` with these words in their message."""
        wanted = words.encode()
        return [str(c.id) for c in self._walk(head, [known]) if wanted in c.raw_message]

    def newest_first(self, head: str) -> Iterator[tuple[str, int]]:
        """Each commit of `head` with the time it was committed, read only as far as asked."""
        return ((str(c.id), c.commit_time) for c in self._git.walk(head, SortMode.NONE))

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision, as git spells them, stands for."""
        try:
            return str(self._git.revparse_single(revision).peel(pygit2.Commit).id)
        except (GitError, KeyError, ValueError) as error:
            if "ambiguous" in str(error):
                raise InputError(f"several ids start with '{revision}'; give more of it") from None
            return None

    def reaches(self, head: str, ancestor: str) -> bool:
        return head == ancestor or self._git.descendant_of(head, ancestor)

    def merge_base(self, one: str, other: str) -> str | None:
        base = self._git.merge_base(one, other)
        return str(base) if base else None

    def ref(self, name: str) -> str | None:
        try:
            return str(self._git.references[name].resolve().target)
        except KeyError:
            return None

    def ref_target(self, name: str) -> str | None:
        """The name that a symbolic ref stands for."""
        reference = self._git.references.get(name)
        return reference.target if reference and isinstance(reference.target, str) else None

    def set_ref(self, name: str, commit_id: str) -> None:
        self._git.create_reference_direct(name, commit_id, True, message="a2a-tui")

    def delete_ref(self, name: str) -> None:
        if name in self._git.references:
            self._git.references.delete(name)

    @property
    def is_shallow(self) -> bool:
        return self._git.is_shallow

    @property
    def is_mid_operation(self) -> bool:
        """A merge, rebase, revert or bisect is under way."""
        return self._git.state() != RepositoryState.NONE

    def _walk(self, head: str, known: Iterable[str | None]) -> pygit2.Walker:
        walker = self._git.walk(head, SortMode.TOPOLOGICAL | SortMode.REVERSE)
        for commit_id in filter(None, known):
            walker.hide(commit_id)
        return walker

    def _size(self, object_id: str) -> int:
        return self._git.odb.read_header(object_id)[1]
