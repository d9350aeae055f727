"""Let claimed tasks start, never more at once than the worker has slots."""

import threading
import time
from collections import deque

from a2a_tui.worker.execution import Execution

_MOST_AHEAD = 6
"""For each slot."""
_SHORTEST_PATIENCE = 2.0


class Slots:
    """Limits how many handlers run at once.

    Safe from any thread, so that a task starts even while the worker is in a push.
    """

    def __init__(self) -> None:
        self.count: int | None = None
        self._waiting: deque[tuple[Execution, float]] = deque()
        self._busy: dict[Execution, float] = {}
        self._durations: deque[float] = deque(maxlen=8)
        self._patience = _SHORTEST_PATIENCE
        self._changed = threading.Condition()

    def add(self, execution: Execution) -> None:
        with self._changed:
            self._waiting.append((execution, time.monotonic()))
        self.advance()

    def advance(self) -> None:
        now = time.monotonic()
        with self._changed:
            for ended in [e for e in self._busy if e.has_ended or e.has_result]:
                self._durations.append(now - self._busy.pop(ended))
            while self._waiting and (self.count is None or len(self._busy) < self.count):
                if not (execution := self._waiting.popleft()[0]).has_ended:
                    self._busy[execution] = now
                    execution.begin()
            while self._waiting and now - self._waiting[0][1] > self._patience:
                self._waiting.popleft()[0].interrupt()  # Someone else may be free for it.
            self._changed.notify_all()

    def worth_claiming_ahead(self, seconds: float, *, is_crowded: bool) -> int:
        """Return how many more short tasks would keep the slots busy for so long."""
        with self._changed:
            self._patience = max(_SHORTEST_PATIENCE, 2 * seconds, 0.9 * self._patience)
            ages = [time.monotonic() - began for began in self._busy.values()]
            longest = max([*self._durations, *ages]) if self._durations else float("inf")
            evidence = _MOST_AHEAD if is_crowded else len(self._durations) // 2
        return (self.count or 0) * min(int(seconds / max(longest, 0.001)), evidence, _MOST_AHEAD)

    def await_stragglers(self, seconds: float) -> None:
        """Wait briefly for short tasks to end, so that their results share one push."""
        with self._changed:
            if self._durations and max(self._durations) < 2 * seconds:
                self._changed.wait_for(lambda: not self._busy, seconds)
