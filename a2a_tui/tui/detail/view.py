"""The selected task, a page at a time."""

from functools import partial

from textual.content import Content

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line
from a2a_tui.tui.detail.pages import PAGES
from a2a_tui.tui.widgets.document_view import DocumentView, Source
from a2a_tui.tui.widgets.tab_line import tab_line
from a2a_tui.tui.words import short_id

_LOG_INTERVAL = 0.5


class DetailView(DocumentView):
    def __init__(self, bus: Bus) -> None:
        super().__init__(id="detail")
        self._bus = bus
        self.shown_task: Task | None = None
        self.page = "Result"

    def on_mount(self) -> None:
        self.set_interval(_LOG_INTERVAL, self._follow_log)

    def show_task(self, task: Task) -> None:
        self.shown_task = task
        self.border_title = tab_line({page: page for page in PAGES}, self.page, "screen.open_page")
        self.border_subtitle = Content(one_line(short_id(task.id)))
        source = partial(PAGES[self.page], self._bus, task)
        self.show((task.id, self.page), source, follow=self.page == "Log")

    def show_instead(self, source: Source) -> None:
        """For when no task is selected."""
        self.shown_task = self.border_title = self.border_subtitle = None
        self.show(None, source)

    def open_page(self, page: str) -> None:
        self.page = page
        if self.shown_task:
            self.show_task(self.shown_task)

    def turn_page(self, step: int) -> None:
        pages = list(PAGES)
        self.open_page(pages[(pages.index(self.page) + step) % len(pages)])

    def _follow_log(self) -> None:
        if self.page == "Log" and self.shown_task and self.shown_task.state is State.WORKING:
            self._renderer.request()
