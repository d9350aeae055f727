"""Compact as the worker goes, if this clone's person asked for it with `compact --auto`."""

import time

from a2a_tui.admin import compaction
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft

_PER_TURN = 500
"""More would take so long to prepare that the results in the same push lose their race."""
_AFTER_REFUSAL_SECONDS = 3600


class AutoCompaction:
    """Rides on the worker's turns, and so keeps to the bus's push rate."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._going: list[str] = []
        self._planned_at = 0
        """The width at which the last plan was made, while the bus has stayed too wide."""
        self._is_aboard = False
        self._not_before = 0.0

    def before_turn(self, *, is_stopping: bool) -> None:
        """Choose the tasks, outside the race for the push."""
        bus, self._is_aboard = self._bus, False
        keep = compaction.auto_keep(bus)
        is_paused = is_stopping or time.monotonic() < self._not_before
        if keep is None or is_paused or bus.repository.is_shallow:
            self._going, self._planned_at = [], 0
        elif not self._going:
            width = compaction.widest_directory(tip := bus.tip())
            self._planned_at = min(self._planned_at, width) if compaction.is_worth_it(width) else 0
            # What must be spared may keep it wide, and is not looked at again in every turn.
            if compaction.is_worth_it(width) and width > 1.1 * self._planned_at:
                self._going, self._planned_at = compaction.all_but_newest(tip, keep), width

    def stage(self, draft: Draft) -> None:
        if self._going:
            count = compaction.stage_compaction(self._bus, self._going[:_PER_TURN], draft)
            self._is_aboard = count > 0

    def after_landing(self) -> None:
        del self._going[:_PER_TURN]

    def takes_the_blame(self) -> bool:
        """After a refused push that had a compaction in it, leave that out for a while."""
        if self._is_aboard:
            self._not_before = time.monotonic() + _AFTER_REFUSAL_SECONDS
        return self._is_aboard
