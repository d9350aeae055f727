"""Check the command lines and URLs that a person gives in an agent's settings."""

import os
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from a2a_tui.errors import InputError

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_OPERATOR = re.compile(r"[&|;<>]+")
_SCRIPT = re.compile(r".+\.(py|sh|[cm]?js|ts|rb|pl)")


def refuse_shell_syntax(what: str, line: str | None, example: str = "sh -c '…'") -> None:
    """Raise InputError if the line has a shell's operator.

    Passed on as arguments, `lint && test` would pass with no test run.
    """
    if found := _OPERATOR.search(_QUOTED.sub("", line or "")):
        raise InputError(
            f"the {what} runs with no shell, so {found[0]} would not work. "
            f"Use a script, or write it as: {example}"
        )


def anchored(line: str, repository: str | None) -> str:
    """Return the line with the full path of the program or script that it names from here."""
    words = shlex.split(line)
    full = list(words)
    for position, word in enumerate(words):
        if position == 0:
            is_script = "/" in word or not shutil.which(word)
        elif position == 1:
            is_script = "/" in word or "." in word
        else:  # `ruff format setup.py` means the worktree's file, not the checkout's.
            is_inside = repository and _resolved(word).is_relative_to(_resolved(repository))
            is_script = bool(_SCRIPT.fullmatch(word)) and not is_inside
        if is_script and os.path.isfile(path := os.path.expanduser(word)):
            full[position] = os.path.abspath(path)
    return line if full == words else shlex.join(full)


def _resolved(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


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
