"""Who can read a sealed task, and the public keys that they have announced for that."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from a2a_tui.bus.draft import PlannedCommit
from a2a_tui.bus.indexes.registry import Registration
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.trust.agent_owners import Servers
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import age, jsonfile
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.safe_names import digest, path_key
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.text import one_line

_ENDING, _REPLACED = ".recipient", ".replaced"
_CONTENT = re.compile(r"(age1[0-9a-z]{58})\s*(?:# (?:held with (SHA256:\S+))?.*\s*)?")
_FILE_BYTES = 300
_KEYS_OF_ONE_NAME = 20


@dataclass(frozen=True)
class Announced:
    recipient: str
    signed_with: str
    """The fingerprint of the key that signed the announcement."""
    holder: str
    """That of the signing key on the machine that has this key. It ends when that does."""


class ReaderKeys:
    """The announcements that count: each in a commit that its participant vouches for.

    They are read from history, so nobody takes one back by deleting or changing its file.
    """

    def __init__(self, keyring: Keyring, servers: Servers, entries: Iterable[Registration]) -> None:
        self.keyring, self._servers = keyring, servers
        self.announced: dict[str, list[Announced]] = defaultdict(list)
        self.replaced: set[tuple[str, str]] = set()
        for entry in entries:
            is_statement = entry.path.endswith((_ENDING, _REPLACED))
            if entry.blob and entry.path.startswith(f"{KEYS}/") and is_statement:
                self._note(entry.path, entry.blob, entry.commit)

    def of(self, name: str) -> list[str]:
        """Return the keys to which something for this participant is sealed now."""
        if self._servers.removals.of(name):
            return []
        pins = self.keyring.pins.keys
        safe = [
            a
            for a in self.announced.get(name, ())
            if not (pins[a.signed_with].revoked or pins[a.holder].revoked)
            and (name, a.recipient) not in self.replaced
        ]
        # Release 0.1.0 retires a signing key without announcing a key under the next.
        live = (a.recipient for a in [a for a in safe if not pins[a.holder].ended_in] or safe)
        return list(filter(age.is_recipient, list(dict.fromkeys(live))[-_KEYS_OF_ONE_NAME:]))

    def require(self, names: Iterable[str]) -> None:
        """Raise unless each of these has a key. Ours goes out with what we seal."""
        for name in names:
            self._refuse_if_removed(name)
            if name != self.keyring.me and not self.of(name):
                shown = one_line(name, 60)
                if self.announced.get(name):
                    ended = f"every key of {shown} for sealed tasks was revoked or replaced"
                    raise NoKey(f"{ended}: see `a2a-tui key list`")
                raise NoKey(
                    f"{shown} has announced no key for sealed tasks. They can run `a2a-tui key "
                    "announce`, with a later release than 0.1.0"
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
        if path in self._servers.retired():
            raise NoKey(
                f"{shown} was retired when its owner was removed from the bus, so nothing is "
                "sealed to it. Send a new task to another agent"
            )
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

    def owners_manifests(self) -> dict[str, Blob]:
        """Return each owned agent's manifest as its owners last wrote it, by path."""
        repository = self.keyring.repository
        return {path: repository.blob(id, FILE) for path, id in self._servers.rightful().items()}

    def retired_manifests(self) -> list[Blob]:
        """Return the last manifests of the agents that a removal retired."""
        return [self.keyring.repository.blob(id, FILE) for id in self._servers.retired().values()]

    def _note(self, path: str, blob_id: str, commit: str) -> None:
        repository, pins = self.keyring.repository, self.keyring.pins.keys
        signer, blob = self.keyring.voucher(commit), repository.blob(blob_id, FILE)
        name, by = signer.name, signer.fingerprint
        if not (name and by and repository.has(blob_id) and blob.size() <= _FILE_BYTES):
            return
        if not (found := _CONTENT.fullmatch(blob.read().decode(errors="replace"))):
            return
        recipient, holder = found[1], found[2] or by
        is_theirs = holder in pins and pins[holder].name == name
        if path == replacement(name, recipient)[0]:
            if not pins[by].revoked:
                self.replaced.add((name, recipient))
        elif is_theirs and path == announcement(name, recipient, found[2])[0]:
            self.announced[name].append(Announced(recipient, by, holder))


def announcement(name: str, recipient: str, holder: str | None = None) -> tuple[str, Blob]:
    """Return the file that announces a key. `age -R` reads it.

    `holder` is the signing key that it goes with, by default the one that signs the commit.
    """
    if holder is None:
        return f"{_folder(name)}/{digest(recipient)}{_ENDING}", Blob.of(f"{recipient}\n".encode())
    path = f"{_folder(name)}/{digest(recipient, holder)}{_ENDING}"
    return path, _dated(recipient, f"held with {holder}")


def replacement(name: str, recipient: str) -> tuple[str, Blob]:
    """Return the file that says that nothing more is to be sealed to a key."""
    return f"{_folder(name)}/{digest(recipient)}{_REPLACED}", _dated(recipient, "replaced")


def has_announced(files: Files, name: str) -> bool:
    """Whether there is any announcement in a name's folder, which spares reading the history."""
    return any(file.endswith(_ENDING) for file in files.files(_folder(name)))


def _folder(name: str) -> str:
    return f"{KEYS}/{path_key(name)}"


def _dated(recipient: str, comment: str) -> Blob:
    """Without the time, a partner could put these very bytes first, and ours would be no change."""
    return Blob.of(f"{recipient}\n# {comment} since {jsonfile.now('microseconds')}\n".encode())


def with_files(commits: Sequence[PlannedCommit], files: dict[str, Blob]) -> list[PlannedCommit]:
    """Add files to the first commit that we vouch for. A compaction may hold nothing else."""
    fit = (c for c in commits if c.author is None and COMPACTED not in c.message)
    first = next(fit, None) if files else None
    return [replace(c, changes={**c.changes, **files}) if c is first else c for c in commits]
