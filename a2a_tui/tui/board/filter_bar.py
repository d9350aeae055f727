"""The line in which a filter is typed. It also searches the tasks' files for what is typed."""

import asyncio
from collections.abc import Callable, Set

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from a2a_tui.bus.bus import Bus
from a2a_tui.queries.task_list import search
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.forms.base import Field

_TYPING_PAUSE = 0.2


class FilterBar(Horizontal):
    DEFAULT_CSS = """
    FilterBar {
        dock: bottom;
        height: 1;
        display: none;
        background: $surface;
        & > Static { width: auto; padding: 0 1; color: $text-muted; }
        & > Field { width: 1fr; }
    }
    """

    def __init__(self, bus: Bus, changed: Callable[[str, Set[str]], None]) -> None:
        """Call `changed` with the text, and the tasks whose files are known to contain it."""
        super().__init__()
        self._bus, self._changed = bus, changed
        self._text = ""
        self._is_searching = False
        self._count = Static()
        self.field = Field("", "a title, id, sender, agent, state or any text", id="filter")
        self.field.cursor_blink = False
        self.search_again = BackgroundJob(self, self._search).request

    def compose(self) -> ComposeResult:
        yield Static("/")
        yield self.field
        yield self._count

    def close(self) -> None:
        self.display = False
        self.refresh_bindings()
        self._filter_by("")
        self.field.call_later(self.field.clear)  # After the letters that were typed ahead.

    def close_if_empty(self) -> None:
        if not (self.field.value.strip() or self.screen.focused is self.field):
            self.close()

    def show_count(self, found: int) -> None:
        count = f"{found:,} found" + (", searching…" if self._is_searching else "")
        if self.display:
            self._count.update(count if self._text else "")

    def on_input_changed(self) -> None:
        if self.display:
            self._filter_by(self.field.value.strip())

    def _filter_by(self, text: str) -> None:
        if text != self._text:
            self._text, self._is_searching = text, bool(text)
            self._changed(text, frozenset())
            self.search_again()

    async def _search(self) -> None:
        if not (text := self._text):
            return
        await asyncio.sleep(_TYPING_PAUSE)
        if text != self._text:
            return
        try:
            hits = await asyncio.to_thread(search, self._bus, text)
        except FAILURES as error:
            hits = set()
            self.app.notify(f"The files cannot be searched: {error}", severity="error")
        if text == self._text:
            self._is_searching = False
            self._changed(text, hits)
