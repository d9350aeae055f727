"""Let the transfers of one clone share an SSH connection, unless the user has seen to that."""

import hashlib
import os
import re
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from a2a_tui.git.command import git_environment, run_git
from a2a_tui.git.repository import Repository
from a2a_tui.system.files import private_directory
from a2a_tui.system.processes import run_apart

_ADDRESS = re.compile(r"(?:git\+)?(ssh://[^/]+)/|(?:([^/:\[-][^/:]*):(?!//|:))")
_LONGEST_SOCKET_PATH = 46
"""The system allows about 104 bytes, and ssh adds 40, and 17 more while it binds."""
_OPTIONS = ("ControlMaster=auto", "ControlPersist=60", "ServerAliveInterval=15")


class SharedConnection:
    def __init__(self, repository: Repository, url: str) -> None:
        self._repository, self._url = repository, url

    def environment(self) -> dict[str, str]:
        if self._socket is None:
            return {}
        options = (*_OPTIONS, f'ControlPath="{self._socket}%C"')
        added = shlex.join(word for option in options for word in ("-o", option))
        return {"GIT_SSH_COMMAND": f"{self._command} {added}"}

    def give_up(self) -> None:
        """Drop the shared connection.

        After a silence the connection may be dead, so the next transfer makes a new one.
        """
        for path in self._socket.parent.glob(f"{self._socket.name}*") if self._socket else ():
            with suppress(OSError):
                path.unlink()

    @cached_property
    def _command(self) -> str:
        # Git's own reading of its settings, as libgit2 misses some places where they may be.
        setting = run_git(self._repository.root, "config", "core.sshCommand").out.strip()
        own = os.environ.get("GIT_SSH_COMMAND") or setting
        return own or shlex.quote(os.environ.get("GIT_SSH") or "ssh")

    @cached_property
    def _socket(self) -> Path | None:
        """The start of its path. ssh adds a digest of host, port and user."""
        address = _ADDRESS.match(self._url)
        if not (address and self._is_left_to_us(address[1] or address[2])):
            return None
        # Not by the host alone: another clone may reach it with another key.
        seed = f"{self._repository.root}\0{self._url}\0{self._command}"
        name = hashlib.sha256(os.fsencode(seed)).hexdigest()[:10]
        directory = private_directory()
        is_usable = directory and len(os.fsencode(directory / name)) <= _LONGEST_SOCKET_PATH
        return directory / name if directory and is_usable else None

    def _is_left_to_us(self, destination: str) -> bool:
        """Return whether it is OpenSSH, with no ControlPath in the settings for this host."""
        if os.environ.get("A2A_TUI_SHARE_SSH") == "0" or not re.match(
            r"(\S*/)?ssh( |$)", self._command
        ):
            return False
        asking = ["sh", "-c", f'{self._command} -G -- "$0"', destination]
        try:
            done = run_apart(asking, self._repository.root, git_environment(), b"", 10)
        except OSError:
            return False
        return done.returncode == 0 and b"\ncontrolpath " not in done.stdout
