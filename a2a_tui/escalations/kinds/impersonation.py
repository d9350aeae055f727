"""UNANNOUNCED_KEY, UNKNOWN_ADDRESS and MANIFEST_CHANGED: someone may be posing as another."""

import posixpath
from collections.abc import Iterator
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, shown_text
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.trust.agent_owners import Meddling
from a2a_tui.bus.trust.bus_identity import editing_identity
from a2a_tui.bus.trust.keyring import Keyring, Stranger, editing_pins
from a2a_tui.escalations.case import Case, Option, Ruling, committed_side
from a2a_tui.git.blob import FILE
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.text import one_line
from a2a_tui.trust.keys import pin_key


def alarms(bus: Bus, draft: Draft) -> Iterator[Case]:
    if bus.as_of:
        return
    keyring, servers = bus.trust()
    for fingerprint, stranger in keyring.strangers.items():
        if fingerprint not in keyring.pins.dismissed:
            yield _unannounced_key(bus, keyring, stranger)
    for alarm, (pin, address, commit) in keyring.new_addresses.items():
        if alarm not in keyring.pins.dismissed:
            yield _unknown_address(bus, alarm, one_line(pin.name, 60), address, commit)
    for meddling in servers.meddling.values():
        if meddling.id not in keyring.pins.dismissed:
            yield _changed_manifest(bus, draft, keyring, meddling)


def _unannounced_key(bus: Bus, keyring: Keyring, stranger: Stranger) -> Case:
    name, fingerprint = one_line(stranger.name, 60), stranger.key.fingerprint
    options = [_dismissal(bus, fingerprint, "Go on distrusting it, and raise no more alarm")]
    if stranger.name == keyring.me:
        advice = "If it is yours, run here the line that `a2a-tui doctor` prints on that machine."
    else:
        advice = f"Ask {name} by another channel; they can link it with `a2a-tui key link`."
        pin = partial(pin_key, bus, stranger.name, stranger.key)
        label = f"{name} confirmed this fingerprint: accept the key here"
        options.append(Option("pin", label, None, pin, f"pin {fingerprint} as {name}'s"))
    detail = (
        f"A key that {name} never announced turned up under that name in commit "
        f"{stranger.commit[:8]}: {fingerprint}. What it signs shows as mismatched. {advice}"
    )
    return Case(Kind.UNANNOUNCED_KEY, None, [fingerprint], detail, options)


def _unknown_address(bus: Bus, alarm: str, name: str, address: str, commit: str) -> Case:
    def accept() -> None:
        with editing_identity(bus.clone) as known:
            known.addresses.append(address)

    label = f"{name} confirmed that it is this same repository: accept the address here"
    options = [
        _dismissal(bus, alarm, "It was a copy: go on distrusting it, and raise no more alarm"),
        Option("accept", label, None, accept, "count what is signed for that address"),
    ]
    detail = (
        f"{name} signed commit {commit[:8]} in a clone whose remote has another address than "
        f"before. Either {name} now reaches this bus in another way, or someone brought the "
        "commit here from a fork or a copy. What is signed for that address shows as mismatched. "
        f"Ask {name} by another channel what `git remote -v` prints there."
    )
    return Case(Kind.UNKNOWN_ADDRESS, None, [alarm], detail, options)


def _changed_manifest(bus: Bus, draft: Draft, keyring: Keyring, meddling: Meddling) -> Case:
    path, commit = meddling.change.path, meddling.change.commit
    rightful, present = bus.repository.blob(meddling.rightful_blob, FILE), draft.blob(path)
    owners, signer = ", ".join(sorted(meddling.servers)), keyring.voucher(commit)

    def restore(ruling: Ruling) -> None:
        ruling.set_aside(File(path, present) if present else None)
        ruling.draft.put(path, rightful)

    def accept_here() -> None:
        with editing_pins(bus.clone) as pins:
            pins.accepted_manifests.append(meddling.id)

    def sides() -> Iterator[Side]:
        yield Side(f"as {one_line(owners, 60)} left it", path, shown_text(rightful))
        now = present and committed_side(bus, "now", File(path, present), commit)
        yield now or Side("now", path, "(removed)")

    label = "Accept the change, and the keys that it lists"
    accept = Option("accept", f"{label}, here", None, accept_here, "accept it in this clone")
    if keyring.me in meddling.servers and (manifest := load_if_valid(Manifest, present)):
        # Only a change to the file puts our signature on it, and ends the alarm for everyone.
        signed = jsonfile.dump(manifest.model_dump() | {"accepted": commit})
        accept = Option("accept", label, lambda ruling: ruling.draft.put(path, signed))
    options = [
        Option("restore", "Put its owner's version back", restore),
        _dismissal(bus, meddling.id, "Leave the file, but ignore keys added by this change"),
        accept,
    ]
    who = signer.name or f"{bus.repository.commit(commit).author} ({signer.status})"
    what = "changed" if meddling.change.blob else "removed"
    agent = posixpath.basename(path).removesuffix(".json")
    detail = one_line(
        f"{who} {what} the description of {owners}'s agent {agent}, in commit {commit[:8]}. "
        "It lists who may answer as that agent, and only its owner should change it.",
        600,
    )
    return Case(Kind.MANIFEST_CHANGED, None, [meddling.id], detail, options, sides, None, True)


def _dismissal(bus: Bus, alarm: str, label: str) -> Option:
    def dismiss() -> None:
        with editing_pins(bus.clone) as pins:
            pins.dismissed.append(alarm)

    return Option("dismiss", label, None, dismiss, "hide this alarm in this clone")
