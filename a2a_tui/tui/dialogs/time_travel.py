"""Pick a commit, or type one or a date."""

import asyncio
from itertools import islice

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from a2a_tui.bus.bus import Bus
from a2a_tui.queries.time_travel import Stop, bus_at, stops
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.forms.base import Field
from a2a_tui.tui.state_labels import clock
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_BATCH = 200


class TravelDialog(Dialog[Bus | None]):
    BINDINGS = keys.bindings(keys.TIME_TRAVEL)
    AUTO_FOCUS = "#when"
    DEFAULT_CSS = """
    TravelDialog {
        & > .frame { width: 110; height: 30; padding: 1 1 0 1; }
        #when, #travel-note { margin: 0 1; }
        #travel-note { min-height: 1; color: $text-warning; }
        RowList { height: 1fr; }
    }
    """

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self._bus = bus
        self._unread = stops(bus)
        self._when = Field("", "A commit, 2026-05-20 14:30, yesterday, 2h ago…", id="when")
        self._note = Static(id="travel-note")
        self._list: RowList[Stop] = RowList(_draw, id="stops")
        self._list.can_focus = False
        self._list.add_class("-current")
        self._reader = BackgroundJob(self, self._read_more)

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = "See the bus as it was"
            yield from (self._when, self._note, self._list)
        yield KeyFooter()

    def on_mount(self) -> None:
        self._reader.request()
        self.watch(self._list, "scroll_y", self._reader.request, init=False)

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        event.stop()
        self._reader.request()

    def action_step(self, lines: int) -> None:
        self._when.value = ""
        self._list.action_step(lines)

    def action_leap(self, screens: int) -> None:
        self._when.value = ""
        self._list.action_leap(screens)

    def action_go(self) -> None:
        selected = self._list.selected
        if when := self._when.value.strip() or (selected and selected.commit):
            self._note.update("Looking…")
            self.run_worker(self._go(when), group="go", exclusive=True)

    async def _go(self, when: str) -> None:
        try:
            with self.holding_keys():
                past = await asyncio.to_thread(bus_at, self._bus, when)
        except FAILURES as error:
            self._note.update(Content(one_line(str(error), 400)))
        else:
            if self.is_active:
                self.dismiss(past)

    async def _read_more(self) -> None:
        known = self._list.rows.items
        if len(known) - max(self._list.cursor, self._list.scroll_y) > _BATCH / 2:
            return
        if more := await asyncio.to_thread(lambda: list(islice(self._unread, _BATCH))):
            self._list.show(Rows([*known, *more], lambda stop: stop.commit))


def _draw(stop: Stop, width: int) -> Text:
    author = Text(stop.author, "cyan")
    author.truncate(max(8, min(16, width // 8)), overflow="ellipsis", pad=True)
    line = Text.assemble(
        (f"{stop.commit[:8]} ", "yellow"),
        (f"{clock(stop.time)} ", "dim"),
        author,
        " ",
        stop.subject,
    )
    line.truncate(width, overflow="ellipsis")
    return line
