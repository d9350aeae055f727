"""A private key on this machine: one that we made, or the user's own."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from a2a_tui.errors import BusError
from a2a_tui.git.command import git_environment
from a2a_tui.git.signatures import GIT, PublicKey, sign_ed25519
from a2a_tui.local.directories import config_home
from a2a_tui.local.irreplaceable_files import Damage
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.system.files import replacing, write_whole
from a2a_tui.system.processes import run_apart
from a2a_tui.text import one_line

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_SIGNING_SECONDS = 30
_OUR_NAME = re.compile("(runner-)?[0-9a-f]{32}")
"""A key that we made is named by its id, which tells whether its .pub file is right."""
_WHOLE = re.compile(rb"-----BEGIN [A-Z ]+-----[\w\s+/=]+-----END [A-Z ]+-----\s*")


class KeyUnusable(BusError):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"cannot sign with {path}: {one_line(why, 300)}. See `a2a-tui doctor`")


class Key:
    def __init__(self, path: Path) -> None:
        """`path` is the private key, or the .pub of one that ssh-agent holds."""
        self.path = path

    @cached_property
    def public(self) -> PublicKey:
        path = self.path if self.path.suffix == ".pub" else Path(f"{self.path}.pub")
        if _OUR_NAME.fullmatch(self.path.name) and (public := self._own_public(path)):
            return public
        try:
            public = PublicKey.parse(path.read_text(encoding="utf-8", errors="replace"))
        except OSError as error:
            raise KeyUnusable(path, error.strerror or "it cannot be read") from None
        if public is None:
            raise KeyUnusable(path, "it holds no SSH public key")
        return public

    def damage(self) -> list[Damage]:
        """Look at a private key that we made, without the cost of loading it."""
        with suppress(OSError):
            if not _OUR_NAME.fullmatch(self.path.name) or _WHOLE.fullmatch(self.path.read_bytes()):
                return []
        detail = "this private key is damaged or missing, so nothing can be signed and pushed"
        mend = (
            "Restore it from a backup. If there is none, run `a2a-tui key rotate`, and then link "
            "the new key from another machine or have each partner pin it."
        )
        return [Damage(self.path, detail, mend)]

    def _own_public(self, path: Path) -> PublicKey | None:
        """Read the .pub file, and make it again from the private key if it is not right."""
        with suppress(OSError):
            public = PublicKey.parse(path.read_text(encoding="utf-8", errors="replace"))
            if public and self.path.name.endswith(public.id):
                return public
        if (private := _load(self.path)) is None:
            return None
        public = PublicKey.of_ed25519(private.public_key().public_bytes_raw())
        with suppress(OSError):
            write_whole(path, f"{public}\n".encode(), durable=True)
        return public

    def sign(self, message: bytes, namespace: str = GIT) -> str:
        if self._private:
            return sign_ed25519(self.public, self._private.sign, message, namespace)
        command = ["ssh-keygen", "-Y", "sign", "-n", namespace, "-f", str(self.path)]
        try:
            done = run_apart(command, Path("/"), git_environment(), message, _SIGNING_SECONDS)
        except OSError as error:
            raise KeyUnusable(self.path, f"ssh-keygen: {error}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise KeyUnusable(self.path, f"{said}. A key with a passphrase needs `ssh-add`")
        return done.stdout.decode()

    @cached_property
    def _private(self) -> "Ed25519PrivateKey | None":
        """Signing in this process is thirty times as quick, where the key allows it."""
        private = _load(self.path)
        if private and PublicKey.of_ed25519(private.public_key().public_bytes_raw()) != self.public:
            raise KeyUnusable(self.path, "its .pub file is that of another key")
        return private


def _load(path: Path) -> "Ed25519PrivateKey | None":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_ssh_private_key

    with suppress(OSError, ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(private := load_ssh_private_key(path.read_bytes(), None), Ed25519PrivateKey):
            return private
    return None


def keys_named(name: str) -> list[Key]:
    files = key_directory(name).glob("*")
    paths = {p.with_suffix("") for p in files if p.suffix == ".pub" or _OUR_NAME.fullmatch(p.name)}
    return [Key(path) for path in sorted(paths)]


def make_key(name: str) -> Key:
    public, private = new_pair()
    return write_key(key_directory(name) / public.id, public, private)


def new_pair() -> tuple[PublicKey, bytes]:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    private = Ed25519PrivateKey.generate()
    public = PublicKey.of_ed25519(private.public_key().public_bytes_raw())
    text = private.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return public, text


def write_key(path: Path, public: PublicKey, private: bytes) -> Key:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(path, durable=True, private=True) as file:
        file.write(private)
    write_whole(path.with_suffix(".pub"), f"{public}\n".encode(), durable=True)
    return Key(path)


def key_directory(name: str) -> Path:
    return config_home() / "keys" / path_key(name)
