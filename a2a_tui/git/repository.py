"""One repository's objects, refs and settings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

import pygit2
from pygit2.enums import ObjectType, Option, RepositoryOpenFlag, RepositoryState, SortMode

from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import SUBMODULE, Blob, id_of
from a2a_tui.git.blob_streaming import CHANGED, LARGE_BYTES, read_large, write_large
from a2a_tui.git.damaged_objects import Unrepaired, is_whole_object, keep_aside
from a2a_tui.git.repository_formats import unsupported_format

GitError = pygit2.GitError
P = ParamSpec("P")
T = TypeVar("T")
_READ_ERRORS = (GitError, KeyError, ValueError, OSError)
_KINDS = {"blob": ObjectType.BLOB, "tree": ObjectType.TREE, "commit": ObjectType.COMMIT}
_REOPEN_BYTES = 16 * 2**20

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
    committed_at: int

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def _repairing(
    read: "Callable[Concatenate[Repository, P], T]",
) -> "Callable[Concatenate[Repository, P], T]":
    """Wrap a read so that, if it fails, the repository is repaired and read again."""

    @wraps(read)
    def reading(self: "Repository", /, *arguments: P.args, **options: P.kwargs) -> T:
        with suppress(*_READ_ERRORS):
            return read(self, *arguments, **options)
        self.repair()
        try:
            return read(self, *arguments, **options)
        except KeyError as error:
            raise Unrepaired(f"git object {error.args[0]} is missing from {self.root}") from None
        except (GitError, ValueError) as error:
            raise Unrepaired(
                f"git cannot read {self.root}: {error}. Run `git fsck` there."
            ) from None

    return reading


def cached_in_repository(
    most: int,
) -> "Callable[[Callable[[Repository, str], T]], Callable[[Repository, str], T]]":
    """Like `lru_cache`, which would keep each repository's files open after its last use."""

    def wrap(work_out: "Callable[[Repository, str], T]") -> "Callable[[Repository, str], T]":
        @wraps(work_out)
        def cached(repository: "Repository", key: str) -> T:
            if work_out not in repository.caches:
                repository.caches[work_out] = lru_cache(most)(partial(work_out, repository))
            return cast(T, repository.caches[work_out](key))

        return cached

    return wrap


def _open(root: Path) -> pygit2.Repository:
    git = pygit2.Repository(str(root), RepositoryOpenFlag.NO_SEARCH)
    # These refer back to it, so it would stay open after its last use, until a full collection.
    for unused in ("branches", "references", "remotes", "submodules"):
        vars(git).pop(unused, None)
    return git


class Repository:
    def __init__(self, root: Path) -> None:
        self.repair: Callable[[], bool] = lambda: False
        """Repairs what is damaged, and returns whether anything was. A bus clone sets it."""
        self.caches: dict[object, Callable[[str], object]] = {}
        self._is_only_copy = False
        self._bytes_read = 0
        try:
            self._git = _open(root)
        except (GitError, KeyError, ValueError) as error:
            if unsupported := unsupported_format(root, str(error)):
                raise unsupported from None
            if "config" in str(error).replace(str(root), ""):
                raise Unrepaired(
                    f"git's settings for {root} cannot be read: {error}. Mend that file. If it is "
                    ".git/config, you can move it aside and run: git init && git remote add "
                    "origin URL"
                ) from None
            raise InputError(
                f"cannot open the git repository at {root}: {error}. It must belong to you."
            ) from None
        if self._git.is_bare:
            raise InputError(f"{root} is a bare repository; clone it with: a2a-tui join {root} DIR")
        if any(name.endswith((".promisor", ".partialclone")) for name in self.setting_names()):
            raise InputError(f"{root} is a partial clone; clone it again without --filter")
        self.root = Path(self._git.workdir).resolve()
        self.git_dir = Path(self._git.path).resolve()
        shared = self.git_dir / "commondir"
        self.common_dir = self.git_dir / (shared.read_text().strip() if shared.exists() else "")

    def make_writes_durable(self) -> None:
        """Fsync each write from now on, for a repository that holds the only copy of what is
        written."""
        self._is_only_copy = True
        pygit2.option(Option.ENABLE_FSYNC_GITDIR, True)

    def reopen(self) -> None:
        """Open the repository anew.

        libgit2 keeps a deleted or damaged pack open, and its room on the disk taken. For each
        open pack it also keeps up to 16 MiB of what was read, which no option limits.
        """
        self._bytes_read = 0
        with suppress(GitError):
            self._git = _open(self.root)

    def setting(self, name: str) -> str | None:
        config = self._git.config
        return config[name] if name in config else None  # noqa: SIM401 - Config has no get

    def setting_names(self) -> list[str]:
        return [entry.name for entry in self._git.config]

    def has(self, object_id: str) -> bool:
        return self._git.odb.exists(object_id)  # `in` would inflate the whole object.

    def is_stored(self, object_id: str) -> bool:
        """Return whether it need not be written.

        With a remote, the push finds out if it is damaged.
        """
        return not self._clear_if_damaged(object_id) and self.has(object_id)

    @_repairing
    def read(self, object_id: str) -> bytes:
        """Return an object's content. Its hash is checked, which ties it to a signed commit."""
        return self._counted(self._git.odb.read(object_id)[1])

    @_repairing
    def read_tree(self, tree_id: str) -> bytes:
        """Like `read`, but quicker for a wide directory.

        libgit2's check of the hash also looks for collisions, as git did when it fetched.
        """
        pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, False)
        try:
            data = self._git.odb.read(tree_id)[1]
        finally:
            pygit2.option(Option.ENABLE_STRICT_HASH_VERIFICATION, True)
        if id_of("tree", data) != tree_id:
            raise GitError(f"object {tree_id} is no tree with that hash")
        return self._counted(data)

    def _counted(self, data: bytes) -> bytes:
        self._bytes_read += len(data)
        if self._bytes_read > _REOPEN_BYTES:
            self.reopen()
        return data

    def write(self, kind: str, data: bytes) -> str:
        written = str(self._git.odb.write(_KINDS[kind], data))
        if self._clear_if_damaged(written):  # libgit2 writes nothing where a file exists.
            self._git.odb.write(_KINDS[kind], data)
        return written

    def write_blob(self, blob: Blob) -> None:
        if blob.size() > LARGE_BYTES:
            write_large(self.common_dir / "objects", blob, durable=self._is_only_copy)
        elif self.write("blob", blob.read()) != blob.id:
            raise BusError(CHANGED)

    def _clear_if_damaged(self, object_id: str) -> bool:
        if self._is_only_copy:
            path = self.common_dir / "objects" / object_id[:2] / object_id[2:]
            with suppress(FileNotFoundError):
                if not is_whole_object(path):
                    keep_aside(self.git_dir, path)
                    path.unlink()
                    return True
        return False

    def blob(self, object_id: str, mode: int) -> Blob:
        if mode == SUBMODULE:
            return Blob(object_id, bytes, int, mode)
        read, size = partial(self.read, object_id), partial(self._size, object_id)
        return Blob(object_id, read, size, mode, partial(self.stream, object_id))

    def stream(self, blob_id: str) -> Iterator[bytes]:
        """Yield a blob's content, a large one in pieces."""
        if (size := self._size(blob_id)) > LARGE_BYTES:
            yield from read_large(self.git_dir, blob_id, size, self.repair)
        else:
            yield self.read(blob_id)

    @_repairing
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
            committed_at=commit.commit_time,
        )

    @_repairing
    def commits(self, head: str, known: Iterable[str | None] = ()) -> list[str]:
        """Return the commits of `head` that no commit in `known` reaches, parents first."""
        return [str(commit.id) for commit in self._walk(head, known)]

    @_repairing
    def commits_saying(self, words: str, head: str, known: str | None) -> list[str]:
        """Return those of `commits` with these words in their message."""
        wanted = words.encode()
        return [str(c.id) for c in self._walk(head, [known]) if wanted in c.raw_message]

    def newest_first(self, head: str) -> Iterator[tuple[str, int]]:
        """Yield each commit of `head` with the time it was committed, read only as far as asked."""
        given = set()
        for is_last_try in (False, True):
            try:
                for commit in self._git.walk(head, SortMode.NONE):
                    if commit.id not in given:
                        given.add(commit.id)
                        yield str(commit.id), commit.commit_time
                return
            except _READ_ERRORS as error:
                if is_last_try:
                    raise Unrepaired(f"git cannot read {self.root}: {error}") from None
                self.repair()

    def resolve(self, revision: str) -> str | None:
        """Return the commit that a revision, as git spells them, stands for."""
        try:
            return str(self._git.revparse_single(revision).peel(pygit2.Commit).id)
        except (GitError, KeyError, ValueError) as error:
            if "ambiguous" in str(error):
                raise InputError(f"several ids start with '{revision}'; give more of it") from None
            return None

    @_repairing
    def reaches(self, head: str, ancestor: str) -> bool:
        return head == ancestor or self._git.descendant_of(head, ancestor)

    @_repairing
    def merge_base(self, one: str, other: str) -> str | None:
        base = self._git.merge_base(one, other)
        return str(base) if base else None

    @_repairing
    def ref(self, name: str) -> str | None:
        try:
            return str(self._git.lookup_reference(name).resolve().target)
        except KeyError:
            return None

    @_repairing
    def ref_target(self, name: str) -> str | None:
        """Return the name that a symbolic ref stands for."""
        reference = self._reference(name)
        return reference.target if reference and isinstance(reference.target, str) else None

    def set_ref(self, name: str, commit_id: str) -> None:
        self._git.create_reference_direct(name, commit_id, True, message="a2a-tui")

    def delete_ref(self, name: str) -> None:
        if reference := self._reference(name):
            reference.delete()

    def _reference(self, name: str) -> pygit2.Reference | None:
        try:
            return self._git.lookup_reference(name)
        except (KeyError, pygit2.InvalidSpecError):
            return None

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

    @_repairing
    def _size(self, object_id: str) -> int:
        return self._git.odb.read_header(object_id)[1]
