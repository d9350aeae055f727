"""What running assistants ask the operator for.

A request is a file that its asker keeps locked, so it dies with the asker. An answer renames it,
so of an answer, a second answer and the asker's giving up, exactly one takes effect.
"""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state
from a2a_tui.system.locks import create_locked, is_locked

DIRECTORY_VARIABLE = "A2A_TUI_PERMISSIONS"
_OPEN = "open"


class Verdict(StrEnum):
    DENY = "deny"
    ONCE = "allow-once"
    FOR_TASK = "allow-for-task"
    UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Asking:
    task_id: str
    title: str
    scope: str
    """In words, the requests that FOR_TASK would cover."""
    shown: str
    """The command, the diff or the arguments."""
    expires: float


class Permissions:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def waiting(self) -> dict[str, Asking]:
        """Return the open requests by ticket, the most urgent first."""
        notes = {p.stem: read_state(p) for p in self.directory.glob(f"*.{_OPEN}") if is_locked(p)}
        found = [(ticket, Asking(**note)) for ticket, note in notes.items() if note]
        return dict(sorted(found, key=lambda entry: entry[1].expires))

    def answer(self, ticket: str, verdict: Verdict) -> bool:
        """Answer a request. Return False if it is no longer open."""
        request = self._path(ticket, _OPEN)
        if not is_locked(request):
            return False
        try:
            request.rename(self._path(ticket, verdict))
        except FileNotFoundError:
            return False
        return True

    def verdict(self, ticket: str) -> Verdict | None:
        return next((found for found in Verdict if self._path(ticket, found).exists()), None)

    @contextmanager
    def asked(self, asking: Asking) -> Iterator[str]:
        """Keep a request before the operator. Yields its ticket."""
        self.directory.mkdir(exist_ok=True)
        for left in self.directory.glob("[!.]*"):
            if not is_locked(left):
                left.unlink(missing_ok=True)
        ticket = secrets.token_hex(8)
        with os.fdopen(create_locked(self._path(ticket, _OPEN)), "w") as file:
            try:
                json.dump(vars(asking), file)
                file.flush()
                yield ticket
            finally:
                for state in (_OPEN, *Verdict):
                    self._path(ticket, state).unlink(missing_ok=True)

    def _path(self, ticket: str, state: str) -> Path:
        return self.directory / f"{ticket}.{state}"
