"""Deliver keys one at a time, so that each reaches the screen that the keys before it lead to.

Textual routes a key as it arrives, but runs its binding only once it has passed through every
widget's queue. The keys behind it would go to the old field or screen, or overtake it.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.screen import Screen

from a2a_tui.tui.base_screen import BaseScreen

Typed = events.Key | events.Paste
_LEAVING = ("escape", "ctrl+c")
_OVERTAKES_AFTER_SECONDS = 1
_LOOK_SECONDS = 0.02


class TypeAhead:
    """The keys and pastes that wait for their turn."""

    def __init__(self, app: App[object], deliver: Callable[[Typed], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self._waiting: deque[tuple[Typed, float]] = deque()
        self._is_feeding = self._is_held = False
        self._last_screen: Screen[object] | None = None
        """Where the previous key of this burst went."""

    @property
    def is_delivering(self) -> bool:
        """Whether a key is on its way. One that a screen holds back is not."""
        return self._is_feeding and not self._is_held

    def add(self, event: Typed) -> None:
        self._waiting.append((event, time.monotonic()))
        if not self._is_feeding:
            self._is_feeding = True
            self._app.run_worker(self._feed)  # type: ignore[arg-type]

    def drop(self, why: str = "This needs your answer first") -> None:
        """Forget the waiting keys, which were meant for a screen that is not coming."""
        if self._waiting:
            self._waiting.clear()
            self._app.notify(f"{why}, so what you typed ahead was dropped.")

    async def _feed(self) -> None:
        try:
            while self._waiting and self._app.screen_stack:
                path = self._path()
                await _pass_through(path)
                await _run_in(self._app, partial(self._deliver_next, path))
                await (asyncio.sleep(_LOOK_SECONDS) if self._is_held else _pass_through(path))
        finally:
            self._is_feeding, self._is_held, self._last_screen = False, False, None

    def _path(self) -> list[DOMNode]:
        """Return what a key passes through now, from the focused widget up to the app."""
        return (self._app.focused or self._app.screen).ancestors_with_self

    async def _deliver_next(self, settled_path: list[DOMNode]) -> None:
        self._is_held = False
        if not self._waiting or self._path() != settled_path:
            return
        if self._is_interrupted():
            self.drop()
            return
        self._last_screen = self._app.screen
        if event := self._take():
            await self._deliver(event)
        else:
            self._is_held = True

    def _is_interrupted(self) -> bool:
        """Return whether work has stopped to ask. A stray Enter must not agree to it unread."""
        last = self._last_screen
        is_at_work = isinstance(last, BaseScreen) and last.is_holding_keys
        return is_at_work and last in self._app.screen_stack[:-1]

    def _take(self) -> Typed | None:
        screen, (first, _) = self._app.screen, self._waiting[0]
        if _is_leaving(first) or not (isinstance(screen, BaseScreen) and screen.holds_back(first)):
            return self._waiting.popleft()[0]
        # Esc is the way out of slow work, wherever it stands in the line.
        for event, typed_at in self._waiting:
            if _is_leaving(event) and time.monotonic() - typed_at > _OVERTAKES_AFTER_SECONDS:
                self._waiting.remove((event, typed_at))
                return event
        return None


def _is_leaving(event: Typed) -> bool:
    return isinstance(event, events.Key) and event.key in _LEAVING


async def _pass_through(path: list[DOMNode]) -> None:
    """Wait until each node has dealt with what it was sent so far."""
    for node in path:
        await _run_in(node)


async def _run_in(node: DOMNode, job: Callable[[], Awaitable[None]] | None = None) -> None:
    """Run a job in its turn in a node's queue, and wait until it is done or the node is gone."""
    done: asyncio.Future[None] = asyncio.Future()

    async def run() -> None:
        try:
            if job:
                await job()
        finally:
            done.set_result(None)

    # The app has no task of its own. It cancels its workers as it ends.
    if (node._task or isinstance(node, App)) and node.call_later(run):
        ends = [end for end in (done, node._task) if end]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    else:
        await asyncio.sleep(0)
