"""Let claimed tasks start, never more at once than the worker has slots."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

from a2a_tui.worker.execution import Execution

_MOST_AHEAD = 32
"""For each slot."""
_SHORTEST_PATIENCE = 2.0
_REMEMBERED_RUNS = 8


class _Waiting(NamedTuple):
    execution: Execution
    since: float
    limit: float


class Slots:
    """Limits how many handlers run at once.

    Safe from any thread, so that a task starts even while the worker is in a push.
    """

    def __init__(self) -> None:
        self.count: int | None = None
        self._waiting: list[_Waiting] = []
        self._busy: dict[Execution, float] = {}
        self._durations: dict[str | None, deque[float]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED_RUNS)
        )
        """Of the last runs of each agent, and under None those of all."""
        self._patience = _SHORTEST_PATIENCE
        self._changed = threading.Condition()

    def add(self, execution: Execution, limit: float = math.inf) -> None:
        """Start it once a slot is free, and its agent runs fewer tasks than `limit`."""
        with self._changed:
            self._waiting.append(_Waiting(execution, time.monotonic(), limit))
        self.advance()

    def advance(self) -> None:
        now = time.monotonic()
        with self._changed:
            for ended in [e for e in self._busy if e.has_ended or e.has_result]:
                seconds = now - self._busy.pop(ended)
                self._durations[None].append(seconds)
                self._durations[ended.agent_name].append(seconds)
            waiting, self._waiting = self._waiting, []
            for entry in waiting:
                if entry.execution.has_ended:
                    continue
                if self._has_room_for(entry):
                    self._busy[entry.execution] = now
                    entry.execution.begin()
                elif now - entry.since > self._patience:
                    entry.execution.interrupt()  # Someone else may be free for it.
                else:
                    self._waiting.append(entry)
            self._changed.notify_all()

    def give_back_waiting(self, except_for: Collection[str]) -> None:
        """Give back the tasks that have not started, but for those of these agents."""
        with self._changed:
            for entry in [w for w in self._waiting if w.execution.agent_name not in except_for]:
                self._waiting.remove(entry)
                entry.execution.interrupt()

    def worth_claiming_ahead(
        self, seconds: float, *, takes_turns: bool, agent: str | None = None
    ) -> int:
        """Return how many more short tasks would keep one slot busy for so long.

        A worker that may push at any time loses little by too few, so it asks for more evidence.
        """
        with self._changed:
            self._patience = max(_SHORTEST_PATIENCE, 2 * seconds, 0.9 * self._patience)
            if not (durations := self._durations[agent]):
                return 0
            now = time.monotonic()
            ages = [now - at for e, at in self._busy.items() if agent in (None, e.agent_name)]
            usual = max([fmean(durations) if takes_turns else max(durations), *ages, 0.001])
            return min(int(seconds / usual), _MOST_AHEAD if takes_turns else len(durations) // 2)

    def await_stragglers(self, seconds: float) -> None:
        """Wait briefly for short tasks to end, so that their results share one push."""
        with self._changed:
            if max(self._durations[None], default=math.inf) < 2 * seconds:
                self._changed.wait_for(lambda: not self._busy, seconds)

    def _has_room_for(self, entry: _Waiting) -> bool:
        if self.count is not None and len(self._busy) >= self.count:
            return False
        return sum(e.agent_name == entry.execution.agent_name for e in self._busy) < entry.limit
