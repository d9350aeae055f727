"""Failures on this machine that wait for a person: a refused push, a rename that failed."""

import time
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.notes import read_note_as, write_note
from a2a_tui.protocol.names import digest

CLAIMING = "claiming"
"""The subject of a trouble that stops all claims. Any other subject names what is held back."""

_RETRY_AFTER_SECONDS = (2, 10, 60)


@dataclass(frozen=True)
class Trouble:
    subject: str
    task_id: str | None
    detail: str
    count: int
    at: float

    @property
    def is_due(self) -> bool:
        """It is tried again a few times, in case it was passing; then only a person retries."""
        waits = _RETRY_AFTER_SECONDS[self.count - 1 :]
        return bool(waits) and abs(time.time() - self.at) >= waits[0]


class Troubles:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def all(self) -> list[Trouble]:
        paths = sorted(self._directory.glob("*.json"))
        return [trouble for path in paths if (trouble := read_note_as(path, Trouble))]

    def held_back(self) -> set[str]:
        return {trouble.subject for trouble in self.all() if not trouble.is_due}

    def add(self, subject: str, task_id: str | None, detail: str) -> None:
        earlier = read_note_as(self._path(subject), Trouble)
        count = earlier.count + 1 if earlier else 1
        write_note(self._path(subject), vars(Trouble(subject, task_id, detail, count, time.time())))

    def clear(self, subject: str) -> None:
        self._path(subject).unlink(missing_ok=True)

    def clear_all(self) -> None:
        for trouble in self.all():
            self.clear(trouble.subject)

    def _path(self, subject: str) -> Path:
        return self._directory / f"{digest(subject)}.json"
