"""A private key on this machine: one that we made, or the user's own."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from a2a_tui.errors import BusError
from a2a_tui.git.command import git_environment
from a2a_tui.git.signatures import GIT, PublicKey, sign_ed25519
from a2a_tui.local.home import config_home
from a2a_tui.protocol.names import path_key
from a2a_tui.system.files import replacing, write_whole
from a2a_tui.system.processes import run_apart
from a2a_tui.text import one_line

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_SIGNING_SECONDS = 30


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
        try:
            public = PublicKey.parse(path.read_text(encoding="utf-8", errors="replace"))
        except OSError as error:
            raise KeyUnusable(path, error.strerror or "it cannot be read") from None
        if public is None:
            raise KeyUnusable(path, "it holds no SSH public key")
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
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_ssh_private_key

        with suppress(OSError, ValueError, TypeError, UnsupportedAlgorithm):
            private = load_ssh_private_key(self.path.read_bytes(), None)
            if isinstance(private, Ed25519PrivateKey):
                if PublicKey.of_ed25519(private.public_key().public_bytes_raw()) != self.public:
                    raise KeyUnusable(self.path, "its .pub file is that of another key")
                return private
        return None


def keys_named(name: str) -> list[Key]:
    return [Key(path.with_suffix("")) for path in sorted(_directory(name).glob("*.pub"))]


def make_key(name: str) -> Key:
    public, private = new_pair()
    return write_key(_directory(name) / public.id, public, private)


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


def _directory(name: str) -> Path:
    return config_home() / "keys" / path_key(name)
