"""The bus as of one commit."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Protocol

from a2a_tui.bus.sealed_message import Opened, Sealer
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.git.trees import Trees
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.layout import ENVIRONMENT, Layout, Place
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response

SHOWN_BYTES = 200_000
RemovedAuthor = Callable[[str, Place, Blob, str | None], str | None]
"""Takes a task's id, and one of its files with the name that the file gives as its author's."""


@dataclass(frozen=True, slots=True)
class File:
    path: str
    blob: Blob

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


class Files(Protocol):
    """A commit, a draft of the next ones, or the working tree."""

    layout: Layout
    sealing: "Sealing | None"

    def blob(self, path: str) -> Blob | None: ...
    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]: ...
    def folders(self, directory: str) -> list[str]: ...
    def walk(self, directory: str) -> dict[str, Blob]: ...

    def has_unread(self, directory: str) -> bool: ...

    def removed_author(
        self, task_id: str, place: Place, blob: Blob, named: str | None
    ) -> str | None:
        """Return the partner who wrote a file after being removed, so that it does not count."""


class Sealing(Protocol):
    """The keys of the clone that a view of the bus belongs to. `bus/sealing.py` provides them."""

    @property
    def me(self) -> str: ...
    @property
    def version(self) -> str:
        """Changes when this clone may have come to open more or less, so that caches start anew."""

    def open(self, blob: Blob, stored: Request | Response) -> Opened:
        """Return a sealed message in the clear, checked. Raises Locked or BrokenSeal."""

    def decrypt(self, ciphertext: bytes) -> bytes:
        """Return the clear text of a bare age file. Raises BusError."""

    def readers_for(self, files: Files, agent: str | None, named: Sequence[str]) -> set[str]:
        """Return who must be able to read a task for this agent. Raises NoKey."""

    def without_removed(self, readers: Iterable[str]) -> frozenset[str]:
        """Return those of these who were not removed from the bus."""

    def require_keys(self, readers: Collection[str]) -> None:
        """Raise NoKey unless something can be sealed to each of these."""

    def removed(self) -> frozenset[str]:
        """Return the partners whose removal this clone follows."""

    def owners_manifests(self) -> list[Manifest]:
        """Return the manifests, whatever anyone but their owners has done to them."""

    def keys_of(self, readers: Iterable[str]) -> dict[str, list[str]]: ...
    def sealer(self) -> Sealer: ...
    def last_seen(self, tip: "Snapshot", task_id: str) -> "Snapshot | None": ...


class Snapshot:
    removals: Callable[[], RemovedAuthor | None] | None = None
    """Set by the clone. It gives None while nobody is removed."""

    def __init__(
        self,
        trees: Trees,
        commit: str | None,
        tree: str | None,
        layout: Layout | None = None,
        sealing: Sealing | None = None,
    ) -> None:
        self.sealing = sealing
        self.trees = trees
        self.commit = commit
        self.tree = tree
        self.layout = layout or layout_of(trees.blob(tree, ENVIRONMENT))
        trees.always_read.update(self.layout.skeleton)

    def blob(self, path: str) -> Blob | None:
        return self.trees.blob(self.tree, path)

    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]:
        return self.trees.files(self.tree, directory, prefix)

    def folders(self, directory: str) -> list[str]:
        return self.trees.folders(self.tree, directory)

    def walk(self, directory: str) -> dict[str, Blob]:
        return self.trees.walk(self.tree, directory)

    def has_unread(self, directory: str) -> bool:
        return self.trees.has_unread(self.tree, directory)

    def removed_author(
        self, task_id: str, place: Place, blob: Blob, named: str | None
    ) -> str | None:
        return find(task_id, place, blob, named) if (find := self._removed_author) else None

    @cached_property
    def _removed_author(self) -> RemovedAuthor | None:
        return self.removals() if self.removals else None


def message_bytes(blob: Blob) -> bytes:
    if not blob.is_regular:
        raise Invalid("it is a symbolic link, and links on a bus are never followed")
    jsonfile.check_size(blob.size())
    return blob.read()


def files_in(directory: str, blobs: Mapping[str, Blob]) -> list[File]:
    return [File(f"{directory}/{name}", blob) for name, blob in blobs.items()]


@lru_cache(maxsize=16)
def layout_of(environment: Blob | None) -> Layout:
    try:
        return Layout.parse(message_bytes(environment)) if environment else Layout()
    except Invalid as error:
        raise InputError(f"{ENVIRONMENT}: {error}") from None


def shown_text(blob: Blob) -> str:
    try:
        return jsonfile.text_of(message_bytes(blob)[:SHOWN_BYTES])
    except jsonfile.Invalid as error:
        return f"({error})"
