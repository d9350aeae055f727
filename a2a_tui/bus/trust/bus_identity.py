"""Which bus this is, so that what a key signed for another counts for nothing here.

A bus's id is its founding commit, the first that has the environment's file. A copy shares
that, and is told apart by its address. Each commit that we sign names both. One that names
neither, from release 0.1.0 or plain git, is judged by what it descends from.

A clone believes each address that it has used itself, the first that each key signs for, and all
that the history had when it joined. Any other raises UNKNOWN_ADDRESS.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, field
from pathlib import Path

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.indexes.registry import FOUNDING, RECOVERY, SIGNER, Registration
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.trust.signing import Signing, ancestors_of, signing_of
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.commit_trailers import SignedFor
from a2a_tui.system.locks import locked

NO_BUS = "it was signed outside this bus"
OTHER_BUS = "it was signed for another bus"
OTHER_ADDRESS = "it was signed for a copy of this bus, or for an address that is not known here"
_NETWORK_URL = re.compile(
    r"[\w+.-]+://(?:[^/]*@)?(\[.*\]|[^/:]+)(?::\d*)?(/.*)|(?:[^/]*@)?(\[.*\]|[^/:]+):(.*)"
)


@dataclass
class Known:
    """What this clone has learnt. If it is lost, the clone looks at the bus as a new one does."""

    ids: list[str] = field(default_factory=list)
    """The present one last. A force-push that replaces the founding commit brings another."""
    anchors: list[str] = field(default_factory=list)
    """A commit that names no bus must descend from one of these."""
    addresses: list[str] = field(default_factory=list)
    """Those that this clone has used, and those that a person accepted."""
    used_by: dict[str, list[str]] = field(default_factory=dict)
    """By fingerprint, since others may spell the address in their own way."""


class BusIdentity:
    def __init__(self, clone: Clone, history: History, known: Known) -> None:
        self._repository, self._history, self.known = clone.repository, history, known
        self.address = address_of(clone)
        self.new_addresses: dict[tuple[str, str], str] = {}
        """The first commit of each fingerprint and address that does not count yet."""
        self._reached: dict[tuple[str, str], bool] = {}

    @property
    def id(self) -> str | None:
        """None before the first push, and in a clone that has always been shallow."""
        return self.known.ids[-1] if self.known.ids else None

    def why_foreign(self, commit: str) -> str | None:
        """Return why a validly signed commit was not signed for this bus, or None."""
        signing = signing_of(self._repository, commit)
        if why := self._why_of_another_history(commit, signing.signed_for):
            return why
        if not (signing.key and signing.signed_for):
            return None
        theirs = self.known.used_by.get(signing.key.fingerprint, ())
        is_known = signing.signed_for.address in (*self.known.addresses, *theirs)
        return None if is_known else OTHER_ADDRESS

    def holds(self, commit: str) -> bool:
        """Whether a commit of the repository descends from this bus's founding."""
        return self._descends(commit, self.known.ids)

    def learn(self, tip: Snapshot, entries: list[Registration]) -> None:
        known, is_first_look = self.known, not self.known.addresses
        if self.address not in known.addresses:
            known.addresses.append(self.address)
        firsts = (entry.commit for entry in entries if entry.path == SIGNER)
        signings = {commit: signing_of(self._repository, commit) for commit in firsts}
        if not self._repository.is_shallow:
            self._learn_id(tip, entries, list(signings.values()))
        named = [(c, s.key.fingerprint, s.signed_for) for c, s in signings.items() if s.key]
        # Their own word, which nobody can forge, is that another bus lives at our address.
        disagreeing = {
            fingerprint
            for _, fingerprint, to in named
            if to and to.address == self.address and to.bus and to.bus not in known.ids
        }
        for commit, fingerprint, to in named:
            if not to or self._why_of_another_history(commit, to):
                continue
            theirs = known.used_by.get(fingerprint, [])
            is_first = is_first_look or (not theirs and self._descends(commit, known.anchors))
            if to.address in theirs:
                continue
            if to.address in known.addresses or (is_first and fingerprint not in disagreeing):
                known.used_by[fingerprint] = [*theirs, to.address]
            else:
                self.new_addresses.setdefault((fingerprint, to.address), commit)

    def _learn_id(self, tip: Snapshot, entries: list[Registration], signed: list[Signing]) -> None:
        known, foundings = self.known, [e.commit for e in entries if e.path == FOUNDING]
        if self.id in foundings or not (foundings and tip.commit):
            return
        if earlier := [id for id in known.ids if id in foundings]:
            known.ids.sort(key=earlier[-1].__eq__)
            return
        here = (s.signed_for for s in signed if s.signed_for)
        ours = {to.bus for to in here if to.address == self.address}
        first = self._first_founding(tip.commit, foundings)
        founding = max(foundings, key=lambda commit: (commit in ours, commit == first))
        # A history that replaced ours may be another bus's, up to the decision to carry on from it.
        decided = (entry.commit for entry in entries if entry.path == RECOVERY and known.ids)
        recoveries = [
            commit
            for commit in decided
            if not (to := signing_of(self._repository, commit).signed_for)
            or to.address in known.addresses
            or any(to.address in theirs for theirs in known.used_by.values())
        ]
        known.anchors += recoveries or [founding]
        known.ids.append(founding)

    def _first_founding(self, commit: str, foundings: list[str]) -> str:
        """Return the founding commit to which first parents lead."""
        base = self._history.base(commit)
        while base and base not in foundings:
            bases = map(self._history.base, self._repository.commit(base).parents)
            base = next(filter(None, bases), "")
        return base

    def _why_of_another_history(self, commit: str, to: SignedFor | None) -> str | None:
        ids, anchors = self.known.ids, self.known.anchors
        if to and to.bus and ids and to.bus not in ids:
            return OTHER_BUS
        if self._repository.is_shallow or self._descends(commit, ids if to else anchors):
            return None
        if self._history.base(commit):
            return OTHER_BUS
        # A bus may be founded in a repository that already has commits.
        is_earlier = any(commit in ancestors_of(self._repository, a) for a in ids if a in anchors)
        return None if is_earlier else NO_BUS

    def _descends(self, commit: str, starts: list[str]) -> bool:
        base, repository = self._history.base(commit), self._repository
        for start in starts if base else ():
            if (base, start) not in self._reached:
                is_reached = repository.has(start) and repository.reaches(base, start)
                self._reached[base, start] = is_reached
            if self._reached[base, start]:
                return True
        return False


def load_identity(
    clone: Clone, history: History, tip: Snapshot, *, is_confirmed: bool
) -> BusIdentity:
    """Return the identity as of `tip`. What is learnt is kept if the remote has that tip."""
    entries = history.registrations(tip)
    with locked(clone.private / "bus-identity.lock", 60):
        identity = BusIdentity(clone, history, read_known(clone))
        before = asdict(identity.known)
        identity.learn(tip, entries)
        if is_confirmed and identity.id and asdict(identity.known) != before:
            with suppress(OSError):  # Reading must work on a full disk.
                write_state(identity_file(clone), asdict(identity.known), durable=True)
    return identity


def remembered_identity(clone: Clone) -> SignedFor | None:
    """Return what our commits name, if that is known without reading the history."""
    known, address = read_known(clone), address_of(clone)
    return SignedFor(known.ids[-1], address) if known.ids and address in known.addresses else None


@contextmanager
def editing_identity(clone: Clone) -> Iterator[Known]:
    with locked(clone.private / "bus-identity.lock", 60):
        yield (known := read_known(clone))
        write_state(identity_file(clone), asdict(known), durable=True)


def identity_file(clone: Clone) -> Path:
    return clone.state / "bus-identity.json"


def address_of(clone: Clone) -> str:
    """Return a digest of where the bus is, the same over SSH and HTTPS and for every user."""
    url = clone.remote.url if clone.remote else str(clone.root)
    if not url.startswith("file://") and (found := _NETWORK_URL.fullmatch(url)):
        host, path = found[1] or found[3], found[2] or found[4]
        place = f"{host}/{path.strip('/')}".lower()
    else:
        place = os.path.realpath(clone.root / os.path.expanduser(url.removeprefix("file://")))
        place = place.removesuffix("/.git")
    # On one disk, bus and bus.git are two repositories.
    place = place if place.startswith("/") else place.removesuffix(".git")
    return hashlib.sha256(os.fsencode(f"{place}\n{clone.branch}")).hexdigest()[:32]


def read_known(clone: Clone) -> Known:
    return read_state_as(identity_file(clone), Known) or Known()
