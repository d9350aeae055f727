"""Who signed a commit, going by the keys that this clone has pinned."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from typing import Literal

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.trust.bus_identity import NO_BUS, BusIdentity
from a2a_tui.bus.trust.signing import ancestors_of, signing_of
from a2a_tui.git.repository import Repository
from a2a_tui.git.signatures import PublicKey
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.pins import Pin, Pins
from a2a_tui.system.locks import locked
from a2a_tui.text import one_line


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
    identity: BusIdentity
    strangers: dict[str, Stranger] = field(default_factory=dict)

    def signer(self, commit: str) -> Signer:
        """Whether or not it vouches for its content."""
        signing = signing_of(self.repository, commit)
        if signing.is_broken:
            return Signer("mismatched", why="its signature does not match its content")
        if signing.key is None:
            return Signer("unsigned")
        fingerprint = signing.key.fingerprint
        foreign = self.identity.why_foreign(commit)
        if foreign == NO_BUS:  # As is any branch of the code that a bus shares its repository with.
            return Signer("unsigned", None, fingerprint, foreign)
        if pin := self.pins.keys.get(fingerprint):
            if foreign:
                return Signer("mismatched", None, fingerprint, foreign)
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
            return Signer("unsigned", why=f"{signer.name} pushed it without writing or signing it")
        return signer

    @property
    def beliefs(self) -> str:
        """All that a verdict depends on apart from the history, as a key for caches."""
        pins = self.pins.model_dump_json(exclude={"unseen", "dismissed"})
        return f"{pins} {self.identity.known}"

    @property
    def new_addresses(self) -> dict[str, tuple[Pin, str, str]]:
        """By alarm: a pinned key, an unknown address that it signed for, and the first commit."""
        return {
            f"{fingerprint} {address}": (self.pins.keys[fingerprint], address, commit)
            for (fingerprint, address), commit in self.identity.new_addresses.items()
            if fingerprint in self.pins.keys
        }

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

    def is_up_to(self, commit: str, last: str) -> bool:
        """Whether a commit is `last` or one of its ancestors."""
        return commit in ancestors_of(self.repository, last)

    def is_compared(self, fingerprint: str) -> bool:
        """Whether a key is ours, was pinned by hand, or was linked by one that was."""
        chain = self.lineage(fingerprint) if fingerprint in self.pins.keys else []
        return any(self.pins.keys[each].how in ("own", "by hand") for each in chain)

    def _counts(self, pin: Pin, commit: str, depth: int = 0) -> bool:
        """Whether a key was valid at a commit, by commit order, which nobody can backdate."""
        if pin.distrusted or depth > 100:
            return False
        if (end := pin.ended_in) and commit not in ancestors_of(self.repository, end):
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
