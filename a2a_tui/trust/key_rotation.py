"""Link, replace and revoke keys. Each change is a file on the bus, signed by a key that counts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.keyring import Keyring, editing_pins
from a2a_tui.bus.trust.own_key import (
    ANNOUNCED,
    LINKED,
    RETIRED,
    REVOKED,
    editing_config,
    link_proof,
    statement,
)
from a2a_tui.bus.trust.reader_keys import announcement, replacement
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.signatures import PublicKey, Signature
from a2a_tui.local.config import read_config
from a2a_tui.local.keys import Key, KeyUnusable, make_key
from a2a_tui.protocol import age
from a2a_tui.text import one_line
from a2a_tui.trust.keys import announce_key, as_a_newcomer


def link_key(
    bus: Bus, key: PublicKey, code: str = "", recipient: str = "", replaced: Sequence[str] = ()
) -> None:
    """Link another key, which then signs as us for everyone who trusts our key.

    `recipient`, by default the end of `code`, is the key with which its machine opens sealed
    tasks. Nothing more is sealed to those in `replaced`.
    """
    if (recipient := recipient or code.partition(":")[2]) and not age.is_recipient(recipient):
        raise InputError("that line is cut short or mistyped; copy the whole of it")

    def decide(draft: Draft) -> None:
        if (own := bus.key().public) == key:
            raise InputError("that is this clone's own key; run the line on your other machine")
        _require_standing(bus)
        _stage_link(bus, draft, key, recipient, link_proof(code, own.fingerprint) if code else "")
        for old in replaced:
            draft.put(*replacement(bus.me, old))
        draft.commit(f"Link a key of {bus.me}")

    transact(bus, decide)
    bus.trust()


def rotate_key(bus: Bus) -> Key:
    return _replace(bus, make_key(bus.me))


def use_key(bus: Bus, path: Path) -> Key:
    """Switch to the key at `path`: a private key, or the .pub of one in ssh-agent."""
    key = Key(Path(os.path.expanduser(path)).absolute())
    try:
        check_signs(key)
    except KeyUnusable as error:
        raise InputError(str(error)) from None
    _refuse_if_of_another_bus(bus, key)
    return _replace(bus, key)


def check_signs(key: Key) -> None:
    trial = b"a2a-tui", "a2a-tui-trial"
    public, signature = key.public, Signature(key.sign(*trial), *trial)
    if signature.key != public or not signature.is_valid():
        raise KeyUnusable(key.path, "its signature does not match its .pub file")


def revoke_key(bus: Bus, key: PublicKey) -> list[str]:
    """Revoke one of our keys for everyone, and return the fingerprints revoked.

    A thief may have linked keys of their own with it, so those that it linked go too.
    """
    own = bus.key().public
    successor = make_key(bus.me) if key == own else None

    def decide(draft: Draft) -> list[str]:
        _require_standing(bus)
        keyring, public_view = bus.trust()[0], as_a_newcomer(bus)
        is_published = own.fingerprint in public_view.pins.keys
        spared = public_view.lineage(own.fingerprint) if is_published else []
        gone = _with_those_it_linked(keyring, key.fingerprint, spared)
        if successor:
            _stage_link(bus, draft, successor.public, None)
        for fingerprint in gone:
            if public := PublicKey.parse(keyring.pins.keys[fingerprint].key):
                draft.put(*statement(bus.me, public, REVOKED))
        draft.commit(f"Revoke a key of {bus.me}")
        return gone

    gone = transact(bus, decide)
    bus.trust()
    bus.key()  # It turns to the successor.
    with suppress(BusError):  # What a revoked key announced is void. The next push makes up for it.
        announce_key(bus)
    return gone


def revoke_here(bus: Bus, key: PublicKey, *, is_impostors: bool) -> list[str]:
    """Revoke a key for this clone alone.

    An impostor's key never counted; any other did until now.
    """
    keyring, own = bus.trust()[0], bus.key().public.fingerprint
    if key.fingerprint == own:
        raise InputError("that is this clone's own key")
    gone = _with_those_it_linked(keyring, key.fingerprint, [own])
    with editing_pins(bus.clone) as pins:
        for pin in (pins.keys[fingerprint] for fingerprint in gone):
            pin.revoked, pin.ended_in = True, pin.ended_in or bus.tip().commit
            pin.distrusted |= is_impostors
    return gone


def _replace(bus: Bus, new: Key) -> Key:
    def decide(draft: Draft) -> None:
        old = bus.key()
        # A key that counts for nothing has nothing to hand on.
        if old.public != new.public and _has_standing(bus):
            _stage_link(bus, draft, new.public, bus.sealing.own_keys.recipient(new.public))
            draft.put(*statement(bus.me, old.public, RETIRED))
            draft.commit(f"Rotate the key of {bus.me}")

    _refuse_if_taken(bus, new.public)
    if _can_sign(bus):
        transact(bus, decide)
        bus.trust()
    with editing_config(bus.clone) as config:
        config.key = str(new.path)
    return new


def _can_sign(bus: Bus) -> bool:
    try:
        check_signs(bus.key())
    except KeyUnusable:
        return False
    return True


def _stage_link(
    bus: BusReader, draft: Draft, key: PublicKey, recipient: str | None, proof: str = ""
) -> None:
    _refuse_if_taken(bus, key)
    draft.put(*statement(bus.me, key, ANNOUNCED))
    draft.put(*statement(bus.me, key, LINKED, proof))
    if recipient:
        draft.put(*announcement(bus.me, recipient, key.fingerprint))


def _refuse_if_taken(bus: BusReader, key: PublicKey) -> None:
    if (pin := bus.trust()[0].pins.keys.get(key.fingerprint)) is None:
        return
    if pin.name != bus.me:
        raise InputError(f"that key is {one_line(pin.name)}'s")
    if pin.ended_in:
        raise InputError("that key was retired or revoked; make another with `a2a-tui key rotate`")


def _refuse_if_of_another_bus(bus: Bus, key: Key) -> None:
    """Raise if the key already signs for another bus.

    A commit signed for one bus could be merged into the other, and would count there.
    """
    if key.public.fingerprint in bus.trust()[0].pins.keys:
        return
    for path in bus.clone.config_file.parent.glob("*.toml"):
        if path != bus.clone.config_file and read_config(path).key == str(key.path):
            raise InputError(f"that key already signs for another bus ({path.stem}); use one each")


def _has_standing(bus: Bus) -> bool:
    pin = as_a_newcomer(bus).pins.keys.get(bus.key().public.fingerprint)
    return pin is not None and not pin.ended_in


def _require_standing(bus: Bus) -> None:
    if not _has_standing(bus) and as_a_newcomer(bus).has(bus.me):
        raise BusError(f"this clone's key does not count as {bus.me}'s; see `a2a-tui doctor`")


def _with_those_it_linked(keyring: Keyring, fingerprint: str, spared: list[str]) -> list[str]:
    if fingerprint not in keyring.pins.keys:
        raise InputError("that key is not pinned, so it counts for nothing already")
    gone = [fingerprint]
    for other, pin in keyring.pins.keys.items():
        chain = keyring.lineage(other)
        between = chain[: chain.index(fingerprint)] if fingerprint in chain else []
        if between and not pin.revoked and not set(between) & set(spared):
            gone.append(other)
    return gone
