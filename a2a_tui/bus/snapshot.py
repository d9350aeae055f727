"""The bus as of one commit."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.git.trees import Trees
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.layout import ENVIRONMENT, Layout

SHOWN_BYTES = 200_000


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

    def blob(self, path: str) -> Blob | None: ...
    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]: ...
    def folders(self, directory: str) -> list[str]: ...
    def walk(self, directory: str) -> dict[str, Blob]: ...

    def has_unread(self, directory: str) -> bool: ...


class Snapshot:
    def __init__(
        self, trees: Trees, commit: str | None, tree: str | None, layout: Layout | None = None
    ) -> None:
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
