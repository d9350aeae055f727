"""Read the bus's history of keys into this clone's pins."""

import posixpath
from contextlib import suppress

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.indexes.registry import SIGNER, Registration
from a2a_tui.bus.trust.bus_identity import BusIdentity
from a2a_tui.bus.trust.keyring import Keyring, Signer, Stranger, editing_pins
from a2a_tui.bus.trust.own_key import (
    ANNOUNCED,
    LINKED,
    RETIRED,
    REVOKED,
    key_at,
    link_proof,
    statement,
)
from a2a_tui.bus.trust.signing import signing_of
from a2a_tui.git.blob import FILE
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local.config import CALLERS, Config
from a2a_tui.local.keys import KeyUnusable
from a2a_tui.local.pins import Pin
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.safe_names import path_key

_KEY_BYTES = 8192


def load_keyring(
    clone: Clone, entries: list[Registration], config: Config, identity: BusIdentity
) -> Keyring:
    """Return the keyring, and pin whatever is seen for the first time."""
    with editing_pins(clone) as pins:
        keyring = Keyring(clone.repository, pins, config.name, identity)
        with suppress(KeyUnusable):  # Reading needs no key, and writing says what is wrong.
            if config.key and (own := key_at(config.key).public).fingerprint not in pins.keys:
                pins.keys[own.fingerprint] = Pin(name=config.name, key=str(own), how="own")
        learn(keyring, entries)
    return keyring


def learn(keyring: Keyring, entries: list[Registration]) -> None:
    reader = _Reader(keyring, {entry.path for entry in entries if entry.blob})
    for entry in entries:
        if entry.path == SIGNER:
            reader.meet(entry.commit)
        elif entry.path.startswith(f"{KEYS}/") and entry.blob:
            reader.read_statement(entry.path, entry.blob, entry.commit)
    keyring.strangers = {f: s for f, s in keyring.strangers.items() if f not in keyring.pins.keys}


class _Reader:
    def __init__(self, keyring: Keyring, ever_written: set[str]) -> None:
        self._keyring, self._pins, self._ever_written = keyring, keyring.pins, ever_written
        self._signed_as: dict[str, str] = {}

    def meet(self, commit: str) -> None:
        signing = signing_of(self._keyring.repository, commit)
        if (key := signing.key) is None or self._keyring.identity.why_foreign(commit):
            return
        name = signing.committer
        self._signed_as.setdefault(key.fingerprint, name)
        if key.fingerprint in self._pins.keys:
            return
        # Our own key takes our name only from the moment that it is on the bus.
        is_taken = any(
            pin.name == name and (pin.how != "own" or fingerprint in self._signed_as)
            for fingerprint, pin in self._pins.keys.items()
        )
        is_a_callers = name.partition(":")[0] in CALLERS
        if is_taken:
            self._keyring.strangers.setdefault(key.fingerprint, Stranger(name, key, commit))
        elif not is_a_callers and statement(name, key, ANNOUNCED)[0] in self._ever_written:
            self._pin(key, Pin(name=name, key=str(key), how="first sight"))

    def read_statement(self, path: str, blob_id: str, commit: str) -> None:
        keyring, repository = self._keyring, self._keyring.repository
        blob = repository.blob(blob_id, FILE)
        is_readable = repository.has(blob_id) and blob.size() <= _KEY_BYTES
        text = blob.read().decode(errors="replace") if is_readable else ""
        if (key := PublicKey.parse(text)) is None:
            return
        name, what = posixpath.basename(posixpath.dirname(path)), path.rpartition(".")[2]
        signer, pin = keyring.voucher(commit), self._pins.keys.get(key.fingerprint)
        name = signer.name if signer.name and path_key(signer.name) == name else name
        if signer.name != name or path != statement(name, key, what)[0]:
            if pin is None and keyring.has(name):
                keyring.strangers.setdefault(key.fingerprint, Stranger(name, key, commit))
        elif what == LINKED:
            self._link(name, key, signer, commit, text)
        elif pin and pin.name == name and what in (RETIRED, REVOKED):
            pin.ended_in, pin.revoked = pin.ended_in or commit, pin.revoked or what == REVOKED

    def _link(self, name: str, key: PublicKey, signer: Signer, commit: str, text: str) -> None:
        pin, by = self._pins.keys.get(key.fingerprint), signer.fingerprint or ""
        if pin is None:
            if self._signed_as.get(key.fingerprint, name) == name:
                linked = Pin(name=name, key=str(key), how="linked", linked_by=by, linked_in=commit)
                self._pin(key, linked)
        elif pin.how == "own" and pin.name == name and pin.code and not pin.linked_by:
            # Whoever took our name first can link our key too, but never saw the code.
            is_asked_for = link_proof(pin.code, by) in text
            if is_asked_for and key.fingerprint not in self._keyring.lineage(by):
                pin.linked_by, pin.linked_in = by, commit

    def _pin(self, key: PublicKey, pin: Pin) -> None:
        # In a shallow clone, an impostor may seem to have come first.
        if not (self._pins.frozen or self._keyring.repository.is_shallow):
            self._pins.keys[key.fingerprint] = pin
            self._pins.unseen.append(key.fingerprint)
