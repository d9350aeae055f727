"""Shows a document that is read and rendered off the UI thread."""

import asyncio
from collections.abc import Callable, Hashable

from textual.geometry import Size
from textual.strip import Strip

from a2a_tui.tui.background import FAILURES, Coalesced
from a2a_tui.tui.documents.lines import Document, plain, to_lines
from a2a_tui.tui.widgets.line_view import LineView

Source = Callable[[], Document]


class DocumentView(LineView):
    DEFAULT_CSS = "DocumentView { scrollbar-gutter: stable; }"

    def __init__(self, source: Source = tuple, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Strip] = []
        self._source = source
        self._subject: Hashable = None
        self._shown_subject: Hashable = None
        self._follow = False
        self._width = 0
        self._renderer = Coalesced(self, self._render_source)

    def show(self, subject: Hashable, source: Source, *, follow: bool = False) -> None:
        """A new subject starts at its top, or with `follow` at its end. The same one stays put."""
        self._subject, self._source, self._follow = subject, source, follow
        self._renderer.request()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._renderer.request()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        line = self.lines[top + y] if top + y < len(self.lines) else Strip([])
        style = self.rich_style
        return line.crop_extend(left, left + self.size.width, style).apply_style(style)

    async def _render_source(self) -> None:
        self._width = self.scrollable_content_region.width
        if self._width <= 0:
            return
        subject = self._subject
        lines = await asyncio.to_thread(_read, self._source, self._width)
        is_new = subject != self._shown_subject
        if subject != self._subject or (lines == self.lines and not is_new):
            return
        to_end = self._follow and (is_new or self.is_vertical_scroll_end)
        self.lines, self._shown_subject = lines, subject
        self.virtual_size = Size(max((line.cell_length for line in lines), default=0), len(lines))
        if to_end:
            self.scroll_end(animate=False, x_axis=False)
        elif is_new:
            self.scroll_to(0, 0, animate=False)
        self.refresh()


def _read(source: Source, width: int) -> list[Strip]:
    try:
        return to_lines(source(), width)
    except (*FAILURES, RecursionError) as error:
        return to_lines([plain(f"This cannot be shown: {error}", "red")], width)
