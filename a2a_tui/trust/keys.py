"""Our own key, and the keys that this clone believes."""

import os
import secrets
from collections import defaultdict
from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.keyring import Keyring, editing_pins
from a2a_tui.bus.trust.own_key import has_keys, key_at
from a2a_tui.bus.trust.pinning import learn
from a2a_tui.bus.trust.reader_keys import announcement
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.signatures import PublicKey
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.age_keys import age_keys_named
from a2a_tui.local.keys import KeyUnusable
from a2a_tui.local.pins import Pin, Pins
from a2a_tui.protocol import age, limits
from a2a_tui.text import one_line

_COMPARE = "(to be sure that it is theirs, compare it with their `a2a-tui key list`)"


@dataclass(frozen=True)
class AgeKeyInfo:
    recipient: str
    in_use: bool
    """Whether new tasks are sealed to it."""
    file: str | None
    """Where its secret half is, if that is on this machine."""


@dataclass(frozen=True)
class KeyInfo:
    name: str
    fingerprint: str
    key: str
    how: str
    state: str
    signs_here: bool
    age_keys: tuple[AgeKeyInfo, ...] = ()
    """The keys that open sealed tasks where this one signs."""


def list_keys(bus: Bus) -> list[KeyInfo]:
    own, keyring = bus.key().public.fingerprint, bus.trust()[0]
    opening = _age_keys_by_holder(bus)
    pinned = [
        KeyInfo(pin.name, f, pin.key, pin.how, _state(pin), f == own, tuple(opening[f].values()))
        for f, pin in keyring.pins.keys.items()
    ]
    strange = [
        KeyInfo(stranger.name, fingerprint, str(stranger.key), "not pinned", "unannounced", False)
        for fingerprint, stranger in keyring.strangers.items()
    ]
    return sorted([*pinned, *strange], key=lambda key: key.name)


def _age_keys_by_holder(bus: Bus) -> dict[str, dict[str, AgeKeyInfo]]:
    keys, found = bus.sealing.reader_keys(), defaultdict[str, dict[str, AgeKeyInfo]](dict)
    files = {key.recipient: str(key.path) for key in age_keys_named(bus.me)}
    for name, announced in keys.announced.items():
        in_use = keys.of(name)
        for each in announced:
            info = AgeKeyInfo(each.recipient, each.recipient in in_use, files.get(each.recipient))
            found[each.holder][each.recipient] = info
    return found


def announce_key(bus: Bus) -> None:
    """Publish our keys unless that was done, so that tasks can be sealed to this machine."""
    own, keys = bus.key().public, bus.sealing.own_keys
    age.require_library()
    keys.check()
    if line := link_line(bus):  # A push would only raise an alarm in every clone.
        raise BusError(f"{bus.me} has another key on this bus. On that machine, run: {line}")
    if (recipient := keys.recipient(own)) is None:
        raise BusError("no key for sealed tasks can be made here; see `a2a-tui doctor`")

    def decide(draft: Draft) -> None:
        # If the usual file is there, it is in no commit that still counts as ours.
        missing = keys.missing_announcement(draft, own)
        draft.put(
            *missing.popitem() if missing else announcement(bus.me, recipient, own.fingerprint)
        )
        draft.commit("Announce a key for sealed tasks")

    if recipient not in bus.sealing.reader_keys().of(bus.me):
        transact(bus, decide, fetch=False, patience=30)


def newly_pinned(bus: Bus) -> list[str]:
    """Return a sentence for each key that no person was told of yet, each only once."""
    if not bus.clone.pins.read().unseen:
        return []
    with editing_pins(bus.clone) as pins:
        new, pins.unseen = [(f, pins.keys[f]) for f in pins.unseen if f in pins.keys], []
    own = None
    with suppress(KeyUnusable):
        own = key_at(path).public.fingerprint if (path := bus.config().key) else None
    return [
        f"{one_line(pin.name, 60)} linked another key: {fingerprint}"
        if pin.how == "linked"
        else f"First sight of {one_line(pin.name, 60)}'s key, now pinned: {fingerprint} {_COMPARE}"
        for fingerprint, pin in new
        if not pin.ended_in and fingerprint != own
    ]


def link_line(bus: Bus) -> str | None:
    """Return the command to run on another machine of ours, if partners would not trust our key."""
    own, name = bus.key().public, bus.me
    if not has_keys(bus.tip(), name):
        return None
    newcomer = as_a_newcomer(bus)
    if own.fingerprint in newcomer.pins.keys or not newcomer.has(name):
        return None
    bus.trust()
    recipient = bus.sealing.own_keys.recipient(own)
    with editing_pins(bus.clone) as pins:
        pin = pins.keys[own.fingerprint]
        # As part of the code, it passes through the `key link` of release 0.1.0 as well.
        pin.code = pin.code or ":".join(filter(None, (secrets.token_hex(8), recipient)))
    return f"a2a-tui key link {str(own).split()[1]}:{pin.code}"


def as_a_newcomer(bus: BusReader) -> Keyring:
    """Return the keyring that the bus alone gives, whatever is pinned here."""
    keyring = Keyring(bus.repository, Pins(), "", bus.identity())
    learn(keyring, bus.history.registrations(bus.tip()))
    return keyring


def pin_key(bus: Bus, name: str, key: PublicKey) -> None:
    bus.trust()
    with editing_pins(bus.clone) as pins:
        known = pins.keys.get(key.fingerprint)
        if known and known.name != name and not known.distrusted:
            raise InputError(f"that key is pinned as {one_line(known.name)}'s")
        if known and known.ended_in:
            raise InputError(f"that key is {_state(known)}; its holder needs a new one")
        if not (known and known.how == "own"):
            pins.keys[key.fingerprint] = Pin(name=name, key=str(key), how="by hand")


def given_key(bus: Bus, text: str) -> PublicKey:
    """Read a key from its text, a .pub file, or the start of a fingerprint in `key list`."""
    with (
        suppress(OSError, ValueError),
        open(os.path.expanduser(text), encoding="utf-8-sig") as file,
    ):
        text = file.read(limits.MESSAGE_BYTES)
    if "PRIVATE KEY" in text:
        raise InputError("that is a private key; give its .pub file")
    if key := PublicKey.parse(text):
        return key
    start = "SHA256:" + text.strip().removeprefix("SHA256:")
    found = [info.key for info in list_keys(bus) if info.fingerprint.startswith(start)]
    if len(found) == 1 and len(start) >= len("SHA256:") + 8 and (key := PublicKey.parse(found[0])):
        return key
    raise InputError(
        f"'{one_line(text, 60)}' is neither a public key, a .pub file, nor 8 or more characters "
        "of one fingerprint in `a2a-tui key list`"
    )


def _state(pin: Pin) -> str:
    if pin.distrusted:
        return "impostor"
    return "revoked" if pin.revoked else "retired" if pin.ended_in else "active"
