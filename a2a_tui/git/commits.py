"""The one place where commits are made."""

import re
import time
from collections.abc import Callable, Iterable

from a2a_tui.git.object_batch import ObjectBatch
from a2a_tui.git.repository import Repository
from a2a_tui.lazy_dataclasses import dataclass

Signer = Callable[[bytes], str]
"""Returns the armoured signature of a commit's bytes."""


@dataclass(frozen=True)
class Author:
    name: str
    email: str
    time: int | None = None

    def line(self) -> str:
        name, email = (
            re.sub(r"[<>\x00-\x1f]", "", part).strip() for part in (self.name, self.email)
        )
        return f"{name or 'unknown'} <{email}> {self.time or int(time.time())} +0000"


def write_commit(
    store: Repository | ObjectBatch,
    tree: str | None,
    parents: Iterable[str | None],
    message: str,
    *,
    author: Author,
    committer: Author,
    signer: Signer,
) -> str:
    headers = [f"tree {tree or store.write('tree', b'')}"]
    headers += [f"parent {parent}" for parent in parents if parent]
    headers += [f"author {author.line()}", f"committer {committer.line()}"]
    body = message.replace("\0", "").rstrip()

    def encoded() -> bytes:
        return ("\n".join(headers) + f"\n\n{body}\n").encode(errors="backslashreplace")

    headers.append("gpgsig " + signer(encoded()).strip().replace("\n", "\n "))
    return store.write("commit", encoded())
