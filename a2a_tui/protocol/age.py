"""Encrypt and decrypt with age. pyrage is imported on first use, as some platforms lack it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from a2a_tui.errors import BusError, InputError

if TYPE_CHECKING:
    from pyrage.x25519 import Identity


class NoMatchingKey(InputError):
    """The ciphertext is for other keys."""


class Undecryptable(InputError):
    """The ciphertext is cut short or altered, or is none."""


def require_library() -> None:
    try:
        import pyrage  # noqa: F401
    except ImportError:
        raise BusError("sealed tasks need the Python package pyrage; install it") from None


def new_identity() -> tuple[str, str]:
    """Return a new secret key and its public key, which age calls a recipient."""
    require_library()
    from pyrage.x25519 import Identity

    identity = Identity.generate()
    return str(identity), str(identity.to_public())


def recipient_of(secret: str) -> str | None:
    """Return the public half of a secret key, or None if that is damaged."""
    require_library()
    return str(identity.to_public()) if (identity := _identity(secret)) else None


def encrypt(data: bytes, recipients: Sequence[str], *, armored: bool = False) -> bytes:
    require_library()
    import pyrage

    return pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(r) for r in recipients], armored)


def decrypt(data: bytes, secrets: Sequence[str]) -> bytes:
    """Return the whole clear text, or none of it."""
    require_library()
    import pyrage

    try:
        return pyrage.decrypt(data, [found for each in secrets if (found := _identity(each))])
    except pyrage.DecryptError as error:
        raise (NoMatchingKey if "No matching keys" in str(error) else Undecryptable)(
            str(error)
        ) from None


@lru_cache(maxsize=1024)
def is_recipient(text: str) -> bool:
    """Whether something can be encrypted to this public key."""
    try:
        encrypt(b"", [text])
    except BaseException as error:
        # A point of low order is a Rust panic, which is no Exception and cannot be imported.
        if type(error).__name__ not in ("RecipientError", "EncryptError", "PanicException"):
            raise
        return False
    return True


@lru_cache(maxsize=256)
def _identity(secret: str) -> "Identity | None":
    import pyrage

    try:
        return pyrage.x25519.Identity.from_str(secret)
    except pyrage.IdentityError:
        return None
