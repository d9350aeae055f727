"""Look into running tasks' worktrees now and then, and warn if they would conflict."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from textual.timer import Timer
from textual.widget import Widget

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line, short_id
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.key_remapping import key_for

_LEAST_SECONDS = 2
_RESTS_PER_LOOK = 5
"""So that a large repository is looked at less often."""


def claimed_coding_tasks(bus: Bus, open_tasks: Sequence[Task]) -> set[str]:
    """Return the tasks that coding agents here have claimed, with a worktree yet or not."""
    claimed = [task for task in open_tasks if task.state is State.WORKING and task.holder]
    with suppress(*FAILURES):
        agents = bus.config().agents if claimed else {}
        coders = tuple(f"{name}@" for name, agent in agents.items() if agent.repo)
        return {task.id for task in claimed if (task.holder or "").startswith(coders)}
    return set()


class ConflictWatch:
    def __init__(self, board: Widget, bus: Bus, on_change: Callable[[], None]) -> None:
        self.warnings: list[str] = []
        self._board, self._bus, self._on_change = board, bus, on_change
        self._running: set[str] = set()
        self._looking = RepeatingJob(board, self._look)

    def follow(self, open_tasks: Sequence[Task]) -> None:
        running = claimed_coding_tasks(self._bus, open_tasks)
        if running != self._running and not self._bus.as_of:
            self._running = running
            self._looking.request()

    async def _look(self) -> bool:
        is_wanted, warnings = len(self._running) > 1, []
        with suppress(*FAILURES):  # The branches view shows the cause.
            if is_wanted:
                warnings = await asyncio.to_thread(
                    self._read, key_for(self._board.app, "view.code")
                )
        if warnings != self.warnings:
            self.warnings = warnings
            self._on_change()
        return is_wanted

    def _read(self, key: str) -> list[str]:
        from a2a_tui.admin.code_review import running_conflicts

        if not (found := running_conflicts(self._bus)):
            return []
        pair, paths = " and ".join(map(short_id, found[0].task_ids)), ", ".join(found[0].conflicts)
        more = f"; {len(found) - 1} more" if found[1:] else ""
        return [one_line(f"{pair} would conflict in {one_line(paths, 60)}{more} ({key})", 300)]


class RepeatingJob(BackgroundJob):
    def __init__(self, owner: Widget, look: Callable[[], Awaitable[bool]]) -> None:
        """Repeat `look` for as long as it returns that something is still changing."""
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
