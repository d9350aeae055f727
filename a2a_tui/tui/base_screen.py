"""What every screen of the console needs to bear keys and resizes that come faster than it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.await_complete import AwaitComplete
from textual.css.query import NoMatches
from textual.geometry import Size
from textual.message import Message
from textual.screen import Screen

Answer = TypeVar("Answer")


class ScreenClosed(NoMatches):
    """Raised when work for a closed screen finds its widgets gone. The app drops that work."""


class BaseScreen(Screen[Answer]):
    _jobs_holding_keys = 0
    _has_looked = True
    """False until a screen has read the rows that its keys act on. Keys wait meanwhile."""

    @contextmanager
    def holding_keys(self) -> Iterator[None]:
        """Keep what is typed meanwhile for the screen that this work leads to. Esc still acts."""
        self._jobs_holding_keys += 1
        try:
            yield
        finally:
            self._jobs_holding_keys -= 1

    @property
    def is_holding_keys(self) -> bool:
        return self._jobs_holding_keys > 0

    def holds_back(self, event: events.Key | events.Paste) -> bool:
        """Return whether this must wait, and with it all that was typed later."""
        return self.is_holding_keys or not self._has_looked

    async def _dispatch_message(self, message: Message) -> None:
        # Any error that gets further ends this screen's queue, though it may be another's error.
        with suppress(ScreenClosed):
            await super()._dispatch_message(message)

    def _screen_resized(self, size: Size) -> None:
        """Lay out for the terminal's size now, not for the one in the event.

        A layout at a new size sends the screen a Resize of that size. Textual merges those that
        are neighbours in the queue, but during a batch update a callback lands between them. Two
        sizes then undo each other for ever, and the batch never gets its turn to end.
        """
        super()._screen_resized(self.app.size)

    def dismiss(self, result: Answer | None = None) -> AwaitComplete:
        """Close this screen if it is in front. Textual would close whichever is."""
        return super().dismiss(result) if self.is_active else AwaitComplete()

    if not TYPE_CHECKING:  # Type checkers keep Textual's overloads.

        def query_one(self, selector, expect_type=None):
            try:
                return super().query_one(selector, expect_type)
            except NoMatches as error:
                if self._pruning or self._closing or self._closed:
                    raise ScreenClosed(str(error)) from None
                raise
