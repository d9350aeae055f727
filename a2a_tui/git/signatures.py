"""Signatures in OpenSSH's SSHSIG format, which `git verify-commit` and `ssh-keygen -Y` read."""

import base64
import hashlib
import subprocess
import tempfile
from collections.abc import Callable
from functools import cached_property, lru_cache

from a2a_tui.lazy_dataclasses import dataclass

GIT = "git"
"""The namespace of commits. A signature made for one purpose is void for any other."""
_MAGIC, _VERSION = b"SSHSIG", (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_ED25519 = b"ssh-ed25519"


@dataclass(frozen=True)
class PublicKey:
    wire: bytes

    @classmethod
    def parse(cls, line: str) -> "PublicKey | None":
        """Return the key in a line of a .pub file, or in its middle word alone."""
        try:
            key = cls(base64.b64decode(next(w for w in line.split() if w.startswith("AAAA"))))
            return key if len(_fields(key.wire)) > 1 and key.kind.isprintable() else None
        except (StopIteration, ValueError):
            return None

    @classmethod
    def of_ed25519(cls, raw: bytes) -> "PublicKey":
        return cls(_packed(_ED25519, raw))

    @property
    def kind(self) -> str:
        return _fields(self.wire)[0].decode("ascii")

    @cached_property
    def fingerprint(self) -> str:
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.wire).digest()).decode().rstrip("=")

    @property
    def id(self) -> str:
        """Fit for a file's name."""
        return hashlib.sha256(self.wire).hexdigest()[:32]

    def __str__(self) -> str:
        return f"{self.kind} {base64.b64encode(self.wire).decode()}"


@dataclass(frozen=True)
class Signature:
    armoured: str
    message: bytes
    namespace: str = GIT

    @cached_property
    def key(self) -> PublicKey | None:
        """The one that it names. None if it is not well-formed."""
        return _key_in(self._parts[0]) if self._parts else None

    def is_valid(self) -> bool | None:
        """Return whether the signature is right, or None if it cannot be checked here."""
        if self.key is None or self._parts[1] != self.namespace.encode():
            return False
        if self.key.kind != _ED25519.decode():
            return self._ask_ssh_keygen()
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            (_, raw_key), (kind, raw) = _fields(self.key.wire), _fields(self._parts[4])
            signed = _signed_part(self.message, self.namespace, self._parts[3])
            Ed25519PublicKey.from_public_bytes(raw_key).verify(raw, signed)
        except (InvalidSignature, ValueError):
            return False
        return kind == _ED25519

    @cached_property
    def _parts(self) -> list[bytes]:
        try:
            wire = base64.b64decode(self.armoured.strip().removeprefix(_BEGIN).removesuffix(_END))
            parts = _fields(wire[10:]) if wire.startswith(_MAGIC + _VERSION) else []
        except ValueError:
            return []
        return parts if len(parts) == 5 else []

    def _ask_ssh_keygen(self) -> bool | None:
        with tempfile.NamedTemporaryFile("w") as file:
            print(self.armoured, file=file, flush=True)
            command = ["ssh-keygen", "-Y", "check-novalidate", "-n", self.namespace]
            command += ["-s", file.name]
            try:
                done = subprocess.run(command, input=self.message, capture_output=True, timeout=10)
            except (OSError, subprocess.TimeoutExpired):
                return None
        return done.returncode == 0


@lru_cache(maxsize=64)
def _key_in(wire: bytes) -> PublicKey | None:
    return PublicKey.parse(base64.b64encode(wire).decode())


def signature_in(commit: bytes) -> Signature | None:
    """Return the SSH signature in a commit's bytes. One in another format is passed over."""
    start = commit.find(b"\ngpgsig " + _BEGIN.encode(), 0, commit.find(b"\n\n"))
    if start < 0:
        return None
    end = commit.find(b"\n", start + 1)
    while commit[end + 1 : end + 2] == b" ":
        end = commit.find(b"\n", end + 1)
    armoured = commit[start + len(b"\ngpgsig ") : end].replace(b"\n ", b"\n")
    return Signature(armoured.decode("ascii", "replace"), commit[:start] + commit[end:])


def sign_ed25519(
    key: PublicKey, sign: Callable[[bytes], bytes], message: bytes, namespace: str
) -> str:
    raw = sign(_signed_part(message, namespace, b"sha512"))
    parts = _packed(key.wire, namespace.encode(), b"", b"sha512", _packed(_ED25519, raw))
    body = base64.b64encode(_MAGIC + _VERSION + parts).decode()
    return "\n".join([_BEGIN, *(body[at : at + 70] for at in range(0, len(body), 70)), _END, ""])


def _signed_part(message: bytes, namespace: str, algorithm: bytes) -> bytes:
    if algorithm not in (b"sha256", b"sha512"):
        raise ValueError("an unknown hash")
    hashed = hashlib.new(algorithm.decode(), message).digest()
    return _MAGIC + _packed(namespace.encode(), b"", algorithm, hashed)


def _packed(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def _fields(wire: bytes) -> list[bytes]:
    fields: list[bytes] = []
    at = 0
    while at < len(wire) and len(fields) < 16:
        start = at + 4
        at = start + int.from_bytes(wire[at:start])
        fields.append(wire[start:at])
    if at != len(wire):
        raise ValueError("not in SSH's wire format")
    return fields
