"""How often to ask the remote, when to let others push, and when to tidy up."""

import random
import time

from a2a_tui.bus.bus import Bus

_SHORTEST_POLL = 0.5
_IDLE_SHARE = 0.004
"""Of a core. Beside a long queue, file events do the work of quick polls."""
_CONTENTION_MEMORY = 5.0
_LONGEST_STREAK = 1.5
_LONGEST_BACK_OFF = 2.0
_SHORTEST_LAG, _LONGEST_LAG = 0.25, 3.0


class Polling:
    """Sets the time between fetches: longer while nothing happens, to spare hosted forges."""

    def __init__(self, bus: Bus, longest: float) -> None:
        self._bus = bus
        self._longest = longest
        self._pause = _SHORTEST_POLL
        self._tip: str | None = None

    def next_pause(self, at_most: float = float("inf"), cost: float = 0.0) -> float:
        """Return the seconds until the next look. `cost` is the processor time of the last."""
        tip, remote = self._bus.branch.tip(), self._bus.clone.remote
        is_free = remote is None or remote.peek() is not None
        longest = min(
            max(2.0, cost / _IDLE_SHARE) if is_free else self._longest, self._longest, at_most
        )
        self._pause = _SHORTEST_POLL if tip != self._tip else min(self._pause * 1.25, longest)
        self._tip = tip
        return max(self._pause, self._bus.turns.shortest_poll) * random.uniform(0.9, 1.1)


class Yielding:
    """The winner of a push must yield: whoever lost needs a fetch and a push in which to land.

    It covers the time until workers take turns, and the senders beside a lone worker.
    """

    def __init__(self, bus: Bus) -> None:
        self._branch = bus.branch
        self._pushes, self._losses = bus.branch.pushes, bus.branch.losses
        self._streak_began = self._last_push = 0.0
        self._last_loss = float("-inf")
        self.has_just_lost = False

    def pause(self) -> float:
        """Return the seconds to stay away from the remote after a turn."""
        branch, now = self._branch, time.monotonic()
        if branch.pushes == self._pushes:
            return 0.0
        one_push, lost = min(branch.push_seconds, 3.0), branch.losses - self._losses
        if now - self._last_push > 4 * one_push * (1 + lost):
            self._streak_began = now
        self._pushes, self._losses, self._last_push = branch.pushes, branch.losses, now
        self._last_loss = now if lost else self._last_loss
        self.has_just_lost = bool(lost)
        if now - self._last_loss < _CONTENTION_MEMORY:
            return one_push * random.uniform(0.5, 2.5)
        # Someone who never lands is never seen, so leave a gap now and then regardless.
        if now - self._streak_began > max(_LONGEST_STREAK, min(25 * one_push, 15)):
            self._streak_began = now
            return one_push * random.uniform(2.5, 3.5)
        return 0.0

    def back_off(self) -> float:
        """Return the seconds to wait after a lost race, so that not all try again at once."""
        again = (self._branch.losses - self._losses) * self._branch.push_seconds
        return random.uniform(0, min(2 * again, _LONGEST_BACK_OFF))


class CheckoutLag:
    """Lets the checkout follow only now and then while tasks flow, as no push waits for it."""

    def __init__(self, bus: Bus) -> None:
        self._checkout = bus.checkout
        self._due: float | None = 0.0

    @property
    def is_behind(self) -> bool:
        return self._due is not None

    def seconds_left(self) -> float:
        return float("inf") if self._due is None else self._due - time.monotonic()

    def caught_up(self) -> None:
        self._due = None

    def next_turn(self, *, is_busy: bool) -> bool:
        """Whether it is to be a hurried one."""
        if not is_busy or self.seconds_left() <= 0:
            self._due = None
        elif self._due is None:
            lag = min(max(_SHORTEST_LAG, 30 * self._checkout.seconds_to_follow), _LONGEST_LAG)
            self._due = time.monotonic() + lag
        return self.is_behind
