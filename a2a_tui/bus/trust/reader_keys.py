"""Who can read a sealed task, and the public keys that they have announced for that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import PlannedCommit
from a2a_tui.bus.indexes.history import Registration
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.trust.agent_owners import Servers
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.errors import BusError
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local.age_keys import age_key_at, age_key_path
from a2a_tui.protocol import age
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.safe_names import digest, path_key
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.text import one_line

_ENDING = ".recipient"
_FILE_BYTES = 200
_KEYS_OF_ONE_NAME = 20


@dataclass(frozen=True)
class Announced:
    recipient: str
    signed_with: str
    """The fingerprint of the signing key."""


class ReaderKeys:
    """The announcements that count: each in a commit that its participant vouches for.

    They are read from history, so nobody takes one back by deleting or changing its file.
    """

    def __init__(self, keyring: Keyring, servers: Servers, entries: Iterable[Registration]) -> None:
        self.keyring, self._servers = keyring, servers
        self.announced: dict[str, list[Announced]] = defaultdict(list)
        for entry in entries:
            if entry.blob and entry.path.startswith(f"{KEYS}/") and entry.path.endswith(_ENDING):
                self._note(entry.path, entry.blob, entry.commit)

    def of(self, name: str) -> list[str]:
        """Return the keys to which something for this participant is sealed now."""
        if self._servers.removals.of(name):
            return []
        pins = self.keyring.pins.keys
        live = (
            a.recipient for a in self.announced.get(name, ()) if not pins[a.signed_with].revoked
        )
        return list(filter(age.is_recipient, list(dict.fromkeys(live))[-_KEYS_OF_ONE_NAME:]))

    def require(self, names: Iterable[str]) -> None:
        """Raise unless each of these has a key. Ours goes out with what we seal."""
        for name in names:
            self._refuse_if_removed(name)
            if name != self.keyring.me and not self.of(name):
                shown = one_line(name, 60)
                raise NoKey(
                    f"{shown} has announced no key for sealed tasks. One goes out with the next "
                    "thing that they push with a2a-tui, unless that is release 0.1.0"
                    if self.keyring.has(name)
                    else f"no participant named {shown} is known here: see `a2a-tui key list`"
                )

    def readers_for(self, files: Files, agent: str | None, named: Sequence[str]) -> set[str]:
        """Return who must read a task for an agent: we, those who serve it, and the named."""
        if not agent:
            raise NoKey("a sealed task needs an agent, so that its readers are known: give --to")
        path, shown = files.layout.manifest(agent), one_line(agent, 60)
        if servers := self._servers.of(path):
            return {self.keyring.me, *servers, *named}
        raise NoKey(
            f"nobody's signature owns {shown}, so anyone may serve it and there is nobody to seal "
            "to. Whoever runs it can make it theirs with `a2a-tui agent add`"
            if files.blob(path)
            else f"no agent named {shown} is on this bus, so there is nobody to seal to"
        )

    def _refuse_if_removed(self, name: str) -> None:
        removals, shown = self._servers.removals, one_line(name, 60)
        if removals.of(name):
            raise NoKey(f"{shown} was removed from the bus, so nothing more is sealed to them")
        if name != self.keyring.me and (removal := removals.undecided_on(name)):
            raise NoKey(
                f"{one_line(removal.by, 60)} has removed {shown} from the bus. Before you seal "
                "anything to them, follow or ignore that in `a2a-tui escalations`"
            )

    def _note(self, path: str, blob_id: str, commit: str) -> None:
        repository, signer = self.keyring.repository, self.keyring.voucher(commit)
        blob = repository.blob(blob_id, FILE)
        if signer.name and signer.fingerprint and repository.has(blob_id):
            text = blob.read().decode(errors="replace") if blob.size() <= _FILE_BYTES else ""
            if path == announcement(signer.name, recipient := text.strip())[0]:
                self.announced[signer.name].append(Announced(recipient, signer.fingerprint))


def announcement(name: str, recipient: str) -> tuple[str, Blob]:
    """Return the file that announces a key. `age -R` reads it."""
    path = f"{KEYS}/{path_key(name)}/{digest(recipient)}{_ENDING}"
    return path, Blob.of(f"{recipient}\n".encode())


def missing_announcement(clone: Clone, files: Files, name: str, key: PublicKey) -> dict[str, Blob]:
    """Return the file that announces our key, unless the bus has it. The key is made if need be.

    A clone that can have no such key still does all that is not sealed.
    """
    with suppress(BusError, OSError):
        local = age_key_path(name, key.id)
        # A runner forgets its home, so it would announce another key each time.
        if local.exists() or not clone.pins.read().frozen:
            path, blob = announcement(name, age_key_at(local).recipient)
            return {} if files.blob(path) == blob else {path: blob}
    return {}


def with_files(commits: Sequence[PlannedCommit], files: dict[str, Blob]) -> list[PlannedCommit]:
    """Add files to the first commit that we vouch for. A compaction may hold nothing else."""
    fit = (c for c in commits if c.author is None and COMPACTED not in c.message)
    first = next(fit, None) if files else None
    return [replace(c, changes={**c.changes, **files}) if c is first else c for c in commits]
