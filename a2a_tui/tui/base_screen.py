"""What every screen of the console needs to bear keys and resizes that come faster than it."""

from typing import TYPE_CHECKING, TypeVar

from textual.await_complete import AwaitComplete
from textual.css.query import NoMatches
from textual.geometry import Size
from textual.screen import Screen

Answer = TypeVar("Answer")


class ScreenClosed(NoMatches):
    """Raised when work for a closed screen finds its widgets gone. The app drops that work."""


class BaseScreen(Screen[Answer]):
    TAKES_KEYS_ON_ARRIVAL = False
    """Whether all its keys act at once, so that one that is `at_once` cannot overtake a move."""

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
