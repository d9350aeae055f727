"""Carry a sandboxed assistant's requests to the operator, and the answers back.

In the folder that all requests share, it could answer its own and read other tasks'. So it asks
in a folder of its own, and finds the answers in another, which it can only read.
"""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from a2a_tui.local.json_state import parse_state
from a2a_tui.local.permission_requests import Asking, Permissions, Verdict
from a2a_tui.system.untrusted_files import read_inside

ANSWERS_VARIABLE = "A2A_TUI_ANSWERS"
_POLL_SECONDS = 0.05
_LARGEST = 2**21


class RelayedPermissions(Permissions):
    """The asker's side."""

    def __init__(self, directory: Path, answers: Path) -> None:
        super().__init__(directory)
        self._answers = Permissions(answers)

    def verdict(self, ticket: str) -> Verdict | None:
        return self._answers.verdict(ticket)


class Relay:
    """The worker's side, for one run."""

    def __init__(self, operator: Permissions, scratch: Path, task_id: str, wait: float) -> None:
        self.requests, self.answers = scratch / "requests", scratch / "answers"
        self._operator, self._task_id, self._wait = operator, task_id, wait
        self._has_ended = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.requests.mkdir()
        self.answers.mkdir()
        thread = threading.Thread(target=self._serve, name="permission relay", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._has_ended.set()
            thread.join()

    def _serve(self) -> None:
        while not self._has_ended.wait(_POLL_SECONDS):
            with suppress(OSError):
                for request in self.requests.glob("*.open"):
                    is_ticket = re.fullmatch("[0-9a-f]{16}", request.stem)
                    if is_ticket and not Permissions(self.answers).verdict(request.stem):
                        with suppress(ValueError):  # It is not written yet.
                            self._pass_on(request)

    def _pass_on(self, request: Path) -> None:
        asking = parse_state(read_inside(self.requests, request.name, _LARGEST), Asking)
        asking = replace(asking, task_id=self._task_id, expires=time.time() + self._wait)
        with self._operator.asked(asking) as ticket:
            while (verdict := self._operator.verdict(ticket)) is None:
                if self._has_ended.wait(_POLL_SECONDS) or not request.exists():
                    self._operator.answer(ticket, Verdict.UNANSWERED)
                    verdict = self._operator.verdict(ticket) or Verdict.UNANSWERED
                    break
        (self.answers / f"{request.stem}.{verdict}").touch()
