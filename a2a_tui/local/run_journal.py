"""The journal of claims made from this clone, by which a later worker recovers them."""

import os
import threading
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.system.files import remove_tree
from a2a_tui.system.locks import create_locked, is_locked

INBOX_ORDER = "sender's turn, priority, timestamp, id"


@dataclass(frozen=True)
class Run:
    nonce: str
    task_id: str
    worker: str
    base: str | None
    """The tip on which the claim was pushed. While it is the tip, the push may still land."""
    order: str = INBOX_ORDER
    pid: int | None = None
    pid_started: float | None = None


class Runs:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._removals: list[threading.Thread] = []
        self._lock = threading.Lock()

    def all(self) -> list[Run]:
        return [run for path in self._directory.glob("*.json") if (run := read_state_as(path, Run))]

    def record(self, run: Run) -> None:
        write_state(self._directory / f"{run.nonce}.json", vars(run))

    def scratch(self, nonce: str) -> Path:
        return self._directory / nonce

    def forget(self, nonce: str) -> None:
        """Take a run out of the journal now, and remove its scratch directory in the background.

        Some disks take milliseconds to free each directory, and no push should wait for that.
        """
        note, scratch = self._directory / f"{nonce}.json", self.scratch(nonce)
        try:
            note.rename(scratch / note.name)  # So that it is freed with the rest.
        except OSError:
            note.unlink(missing_ok=True)
        if scratch.exists():
            removal = threading.Thread(target=remove_tree, args=[scratch], name="removal")
            removal.start()
            with self._lock:
                self._removals = [*filter(threading.Thread.is_alive, self._removals), removal]

    def is_alive(self, worker: str) -> bool:
        return is_locked(self._directory / f"{worker}.alive")

    def has_live_worker(self) -> bool:
        return any(map(is_locked, self._directory.glob("*.alive")))

    def show_alive(self, worker: str) -> int:
        """Take a worker's lock and return its descriptor.

        The worker counts as alive until the descriptor closes, as it does on any death.
        """
        self._directory.mkdir(parents=True, exist_ok=True)
        return create_locked(self._directory / f"{worker}.alive")

    def retire(self, worker: str, descriptor: int) -> None:
        self._await_removals()
        (self._directory / f"{worker}.alive").unlink(missing_ok=True)
        os.close(descriptor)

    def clear_leftovers(self) -> None:
        """Remove dead workers' signs of life, and scratch directories that belong to no run."""
        for path in list(self._directory.iterdir()):
            if path.suffix == ".alive" and not is_locked(path):
                path.unlink(missing_ok=True)
            elif path.suffix in ("", ".json") and not read_state_as(path.with_suffix(".json"), Run):
                self.forget(path.stem)
        self._await_removals()

    def _await_removals(self) -> None:
        for removal in self._removals:
            removal.join()
