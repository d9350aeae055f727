"""The keys on this machine that open sealed tasks. Each file is one that `age -d -i` reads."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.local.irreplaceable_files import Damage, Damaged
from a2a_tui.local.keys import key_directory
from a2a_tui.protocol import age
from a2a_tui.system.files import replacing
from a2a_tui.system.locks import locked

_ENDING = ".age-key"
_CONTENT = re.compile(rb"# public key: (age1[0-9a-z]{58})\s+(AGE-SECRET-KEY-1[0-9A-Z]{58})\b")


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
        with suppress(Damaged):
            found.append(read_age_key(path))
    return found


def read_age_key(path: Path) -> AgeKey:
    with suppress(OSError):
        if found := _CONTENT.search(path.read_bytes()):
            return AgeKey(path, found[1].decode(), found[2].decode())
    detail = "this key is damaged, so what was sealed to it cannot be opened"
    mend = "Restore it from a backup. If there is none, move it aside, and a new one is made."
    raise Damaged(Damage(path, detail, mend))


def age_key_at(path: Path) -> AgeKey:
    """Return the key in this file, and make it on first use. It is never written over."""
    if not path.exists():
        secret, recipient = age.new_identity()
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with locked(path.parent.parent / ".age.lock", 30):
            if not path.exists():
                with replacing(path, durable=True, private=True) as file:
                    file.write(f"# public key: {recipient}\n{secret}\n".encode())
    return read_age_key(path)
