"""Failures on this machine that wait for a person: a refused push, a rename that failed."""

import time
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.safe_names import digest

CLAIMING = "claiming"
"""The subject of a trouble that stops all claims. Any other subject names what is held back."""

_RETRY_AFTER_SECONDS = (2, 10, 60)


@dataclass(frozen=True)
class Failure:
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


class Failures:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def all(self) -> list[Failure]:
        paths = sorted(self._directory.glob("*.json"))
        return [failure for path in paths if (failure := read_state_as(path, Failure))]

    def paused_subjects(self) -> set[str]:
        return {failure.subject for failure in self.all() if not failure.is_due}

    def add(self, subject: str, task_id: str | None, detail: str) -> None:
        earlier = read_state_as(self._path(subject), Failure)
        count = earlier.count + 1 if earlier else 1
        write_state(
            self._path(subject), vars(Failure(subject, task_id, detail, count, time.time()))
        )

    def clear(self, subject: str) -> None:
        self._path(subject).unlink(missing_ok=True)

    def clear_all(self) -> None:
        for failure in self.all():
            self.clear(failure.subject)

    def _path(self, subject: str) -> Path:
        return self._directory / f"{digest(subject)}.json"
