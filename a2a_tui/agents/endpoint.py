"""Check the address of a model or of an A2A agent, and how its key is named."""

import re
from urllib.parse import urlsplit

from a2a_tui.errors import InputError


def check_endpoint(flag: str, url: str, key_env: str | None, example: str) -> None:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InputError(f"{flag} must be a URL such as {example}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"{flag} takes no password, ? or #: name the key with --key-env")
    if key_env and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key_env):
        raise InputError("--key-env takes the name of an environment variable, not the key")
