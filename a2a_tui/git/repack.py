"""Keep a repository small. Each task leaves about ten loose objects, of 4 KB or more on disk."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from a2a_tui.git.command import git_environment
from a2a_tui.git.repository import Repository
from a2a_tui.system.locks import try_lock
from a2a_tui.system.processes import spawn_in_background

_MOST_LOOSE, _MOST_LOOSE_BYTES, _MOST_PACKS = 1000, 256 * 2**20, 40
_LOOK_SECONDS = 2.0
_AFTER_FAILURE_SECONDS = 3600.0
# It drops no object, so it is safe beside any writer, and it leaves large packs alone.
_REPACK = ("repack", "-d", "-l", "-n", "-q", "--geometric=2", "--no-write-bitmap-index")
_SETTINGS = (
    *("-c", "pack.threads=1", "-c", "pack.windowMemory=64m"),
    # If the user has set these, git before 2.37 and 2.39 may lose objects in such a repack.
    *("-c", "pack.packSizeLimit=0", "-c", "repack.packKeptObjects=false"),
)


class Packer:
    def __init__(self, repository: Repository, lock: Path) -> None:
        self._repository, self._lock = repository, lock
        self._next_look = 0.0

    def start_if_due(self) -> None:
        """Start a repack if one is due. It runs in the background, and may outlive this process."""
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_SECONDS
        with suppress(OSError):
            if self._is_due() and (held := try_lock(self._lock)) is not None:
                try:
                    self._start(held)
                finally:
                    os.close(held)

    def _start(self, held: int) -> None:
        repository = self._repository
        command = ["git", *_SETTINGS, *_REPACK]
        process = spawn_in_background(command, repository.root, git_environment(), held)

        def reap() -> None:
            if process.wait():
                self._next_look = time.monotonic() + _AFTER_FAILURE_SECONDS
            with suppress(OSError):
                repository.reopen()

        threading.Thread(target=reap, daemon=True).start()

    def _is_due(self) -> bool:
        objects = self._repository.common_dir / "objects"
        sizes = []
        for digit in "0123456789abcdef":  # One in sixteen of the directories.
            with suppress(FileNotFoundError), os.scandir(f"{objects}/1{digit}") as entries:
                sizes += [entry.stat().st_size for entry in entries]
        is_untidy = (
            16 * len(sizes) > _MOST_LOOSE
            or (len(sizes) > 8 and 16 * sum(sizes) > _MOST_LOOSE_BYTES)
            or sum(name.endswith(".pack") for name in os.listdir(objects / "pack")) > _MOST_PACKS
        )
        return is_untidy and self._repository.setting("gc.auto") != "0"
