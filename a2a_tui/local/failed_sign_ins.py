"""When sign-ins to a host last failed, from any clone of this user: a host bans by address."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from a2a_tui.local.directories import state_home
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.safe_names import digest

WINDOW_SECONDS = 180.0
"""GitLab bans an address for an hour after 30 failed requests within this time."""

_SETTINGS = (
    *("~/.config/git/config", "~/.netrc", "~/.ssh/config"),
    *("~/.config/gh/hosts.yml", "~/.config/glab-cli/config.yml"),
)
_STORES = ("~/.git-credentials", "~/.config/git/credentials")


class FailedSignIns:
    def __init__(self, host: str) -> None:
        self._path = state_home() / "sign-ins" / f"{digest(host)}.json"
        self.lock = self._path.with_suffix(".lock")

    def fewer_than_at(self, count: int) -> float:
        """Return from when on fewer than `count` failures are in the window."""
        recent = self._recent()
        return recent[-count] + WINDOW_SECONDS if len(recent) >= count else 0.0

    def add(self) -> None:
        with suppress(OSError):
            write_state(self._path, {"at": [*self._recent(), time.time()]})

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _recent(self) -> list[float]:
        note, now = read_state_as(self._path, dict[str, list[float]]) or {}, time.time()
        return sorted(at for at in note.get("at", ()) if 0 <= now - at < WINDOW_SECONDS)


def credentials_mark(clone_config: Path) -> str:
    """Return what changes when the user edits a file that says how to sign in.

    It is made of times and sizes alone. A keychain or an SSH agent does not show in it.
    """
    configs = (str(clone_config), os.environ.get("GIT_CONFIG_GLOBAL") or "~/.gitconfig")
    stores, marks = list(_STORES), []
    for config in configs:
        with suppress(OSError):
            text = Path(os.path.expanduser(config)).read_text(errors="replace")
            stores += re.findall(r"\bstore +--file[= ]([^\s\"']+)", text)
    for path in (*configs, *_SETTINGS, *stores):
        with suppress(OSError, ValueError):
            found = os.stat(os.path.expanduser(path))
            # Git writes a store anew after each sign-in, and erases what was turned down.
            marks.append(f"{path} {found.st_size if path in stores else found.st_mtime_ns}")
    return digest(*marks)
