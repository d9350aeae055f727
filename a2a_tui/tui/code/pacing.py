"""Look into running tasks' worktrees again and again, but only while there are any."""

import time
from collections.abc import Awaitable, Callable

from textual.timer import Timer
from textual.widget import Widget

from a2a_tui.tui.background import Coalesced

_LEAST_SECONDS = 2
_RESTS_PER_LOOK = 5
"""So that a large repository is looked at less often."""


class Paced(Coalesced):
    def __init__(self, owner: Widget, look: Callable[[], Awaitable[bool]]) -> None:
        """`look` says whether anything is still moving."""
        super().__init__(owner, self._look_and_rest)
        self._widget, self._look = owner, look
        self._next: Timer | None = None

    async def _look_and_rest(self) -> None:
        if self._next:
            self._next.stop()
        began = time.monotonic()
        if await self._look():
            rest = max(_LEAST_SECONDS, _RESTS_PER_LOOK * (time.monotonic() - began))
            self._next = self._widget.set_timer(rest, self.request)
