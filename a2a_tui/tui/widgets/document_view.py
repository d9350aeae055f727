"""Shows a document that is read and rendered off the UI thread."""

import asyncio
from collections.abc import Callable, Hashable

from textual.geometry import Size
from textual.strip import Strip

from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.documents.render import Document, each_line, plain, to_lines
from a2a_tui.tui.widgets.line_view import LineView

Source = Callable[[], Document]
Stamp = Callable[[], object]
"""Cheap to read, and different whenever the document may be."""


class DocumentView(LineView):
    DEFAULT_CSS = "DocumentView { scrollbar-gutter: stable; }"

    def __init__(self, source: Source = tuple, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Strip] = []
        self._source = source
        self._subject: Hashable = None
        self._shown_subject: Hashable = None
        self._follow = False
        self._stamp: Stamp = object
        self._shown_version: object = None
        self._width = 0
        self._renderer = BackgroundJob(self, self._render_source)

    def show(
        self, subject: Hashable, source: Source, *, follow: bool = False, stamp: Stamp = object
    ) -> None:
        """Render a document in the background, and show it.

        A new subject starts at its top, or with `follow` at its end. The same one stays put.
        Until a new one is ready the view is blank, as its heading has changed already.
        """
        if subject != self._subject:
            self.refresh()
        self._subject, self._source, self._follow = subject, source, follow
        self._stamp = stamp
        self._renderer.request()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._renderer.request()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        lines = self.lines if self._shown_subject == self._subject else ()
        line = lines[top + y] if top + y < len(lines) else Strip([])
        style = self.rich_style
        return line.crop_extend(left, left + self.size.width, style).apply_style(style)

    async def _render_source(self) -> None:
        self._width = self.scrollable_content_region.width
        if self._width <= 0:
            return
        subject = self._subject
        read = await asyncio.to_thread(self._read, subject, self._source, self._stamp, self._width)
        if read is None or subject != self._subject:
            return
        self._shown_version, lines = read
        is_new = subject != self._shown_subject
        if lines == self.lines and not is_new:
            return
        to_end = self._follow and (is_new or self.is_vertical_scroll_end)
        self.lines, self._shown_subject = lines, subject
        self.virtual_size = Size(max((line.cell_length for line in lines), default=0), len(lines))
        if to_end:
            self.scroll_end(animate=False, x_axis=False)
        elif is_new:
            self.scroll_to(0, 0, animate=False)
        self.refresh()

    def _read(
        self, subject: Hashable, source: Source, stamp: Stamp, width: int
    ) -> tuple[object, list[Strip]] | None:
        """Return the document's version and its lines.

        None if it is shown already, or if the person has moved on meanwhile.
        """
        lines = []
        try:
            if (version := (subject, stamp(), width)) == self._shown_version:
                return None
            for line in each_line(source(), width):
                if subject != self._subject:
                    return None
                lines.append(line)
        except (*FAILURES, RecursionError) as error:
            return None, to_lines([plain(f"This cannot be shown: {error}", "red")], width)
        return version, lines
