"""A signed note of the bus's newest commit, by which anyone can later notice a force-push."""

import re
from dataclasses import dataclass

from a2a_tui.bus.branch import REWRITTEN, HistoryRewritten
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.reader import BusReader
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.signatures import PublicKey, Signature
from a2a_tui.protocol import jsonfile
from a2a_tui.text import one_line

NAMESPACE = "a2a-tui-checkpoint"
_FORM = re.compile(
    r"(a2a-tui checkpoint 1\ncommit ([0-9a-f]{40})\nsigner (.+)\ntime (.+)\n)"
    r"(-----BEGIN SSH SIGNATURE-----\n[A-Za-z0-9+/=\n]+-----END SSH SIGNATURE-----)"
)


class CheckpointFailed(BusError):
    """The bus does not have what a checkpoint says, or the checkpoint is not its signer's."""


@dataclass(frozen=True)
class Checkpoint:
    commit: str
    signer: str
    time: str
    key: PublicKey


def make_checkpoint(bus: Bus) -> str:
    """Return a signed checkpoint of the newest commit that the remote is known to have."""
    if bus.repository.ref(REWRITTEN):
        raise HistoryRewritten
    if (commit := bus.tip().commit) is None:
        raise InputError("the bus has no commit yet")
    text = f"a2a-tui checkpoint 1\ncommit {commit}\nsigner {bus.me}\ntime {jsonfile.now()}\n"
    return text + bus.key().sign(text.encode(), NAMESPACE)


def read_checkpoint(text: str) -> Checkpoint:
    """Parse a checkpoint and check its signature, but not whose key made it."""
    lines = (line.strip() for line in text.removeprefix("\ufeff").splitlines())
    if not (found := _FORM.fullmatch("\n".join(filter(None, lines)))):
        raise InputError("this is no checkpoint; make one with `a2a-tui audit checkpoint`")
    signature = Signature(found[5], found[1].encode(errors="replace"), NAMESPACE)
    if not (signature.key and signature.is_valid()):
        raise InputError("the checkpoint's signature does not match its text")
    return Checkpoint(found[2], one_line(found[3]), one_line(found[4]), signature.key)


def verify_checkpoint(bus: BusReader, text: str) -> Checkpoint:
    """Check a checkpoint against the history and the pinned keys.

    Raises CheckpointFailed. Call it after a fetch, on a clone with its whole history.
    """
    checkpoint = read_checkpoint(text)
    if problem := why_not_in_history(bus, checkpoint) or why_not_believed(bus, checkpoint):
        raise CheckpointFailed(problem)
    return checkpoint


def why_not_in_history(bus: BusReader, checkpoint: Checkpoint) -> str | None:
    repository, commit = bus.repository, checkpoint.commit
    tip = repository.ref(REWRITTEN) or bus.tip().commit
    is_commit = repository.has(commit) and repository.resolve(commit) == commit
    if tip and is_commit and repository.reaches(tip, commit):
        return None
    return (
        f"The history lacks commit {commit[:12]}, which {checkpoint.signer} saw at "
        f"{checkpoint.time}: it was rewritten, or this clone is behind or of another bus."
    )


def why_not_believed(bus: BusReader, checkpoint: Checkpoint) -> str | None:
    """Return why the checkpoint's key is not trusted here, or None.

    A signer who is unknown here passes: an outside auditor has no key on the bus.
    """
    keyring, name, fingerprint = bus.trust()[0], checkpoint.signer, checkpoint.key.fingerprint
    pin = keyring.pins.keys.get(fingerprint)
    if pin and (pin.revoked or pin.distrusted):
        return f"The checkpoint is signed with a key of {pin.name} that is no longer trusted."
    if pin.name != name if pin else keyring.has(name):
        return (
            f"The checkpoint is signed as {name} with {fingerprint}, which is not {name}'s key "
            "on this bus. Either it or the history is forged."
        )
    return None
