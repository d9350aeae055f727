"""Who signed a commit, going by the keys that this clone has pinned."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from a2a_tui.bus.clone import Clone
from a2a_tui.git.repository import Repository
from a2a_tui.git.signatures import PublicKey, signature_in
from a2a_tui.local.pins import Pin, Pins
from a2a_tui.protocol.commit_trailers import CARRIED
from a2a_tui.system.locks import locked
from a2a_tui.text import one_line


@dataclass(frozen=True)
class Signing:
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

    def __str__(self) -> str:
        if self.name:
            return f"verified, {one_line(self.name, 60)}"
        return one_line(f"{self.status}: {self.why}", 300) if self.why else self.status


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

    def signer(self, commit: str) -> Signer:
        """Whether or not it vouches for its content."""
        signing = signing_of(self.repository, commit)
        if signing.is_broken:
            return Signer("mismatched", why="its signature does not match its content")
        if signing.key is None:
            return Signer("unsigned")
        fingerprint = signing.key.fingerprint
        if pin := self.pins.keys.get(fingerprint):
            if self._counts(pin, commit):
                return Signer("verified", pin.name, fingerprint)
            why = f"it is signed with a key of {pin.name} that was no longer trusted"
            return Signer("mismatched", None, fingerprint, why)
        if self.has(signing.committer):
            why = f"it is signed as {signing.committer}, with a key that is not theirs"
            return Signer("mismatched", None, fingerprint, why)
        return Signer("unsigned", None, fingerprint, "it is signed with a key that is not pinned")

    def voucher(self, commit: str) -> Signer:
        """Return who stands behind the commit's content."""
        signer = self.signer(commit)
        if signer.name and not signing_of(self.repository, commit).vouches:
            return Signer("unsigned", why=f"{signer.name} only carried it")
        return signer

    def has(self, name: str) -> bool:
        return any(pin.name == name for pin in self.pins.keys.values())

    def is_owners(self, fingerprint: str | None) -> bool:
        """Whether a key is ours, or linked with ours. Having used our name first is not enough."""
        keys = self.pins.keys
        if not (fingerprint in keys and keys[fingerprint].name == self.me):
            return False
        own = (
            f for f, pin in keys.items() if pin.how in ("own", "by hand") and pin.name == self.me
        )
        return any(self.lineage(fingerprint)[-1] == self.lineage(f)[-1] for f in own)

    def lineage(self, fingerprint: str) -> list[str]:
        """Return a pinned key, the one that linked it, and so on."""
        chain = [fingerprint]
        while (by := self.pins.keys[chain[-1]].linked_by) in self.pins.keys and by not in chain:
            chain.append(by or "")
        return chain

    def _counts(self, pin: Pin, commit: str, depth: int = 0) -> bool:
        """Whether a key was valid at a commit, by commit order, which nobody can backdate."""
        if pin.distrusted or depth > 100:
            return False
        if (end := pin.ended_in) and commit not in _ancestors(self.repository, end):
            return False
        linker = self.pins.keys.get(pin.linked_by or "") if pin.how == "linked" else None
        return not (linker and pin.linked_in) or self._counts(linker, pin.linked_in, depth + 1)


@contextmanager
def editing_pins(clone: Clone) -> Iterator[Pins]:
    with locked(clone.private / "pins.lock", 60):
        pins = clone.pins.read()
        before = pins.model_copy(deep=True)
        yield pins
        if pins != before:
            clone.pins.write(pins)


@lru_cache(maxsize=4096)
def signing_of(repository: Repository, commit_id: str) -> Signing:
    commit, raw = repository.commit(commit_id), repository.read(commit_id)
    signature = signature_in(raw)
    is_valid = signature.is_valid() if signature else None
    if not (signature and is_valid):
        return Signing(commit.committer, is_broken=is_valid is False)
    is_whole = raw.partition(b"\nauthor ")[0].count(b"\nparent ") == len(commit.parents) <= 1
    return Signing(
        commit.committer, signature.key, vouches=is_whole and CARRIED not in commit.message
    )


@lru_cache(maxsize=32)
def _ancestors(repository: Repository, commit: str) -> frozenset[str]:
    return frozenset(repository.commits(commit) if repository.has(commit) else ())
