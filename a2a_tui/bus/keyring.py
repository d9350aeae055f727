"""Who signed a commit, going by the keys that this clone has pinned."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.history import SIGNER, Registration
from a2a_tui.bus.identity import ANNOUNCED, LINKED, RETIRED, REVOKED, key_at, statement
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.blob import FILE
from a2a_tui.git.repository import Repository
from a2a_tui.git.signatures import PublicKey, signature_in
from a2a_tui.local.config import Config
from a2a_tui.local.pins import Pin, Pins, read_pins, write_pins
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.names import path_key
from a2a_tui.protocol.trailers import CARRIED
from a2a_tui.system.locks import locked

_KEY_BYTES = 8192


@dataclass(frozen=True)
class Seal:
    """What a commit's signature shows by itself."""

    committer: str
    key: PublicKey | None = None
    is_broken: bool = False
    vouches: bool = False
    """False for a merge, for work that was only carried, and at the edge of a shallow clone."""


@dataclass(frozen=True)
class Signer:
    status: Literal["verified", "unsigned", "mismatched"]
    name: str | None = None
    """Set if it is verified."""
    fingerprint: str | None = None
    why: str = ""


@dataclass(frozen=True)
class Stranger:
    """A key that turned up under a name which has another."""

    name: str
    key: PublicKey
    commit: str


@dataclass
class Keyring:
    repository: Repository
    pins: Pins
    me: str
    strangers: dict[str, Stranger] = field(default_factory=dict)
    _met: set[str] = field(default_factory=set)

    def signer(self, commit: str) -> Signer:
        """Whether or not it vouches for what it holds."""
        seal = seal_of(self.repository, commit)
        if seal.is_broken:
            return Signer("mismatched", why="its signature does not match its content")
        if seal.key is None:
            return Signer("unsigned")
        fingerprint = seal.key.fingerprint
        if pin := self.pins.keys.get(fingerprint):
            if self._counts(pin, commit):
                return Signer("verified", pin.name, fingerprint)
            why = f"it is signed with a key of {pin.name} that was no longer trusted"
            return Signer("mismatched", None, fingerprint, why)
        if self.has(seal.committer):
            why = f"it is signed as {seal.committer}, with a key that is not theirs"
            return Signer("mismatched", None, fingerprint, why)
        return Signer("unsigned", None, fingerprint, "it is signed with a key that is not pinned")

    def voucher(self, commit: str) -> Signer:
        """Who stands behind the commit's content."""
        signer = self.signer(commit)
        if signer.name and not seal_of(self.repository, commit).vouches:
            return Signer("unsigned", why=f"{signer.name} only carried it")
        return signer

    def has(self, name: str) -> bool:
        return any(pin.name == name for pin in self.pins.keys.values())

    def is_owners(self, fingerprint: str | None) -> bool:
        """Ours, or linked with ours. Having used our name first is not enough."""
        keys = self.pins.keys
        if not (fingerprint in keys and keys[fingerprint].name == self.me):
            return False
        own = (
            f for f, pin in keys.items() if pin.how in ("own", "by hand") and pin.name == self.me
        )
        return self._first_of(fingerprint) in map(self._first_of, own)

    def _first_of(self, fingerprint: str) -> str:
        seen = set()
        while (by := self.pins.keys[fingerprint].linked_by) in self.pins.keys and by not in seen:
            seen.add(fingerprint := by or "")
        return fingerprint

    def _counts(self, pin: Pin, commit: str, depth: int = 0) -> bool:
        """By the order of commits, which nobody can backdate."""
        if pin.distrusted or depth > 100:
            return False
        if (end := pin.ended_in) and commit not in _ancestors(self.repository, end):
            return False
        linker = self.pins.keys.get(pin.linked_by or "") if pin.how == "linked" else None
        return not (linker and pin.linked_in) or self._counts(linker, pin.linked_in, depth + 1)

    def learn(self, tip: Snapshot, entry: Registration) -> None:
        if entry.path == SIGNER:
            seal = seal_of(self.repository, entry.commit)
            if seal.key:
                self._meet(tip, seal.committer, seal.key, entry.commit)
        elif entry.path.startswith(f"{KEYS}/") and entry.blob:
            self._read_statement(entry.path, entry.blob, entry.commit)

    def _meet(self, tip: Snapshot, name: str, key: PublicKey, commit: str) -> None:
        pins = [pin for pin in self.pins.keys.values() if pin.name == name]
        self._met.add(str(key))
        if key.fingerprint in self.pins.keys:
            return
        # Our own key takes our name only from the moment that it is on the bus.
        if any(pin.how != "own" or pin.key in self._met for pin in pins):
            self.strangers.setdefault(key.fingerprint, Stranger(name, key, commit))
        elif not self.pins.frozen and tip.blob(statement(name, key, ANNOUNCED)[0]):
            self.pins.keys[key.fingerprint] = Pin(name=name, key=str(key), how="first sight")

    def _read_statement(self, path: str, blob_id: str, commit: str) -> None:
        blob = self.repository.blob(blob_id, FILE)
        is_readable = self.repository.has(blob_id) and blob.size() <= _KEY_BYTES
        key = PublicKey.parse(blob.read().decode(errors="replace")) if is_readable else None
        name, what = posixpath.basename(posixpath.dirname(path)), path.rpartition(".")[2]
        if key is None:
            return
        signer, pin = self.voucher(commit), self.pins.keys.get(key.fingerprint)
        name = signer.name if signer.name and path_key(signer.name) == name else name
        if signer.name != name or path != statement(name, key, what)[0]:
            if pin is None and self.has(name):
                self.strangers.setdefault(key.fingerprint, Stranger(name, key, commit))
        elif what == LINKED and pin is None and not self.pins.frozen:
            self.pins.keys[key.fingerprint] = Pin(
                name=name,
                key=str(key),
                how="linked",
                linked_by=signer.fingerprint,
                linked_in=commit,
            )
        elif pin is None or pin.name != name:
            return
        elif what == LINKED and pin.how == "own" and not pin.linked_by:
            if self._first_of(signer.fingerprint or "") != key.fingerprint:
                pin.linked_by, pin.linked_in = signer.fingerprint, commit
        elif what in (RETIRED, REVOKED):
            pin.ended_in, pin.revoked = pin.ended_in or commit, pin.revoked or what == REVOKED


def load_keyring(
    clone: Clone, entries: list[Registration], tip: Snapshot, config: Config
) -> Keyring:
    """Pins whatever is seen for the first time."""
    with editing_pins(clone) as pins:
        keyring = Keyring(clone.repository, pins, config.name)
        if config.key and (own := key_at(config.key).public).fingerprint not in pins.keys:
            pins.keys[own.fingerprint] = Pin(name=config.name, key=str(own), how="own")
        for entry in entries:
            keyring.learn(tip, entry)
    keyring.strangers = {f: s for f, s in keyring.strangers.items() if f not in pins.keys}
    return keyring


@contextmanager
def editing_pins(clone: Clone) -> Iterator[Pins]:
    with locked(clone.private / "pins.lock", 60):
        pins = read_pins(clone.pins_file)
        before = pins.model_copy(deep=True)
        yield pins
        if pins != before:
            write_pins(clone.pins_file, pins)


@lru_cache(maxsize=4096)
def seal_of(repository: Repository, commit_id: str) -> Seal:
    commit, raw = repository.commit(commit_id), repository.read(commit_id)
    signature = signature_in(raw)
    is_valid = signature.is_valid() if signature else None
    if not (signature and is_valid):
        return Seal(commit.committer, is_broken=is_valid is False)
    is_whole = raw.partition(b"\nauthor ")[0].count(b"\nparent ") == len(commit.parents) <= 1
    return Seal(commit.committer, signature.key, vouches=is_whole and CARRIED not in commit.message)


@lru_cache(maxsize=8)
def _ancestors(repository: Repository, commit: str) -> frozenset[str]:
    return frozenset(repository.commits(commit) if repository.has(commit) else ())
