"""A clone's .git/config. Were it cut short unnoticed, the bus would carry on without its remote."""

from pathlib import Path

from a2a_tui.local.irreplaceable_files import GuardedFile


class GitConfigFile(GuardedFile[None]):
    """Only git writes it, so this only checks it and keeps the copy."""

    affected = "This clone's remote is unknown, so nothing is sent or run"
    anew = "with no remote"

    def __init__(self, path: Path, copy: Path, *, has_lost_its_remote: bool) -> None:
        """`has_lost_its_remote` says that the remote's refs are there, but not its URL."""
        super().__init__(path, copy)
        self._has_lost_its_remote = has_lost_its_remote

    def parse(self, data: bytes) -> None:
        if not data.strip() or b"\0" in data:
            raise ValueError("it is empty or holds zeros")

    def default(self) -> None:
        return None

    def is_cut_short(self, data: bytes, last_good: bytes) -> bool:
        """Return whether the file has lost its end.

        `git remote remove` also shortens it, but by whole lines, and takes the refs too.
        """
        if not (last_good.startswith(data) and last_good[len(data) :].strip()):
            return False
        return self._has_lost_its_remote or not data.endswith(b"\n")
