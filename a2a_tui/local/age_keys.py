"""The keys on this machine that open sealed tasks. Each file is one that `age -d -i` reads."""

import re
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from a2a_tui.errors import BusError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, Damaged
from a2a_tui.local.keys import key_directory
from a2a_tui.protocol import age
from a2a_tui.system.files import replacing
from a2a_tui.system.locks import locked

_ENDING = ".age-key"
_SECRET = re.compile(r"\bAGE-SECRET-KEY-1[0-9A-Z]{58}\b")


@dataclass(frozen=True)
class AgeKey:
    path: Path
    recipient: str
    """The public half."""
    secret: str = field(repr=False)


def age_key_path(name: str, signing_key_id: str) -> Path:
    """Return where the key lies that is announced under this signing key."""
    return key_directory(name) / f"{signing_key_id}{_ENDING}"


def age_key_paths(name: str) -> list[Path]:
    return sorted(key_directory(name).glob(f"*{_ENDING}"))


def age_keys_named(name: str) -> list[AgeKey]:
    """Return all the whole keys of a name, old ones too, as those still open old tasks."""
    found = []
    for path in age_key_paths(name):
        with suppress(BusError):
            found.append(read_age_key(path))
    return found


def read_age_key(path: Path) -> AgeKey:
    with suppress(OSError):
        found = _SECRET.search(path.read_text(encoding="ascii", errors="replace"))
        if found and (recipient := age.recipient_of(found[0])):
            return AgeKey(path, recipient, found[0])
    raise Damaged(damage_to(path, "is damaged"))


def damage_to(path: Path, what: str) -> Damage:
    detail = f"it {what}, so the tasks that were sealed to this key cannot be opened here"
    mend = "Restore it from a backup. If there is none, set it aside, and a new key is made."
    return Damage(path, detail, mend)


def is_age_key(path: Path) -> bool:
    return path.name.endswith(_ENDING)


def times_set_aside(path: Path) -> int:
    """Return how often a person chose to go on without the key in this file."""
    return sum(1 for _ in path.parent.glob(f"{path.name}.damaged-*"))


def age_key_at(path: Path) -> AgeKey:
    """Return the key in this file, and make it on first use."""
    return read_age_key(path) if path.exists() else store_age_key(path, age.new_identity()[0])


def store_age_key(path: Path, secret: str) -> AgeKey:
    """Return the key in this file, which is `secret` if there was none. None is written over."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with locked(path.parent.parent / ".age.lock", 30):
        if not path.exists():
            with replacing(path, durable=True, private=True) as file:
                file.write(f"# public key: {age.recipient_of(secret)}\n{secret}\n".encode())
    return read_age_key(path)


def old_age_key_path(name: str, recipient: str) -> Path:
    """Return where a key lies that only opens the past."""
    return key_directory(name) / f"old-{recipient[-16:]}{_ENDING}"
