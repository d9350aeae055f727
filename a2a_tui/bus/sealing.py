"""What this clone can seal and open: its keys, the checks against history, and a cache."""

import stat
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.own_age_keys import OwnAgeKeys
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.sealed_message import Opened, Sealer, open_message
from a2a_tui.bus.snapshot import Files, Snapshot, files_in
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.trust.bus_identity import identity_file, read_known
from a2a_tui.bus.trust.own_key import own_key
from a2a_tui.bus.trust.reader_keys import ReaderKeys
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.age_keys import age_key_paths, age_keys_named
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.protocol import age, limits
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.sealed import BrokenSeal, Locked, NoKey, Seal, seal_on
from a2a_tui.text import listed, one_line

_CACHED_BYTES, _CACHED_MESSAGES = 16 * 2**20, 1024


@dataclass
class _Known:
    """What holds for as long as the keys, the pins and the settings stay as they are."""

    grounds: list[object]
    me: str
    secrets: list[str]
    version: str
    opened: OrderedDict[str, Opened] = field(default_factory=OrderedDict)
    """By the id of the stored blob, the least recently used first."""
    size: int = 0
    signed: set[str] = field(default_factory=set)
    """Those of `opened` whose commit was checked."""
    buses: set[str] = field(default_factory=set)
    keys: tuple[ReaderKeys, str] | None = None
    keys_at: str | None = None


class CloneSealing:
    """Implements `snapshot.Sealing`. Safe to share between threads."""

    def __init__(self, clone: Clone, bus: BusReader) -> None:
        self._clone, self._bus = clone, bus
        self._lock = threading.Lock()
        self._known: _Known | None = None
        self.own_keys = OwnAgeKeys(clone, bus, self.reader_keys)

    @property
    def me(self) -> str:
        return self._now().me

    @property
    def version(self) -> str:
        return self._now().version

    def last_seen(self, tip: Snapshot, task_id: str) -> Snapshot | None:
        return self._bus.history.last_seen(tip, task_id)

    def reader_keys(self) -> ReaderKeys:
        return self._keys_and_bus()[0]

    def readers_for(self, files: Files, agent: str | None, named: Sequence[str]) -> set[str]:
        return self.reader_keys().readers_for(files, agent, named)

    def without_removed(self, readers: Iterable[str]) -> frozenset[str]:
        removals = self._bus.removals()
        return frozenset(name for name in readers if not removals.of(name))

    def removed(self) -> frozenset[str]:
        with suppress(Damaged):  # `send` works without the pins.
            return frozenset(removal.partner for removal in self._bus.removals().followed)
        return frozenset()

    def require_keys(self, readers: Collection[str]) -> None:
        if len(readers) > limits.READERS:
            raise NoKey(f"a sealed task may have {limits.READERS} readers, not {len(readers):,}")
        self.reader_keys().require(readers)
        try:
            self.own_keys.check()
        except Damaged as error:
            raise NoKey(str(error)) from None

    def owners_manifests(self) -> list[Manifest]:
        tip = self._bus.tip()
        files = files_in(tip.layout.manifests, tip.files(tip.layout.manifests))
        blobs = {file.path: file.blob for file in files if file.name.lower().endswith(".json")}
        retired: list[Blob] = []
        with suppress(Damaged):  # `send` works without the pins.
            keys = self.reader_keys()
            blobs |= keys.owners_manifests()
            retired = keys.retired_manifests()
        live = [found for blob in blobs.values() if (found := load_if_valid(Manifest, blob))]
        # What went sealed to a retired agent, by name or capability, must not now go in the clear.
        gone = (found for blob in retired if (found := load_if_valid(Manifest, blob)))
        return live + [manifest for manifest in gone if manifest.is_sealed_only]

    def keys_of(self, readers: Iterable[str]) -> dict[str, list[str]]:
        config, keys = self._bus.config(), self.reader_keys()
        signing = own_key(self._clone, config, self._bus.tip()).public
        own = [recipient] if (recipient := self.own_keys.recipient(signing)) else []
        if not (own or keys.of(config.name)):
            raise NoKey("this clone has no key for sealed tasks; see `a2a-tui doctor`")
        return {name: keys.of(name) + own * (name == config.name) for name in readers}

    def sealer(self) -> Sealer:
        _keep_private(self._clone.state)
        return Sealer(self._keys_and_bus()[1], self._now().me, self._clone.state)

    def open(self, blob: Blob, stored: Request | Response) -> Opened:
        known, seal = self._now(), seal_on(stored)
        assert seal
        if not (seal.ciphertext and seal.by in seal.readers):
            raise BrokenSeal("its seal is malformed")
        if known.me not in seal.readers:
            raise Locked(one_line(f"it is sealed to {listed(seal.readers)}", 300))
        is_signed = blob.id in known.signed or self._check_signer(known, stored.id, blob, seal)
        if (opened := known.opened.get(blob.id)) is None:
            opened = self._decrypt(known, stored)
        with self._lock:
            known.size += 0 if blob.id in known.opened else opened.message.size()
            known.opened[blob.id] = opened
            known.opened.move_to_end(blob.id)
            known.signed.update([blob.id] * is_signed)
            while known.size > _CACHED_BYTES or len(known.opened) > _CACHED_MESSAGES:
                oldest, dropped = known.opened.popitem(last=False)
                known.size -= dropped.message.size()
                known.signed.discard(oldest)
        return opened

    def decrypt(self, ciphertext: bytes) -> bytes:
        return age.decrypt(ciphertext, self._now().secrets)

    def _decrypt(self, known: _Known, stored: Request | Response) -> Opened:
        try:
            opened = open_message(stored, known.secrets)
        except age.NoMatchingKey:
            raise Locked(
                "no key on this machine opens it: it was sealed to another machine of yours, to "
                "a key that `a2a-tui doctor` names as lost or damaged, or for another bus"
            ) from None
        except InputError:
            raise
        except BusError as error:
            raise Locked(str(error)) from None
        if (first := opened.binding.bus) not in known.buses:
            if not self._is_this_bus(first):
                raise BrokenSeal("its ciphertext was copied from another bus")
            known.buses.add(first)
        _keep_private(self._clone.state)
        return opened

    def _check_signer(self, known: _Known, task_id: str, blob: Blob, seal: Seal) -> bool:
        """Raise unless its sealer signed the first commit with it. False if it is in none yet."""
        bus, by = self._bus, one_line(seal.by, 60)
        events = bus.history.events(bus.tip(), task_id)
        # Only a copy that was passed on is found nowhere but in a decision.
        own = (event for event in events if event.blob == blob.id)
        first = min(own, key=lambda event: event.place is Place.DECISION, default=None)
        if first is None:
            if seal.by != known.me:
                raise BrokenSeal(f"it says that {by} sealed it, but no commit of theirs has it")
            return False
        keyring = self.reader_keys().keyring
        if (signer := keyring.voucher(first.commit)).name == seal.by:
            return True
        if not keyring.has(seal.by) and signer.fingerprint and not signer.name:
            raise Locked(f"no key of {by}, who sealed it, is pinned here: see `a2a-tui key list`")
        instead = f"{one_line(signer.name, 60)} signed it" if signer.name else signer.why
        raise BrokenSeal(
            f"it says that {by} sealed it, but {instead or 'its commit is not signed'}, so it "
            "was altered or copied"
        )

    def _is_this_bus(self, first: str) -> bool:
        repository = self._clone.repository
        if repository.is_shallow or first in self._bus.identity().known.ids:
            return True  # A shallow clone lacks the commit, and has only the signature to go by.
        is_here = len(first) == 40 and repository.resolve(first) == first
        return bool(is_here and self._bus.identity().holds(first))

    def _keys_and_bus(self) -> tuple[ReaderKeys, str]:
        known, tip = self._now(), self._bus.tip()
        if (found := known.keys) and known.keys_at == tip.commit:
            return found
        keyring, servers = self._bus.trust()
        if found is None or found[0].keyring is not keyring:
            entries = self._bus.history.registrations(tip)
            # A shallow clone lacks the founding commit, so it names a later one.
            first = keyring.identity.id or tip.commit or ""
            found = ReaderKeys(keyring, servers, entries), first
        with self._lock:
            known.keys, known.keys_at = found, tip.commit
        return found

    def _now(self) -> _Known:
        clone, known = self._clone, self._known
        settings = _stamp(clone.config_file)
        me = known.me if known and known.grounds[0] == settings else self._bus.me
        grounds = [
            settings,
            *map(_stamp, (clone.pins.path, identity_file(clone), *age_key_paths(me))),
        ]
        if known is None or known.grounds != grounds:
            keys, chosen = age_keys_named(me), []
            with suppress(InputError):  # Pins that follow from history change no earlier verdict.
                pins = clone.pins.read().keys.items()
                chosen = [
                    f"{f}{p.distrusted}" for f, p in pins if p.how == "by hand" or p.distrusted
                ]
            chosen += read_known(clone).addresses[1:]
            facts = me, str(clone.repository.is_shallow), *chosen, *(k.recipient for k in keys)
            self._known = known = _Known(grounds, me, [k.secret for k in keys], digest(*facts))
        return known


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _keep_private(state: Path) -> None:
    """Close the folder of the indexes, logs and runs to others, should it have been opened."""
    with suppress(OSError):
        if stat.S_IMODE(state.stat().st_mode) & 0o077:
            state.chmod(0o700)
