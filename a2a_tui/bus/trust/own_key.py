"""The key with which this clone signs."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import Draft, PlannedCommit
from a2a_tui.bus.snapshot import Files
from a2a_tui.git.blob import Blob
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local.config import Config
from a2a_tui.local.keys import Key, keys_named, make_key
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.system.locks import locked

ANNOUNCED, LINKED, RETIRED, REVOKED = "pub", "linked", "retired", "revoked"


def statement(name: str, key: PublicKey, what: str, comment: str = "") -> tuple[str, Blob]:
    """Return the file that says this of a key."""
    line = f"{key} {comment}".strip()
    return f"{KEYS}/{path_key(name)}/{key.id}.{what}", Blob.of(f"{line}\n".encode())


def link_proof(code: str, linker: str) -> str:
    """Return a proof that the key `linker` was given the code. It is of no use to another key."""
    return hashlib.sha256(f"{code} {linker}".encode()).hexdigest()


def has_keys(files: Files, name: str) -> bool:
    return bool(files.files(f"{KEYS}/{path_key(name)}"))


def local_key_for(files: Files, name: str) -> Key | None:
    """Return a key that another clone of this bus has made here."""
    for key in keys_named(name):
        is_announced = files.blob(statement(name, key.public, ANNOUNCED)[0])
        if is_announced and not _has_ended(files, name, key):
            return key
    return None


def _has_ended(files: Files, name: str, key: Key) -> bool:
    return any(files.blob(statement(name, key.public, what)[0]) for what in (RETIRED, REVOKED))


@contextmanager
def editing_config(clone: Clone) -> Iterator[Config]:
    with locked(clone.private / "config.lock", 30):
        yield (config := clone.config.read())
        clone.config.write(config)


def own_key(clone: Clone, config: Config, files: Files) -> Key:
    """Return this clone's signing key.

    Made on first use, for this bus alone, so that nothing signed elsewhere counts here.
    """
    if config.key is None:
        with editing_config(clone) as config:
            key = config.key or (local_key_for(files, config.name) or make_key(config.name)).path
            config.key = str(key)
    own = key_at(config.key)
    # Another clone here may have rotated it, or this one was killed halfway through that.
    if _has_ended(files, config.name, own) and (successor := local_key_for(files, config.name)):
        with editing_config(clone) as config:
            config.key = str(successor.path)
        return successor
    return own


@lru_cache(maxsize=64)
def key_at(path: str) -> Key:
    return Key(Path(os.path.expanduser(path)))


def with_announcement(draft: Draft, name: str, key: PublicKey) -> list[PlannedCommit]:
    """Return the draft's commits. The first that we make on a bus also publishes our key."""
    path, blob = statement(name, key, ANNOUNCED)
    if not draft.commits or draft.blob(path) == blob:
        return draft.commits
    first, *rest = draft.commits
    return [PlannedCommit(first.message, {**first.changes, path: blob}, first.author), *rest]
