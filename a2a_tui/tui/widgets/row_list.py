"""The one list widget. Its cost follows the rows in view, not the rows it holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from a2a_tui.tui.widgets.line_view import LineView

Item = TypeVar("Item")


class Rows(Generic[Item]):
    """Items that can be found by key. A long list brings a `position` of its own."""

    def __init__(self, items: Sequence[Item], key: Callable[[Item], str]) -> None:
        self.items = items
        self.key = key

    @cached_property
    def positions(self) -> dict[str, int]:
        return {self.key(item): index for index, item in enumerate(self.items)}

    def position(self, key: str) -> int | None:
        return self.positions.get(key)


class RowList(LineView, Generic[Item]):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row-list--cursor"}
    DEFAULT_CSS = """
    RowList {
        overflow-x: hidden;
        &.-current > .row-list--cursor { background: $primary 20%; }
        &:focus > .row-list--cursor { background: $primary 45%; text-style: bold; }
    }
    """

    @dataclass
    class Moved(Message):
        """Posted when the person moves the cursor."""

        source: "RowList[Any]"

    def __init__(self, draw: Callable[[Item, int], Text], *, id: str, empty: str = "") -> None:
        super().__init__(id=id)
        self._draw = draw
        self.empty = empty
        self._painted: dict[int, Text] = {}
        self._drawn: dict[tuple[int, int], Text] = {}
        self.rows: Rows[Item] = Rows((), str)
        self.cursor = 0

    @property
    def selected(self) -> Item | None:
        return self.rows.items[self.cursor] if self.rows.items else None

    def show(self, rows: Rows[Item], *, or_first: bool = False) -> None:
        """Replace the rows. The cursor stays on its item, or else in its place or at the top."""
        selected, before = self.selected, self.cursor
        self.cursor = 0 if or_first else max(0, min(before, len(rows.items) - 1))
        if selected is not None and (at := rows.position(rows.key(selected))) is not None:
            self.cursor = at
        self.rows = rows
        self.virtual_size = Size(0, len(rows.items))
        if self.cursor != before:
            self.call_after_refresh(self._reveal_cursor)
        self.repaint_changes()

    def select(self, key: str) -> bool:
        if (at := self.rows.position(key)) is None:
            return False
        self.action_step(at - self.cursor)
        return True

    def repaint_changes(self) -> None:
        self._drawn.clear()
        self._repaint_differing()

    def _repaint_differing(self) -> None:
        for y, painted in self._painted.items():
            if y < self.size.height and self._row(y) != painted:
                self.refresh_line(y + self.scroll_offset.y)

    def render_line(self, y: int) -> Strip:
        text = self._painted[y] = self._row(y)
        style: Style = self.rich_style
        if self.rows.items and y + self.scroll_offset.y == self.cursor:
            style = self.get_component_rich_style("row-list--cursor")
        line = Strip(text.render(self.app.console)).apply_style(style)
        return line.adjust_cell_length(self.scrollable_content_region.width, style)

    def action_step(self, lines: int) -> None:
        self.cursor = max(0, min(self.cursor + lines, len(self.rows.items) - 1))
        self._reveal_cursor()
        self._repaint_differing()
        self.post_message(self.Moved(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := offset.y + self.scroll_offset.y) < len(self.rows.items):
            self.action_step(index - self.cursor)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def _reveal_cursor(self) -> None:
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)

    def _row(self, y: int) -> Text:
        index = y + self.scroll_offset.y
        if index >= len(self.rows.items):
            return Text.assemble((f" {self.empty}" if index == 0 else "", "dim"))
        mark = "›" if index == self.cursor and self.has_class("-current") else " "
        width = self.scrollable_content_region.width - 2
        if (index, width) not in self._drawn:
            if len(self._drawn) > 4 * self.size.height:
                self._drawn.clear()
            self._drawn[index, width] = self._draw(self.rows.items[index], width)
        return Text.assemble(mark, self._drawn[index, width])
