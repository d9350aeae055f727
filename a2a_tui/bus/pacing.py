"""How often to ask the remote, and when to let others push."""

import random
import time

from a2a_tui.bus.bus import Bus

_SHORTEST_POLL = 0.5
_CONTENTION_MEMORY = 5.0
_LONGEST_STREAK = 1.5


class Polling:
    """Quick while things happen, and slower the longer nothing does, to spare hosted forges."""

    def __init__(self, bus: Bus, longest: float) -> None:
        self._bus = bus
        self._longest = longest
        self._pause = _SHORTEST_POLL
        self._tip: str | None = None

    def next_pause(self, at_most: float = float("inf")) -> float:
        tip, remote = self._bus.branch.tip(), self._bus.clone.remote
        is_free = remote is None or remote.peek() is not None
        longest = min(2.0 if is_free else self._longest, at_most)
        self._pause = _SHORTEST_POLL if tip != self._tip else min(self._pause * 1.25, longest)
        self._tip = tip
        return self._pause * random.uniform(0.9, 1.1)


class Courtesy:
    """The winner of a push must yield: whoever lost needs a fetch and a push in which to land."""

    def __init__(self, bus: Bus) -> None:
        self._branch = bus.branch
        self._pushes = bus.branch.pushes
        self._streak_began = self._last_push = 0.0

    def pause(self) -> float:
        """Seconds to stay away from the remote after a turn."""
        branch, now = self._branch, time.monotonic()
        if branch.pushes == self._pushes:
            return 0.0
        if now - self._last_push > 4 * branch.push_seconds:
            self._streak_began = now
        self._pushes, self._last_push = branch.pushes, now
        one_push = min(branch.push_seconds, 3.0)
        if now - branch.last_outrun < _CONTENTION_MEMORY:
            return one_push * random.uniform(0.5, 2.5)
        # Someone who never lands is never seen, so leave a gap now and then regardless.
        if now - self._streak_began > max(_LONGEST_STREAK, 10 * one_push):
            self._streak_began = now
            return one_push * random.uniform(2, 3)
        return 0.0
