"""Keeps a screen told of what the tasks that run on this machine are doing."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rich.text import Text
from textual.screen import Screen

from a2a_tui.bus.bus import Bus
from a2a_tui.queries.live_progress import Progress, ProgressWatch
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob

_SECONDS = 1
_LONG_SILENCE = 120


class ProgressFeed:
    """Looks off the UI thread, and only while its screen is in front and a task is running."""

    def __init__(
        self,
        screen: Screen[Any],
        bus: Bus,
        is_any_running: Callable[[], bool],
        show: Callable[[Mapping[str, Progress]], None],
    ) -> None:
        self._screen, self._bus, self._is_any_running, self._show = (
            screen,
            bus,
            is_any_running,
            show,
        )
        self._looking = BackgroundJob(screen, self._look)
        self.latest: Mapping[str, Progress] = {}

    def start(self) -> None:
        self._screen.set_interval(_SECONDS, self.refresh)

    def refresh(self) -> None:
        if self._screen.is_current and (self.latest or self._is_any_running()):
            self._looking.request()

    async def _look(self) -> None:
        watch = self._bus.cache(ProgressWatch)
        with suppress(*FAILURES):  # The next look may do better.
            self.latest = await asyncio.to_thread(watch.look, self._bus)
            self._show(self.latest)


def facts_of(progress: Progress) -> Text:
    """Return a run's silence, files and usage. A long silence stands out."""
    line = Text(" · ".join(progress.facts), "dim")
    if progress.silent_seconds >= _LONG_SILENCE:
        line.stylize("not dim yellow", 0, len(progress.silence))
    return Text.assemble(line)
