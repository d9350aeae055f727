"""A patch as a widget: all its files in one scroll, highlighted, with a cursor and comments.

Places are counted from a file, not from the top, so only the files in view are ever parsed.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from a2a_tui.coding.patch_parser import ADDED, HUNK, REMOVED, STRAY, FileDiff, Line
from a2a_tui.local.review_comments import Comment
from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import BackgroundJob
from a2a_tui.tui.code.diff_layout import BLOCK, Colours, FileLayout, Row, colour, remark, shown
from a2a_tui.tui.code.result_summary import line_counts
from a2a_tui.tui.widgets.line_view import LineView

_SPLIT_FROM, _NARROWEST = 110, 30
_MARGIN = 2
_MOST_CACHED = 2000
_PARTS = {ADDED: "added", REMOVED: "removed"}
_SIGNS = {ADDED: "green", REMOVED: "red"}


class _Spot(NamedTuple):
    file: int = 0
    row: int = 0
    part: int = 0
    """Which line of a row that is wrapped."""


class DiffView(LineView):
    BINDINGS = keys.bindings(keys.DIFF)
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"diff--{part}"
        for part in ("added", "removed", "added-word", "removed-word", "heading", "comment", "lit")
    }
    DEFAULT_CSS = """
    DiffView {
        overflow: hidden hidden;
        background: $background;
        & > .diff--added { background: $success 13%; }
        & > .diff--removed { background: $error 15%; }
        & > .diff--added-word { background: $success 35%; }
        & > .diff--removed-word { background: $error 40%; }
        & > .diff--heading { background: $foreground 12%; }
        & > .diff--comment { background: $warning 15%; }
        & > .diff--lit { background: $primary 20%; }
        &:focus > .diff--lit { background: $primary 40%; }
    }
    """

    @dataclass
    class Moved(Message):
        """Posted when the cursor is in another file."""

        source: "DiffView"

    def __init__(self, *, id: str | None = None, empty: str = "") -> None:
        super().__init__(id=id)
        self.empty = empty
        self.files: Sequence[FileDiff] = ()
        self._comments: Sequence[Comment] = ()
        self._top = self._cursor = _Spot()
        self._range_start: _Spot | None = None
        self._wants_split: bool | None = None
        self._is_split = self._is_on_left = False
        self._width = _NARROWEST
        self._layouts: dict[int, FileLayout] = {}
        self._strips: dict[tuple[int, int, bool], list[Strip]] = {}
        self._painted: list[Strip] | None = None
        self._colours: dict[tuple[FileDiff, int], dict[int, Colours]] = {}
        self._colouring = BackgroundJob(self, self._colour)

    def show(self, files: Sequence[FileDiff], comments: Sequence[Comment] = ()) -> None:
        """Replace what is shown. The cursor stays on its line, or as near as it can."""
        with self._keeping_place():
            if files != self.files:
                self._colours.clear()
            self.files, self._comments = files, comments
        self.post_message(self.Moved(self))

    @property
    def file_index(self) -> int:
        return self._cursor.file

    @property
    def selected_comment(self) -> Comment | None:
        return self._row(self._cursor).comment if self.files and not self._range_start else None

    @property
    def selected_lines(self) -> list[Line]:
        """The lines of code under the cursor or in the range, of the file at `file_index`."""
        if not self.files:
            return []
        layout, rows = self._layout(self._cursor.file), self._lit_rows()
        chosen = layout.rows[rows.start : rows.stop]
        sides = [row.left for row in chosen], [row.right for row in chosen]
        for side in sides if self._is_on_left else reversed(sides):
            lines = (layout.file.lines[at] for at in side if at is not None)
            if code := [line for line in lines if line.old or line.new]:
                return code
        return []

    def end_range(self) -> bool:
        """Drop the range, and return whether there was one."""
        had_one, self._range_start = self._range_start is not None, None
        self._repaint()
        return had_one

    def go_to_file(self, index: int) -> None:
        if 0 <= index < len(self.files):
            self._go(_Spot(index), top=_Spot(index))

    def go_to_code(self) -> None:
        """From a heading or a gap, move to the file's next changed line, or else to its last."""
        if not self.files or self.selected_lines or self.selected_comment:
            return
        file, layout = self._cursor.file, self._layout(self._cursor.file)
        at = self._cursor.row
        for number in (*range(at, len(layout.rows)), *range(at, 0, -1)):
            if any(line.sign in _PARTS for line in layout.lines_of(layout.rows[number])):
                self._range_start = None
                self._go(_Spot(file, number))
                return

    def action_step(self, lines: int) -> None:
        if self.files:
            self._go(self._walk(self._cursor, lines))

    def action_leap(self, screens: int) -> None:
        self._slide(screens * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.go_to_file(0)

    def action_last(self) -> None:
        if self.files:
            last = len(self.files) - 1
            self._go(_Spot(last, len(self._layout(last).rows) - 2))

    def action_file(self, step: int) -> None:
        self.go_to_file(self._cursor.file + step)

    def action_hunk(self, step: int) -> None:
        for file in self._files_towards(step):
            hunks = self._layout(file).hunks or {0: 0}
            for row in sorted(hunks, reverse=step < 0):
                if self._lies_towards(step, file, row):
                    top = 0 if row == next(iter(hunks)) else hunks[row]
                    self._go(_Spot(file, row), top=_Spot(file, top))
                    return

    def action_next_comment(self) -> None:
        paths = {comment.path for comment in self._comments}
        files = (index for index, file in enumerate(self.files) if file.path in paths)
        rows = ((file, enumerate(self._layout(file).rows)) for file in files)
        spots = [_Spot(file, number) for file, each in rows for number, row in each if row.comment]
        if spots:
            self._go(next((spot for spot in spots if spot > self._cursor), spots[0]))

    def action_split(self) -> None:
        with self._keeping_place():
            self._wants_split = not self._is_split

    def action_side(self, is_left: bool) -> None:
        self._is_on_left = is_left
        self._forget_strips()

    def action_range(self) -> None:
        if not self.end_range() and self.files:
            self._range_start = self._cursor
            self._repaint()

    def on_resize(self) -> None:
        with self._keeping_place():
            self._width = max(_NARROWEST, self.size.width)

    def on_focus(self) -> None:
        self._forget_strips()

    on_blur = on_focus

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()
        self._painted = None

    def on_click(self, event: events.Click) -> None:
        if self.files and (offset := event.get_content_offset(self)) is not None:
            self.action_side(offset.x < self._width // 2)
            self._go(self._walk(self._top, offset.y))

    def on_mouse_scroll_down(self) -> None:
        self._slide(3)

    def on_mouse_scroll_up(self) -> None:
        self._slide(-3)

    def render_line(self, y: int) -> Strip:
        if self._painted is None:
            self._painted = self._frame()
        line = self._painted[y] if y < len(self._painted) else Strip([])
        return line.adjust_cell_length(self.size.width, self.rich_style)

    def _slide(self, lines: int) -> None:
        if self.files:
            self._go(self._walk(self._cursor, lines), top=self._walk(self._top, lines))

    def _go(self, cursor: _Spot, top: _Spot | None = None) -> None:
        if cursor.file != self._cursor.file:
            self._range_start = None
            self.post_message(self.Moved(self))
        height = max(1, self.size.height)
        margin = min(_MARGIN, (height - 1) // 2)
        top = min(top, cursor) if top else min(self._top, self._walk(cursor, -margin))
        if cursor not in islice(self._spots_from(top), height - margin):
            top = max(top, self._walk(self._walk(cursor, margin), 1 - height))
        self._cursor, self._top = cursor, top
        self._repaint()

    @contextmanager
    def _keeping_place(self) -> Iterator[None]:
        """Lay out anew after the change, with the cursor on the same line at the same height."""
        path, lines, comment, y = None, [], None, 0
        if self.files:
            layout, comment = self._layout(self._cursor.file), self._row(self._cursor).comment
            above = (layout.lines_of(layout.rows[n]) for n in range(self._cursor.row, 0, -1))
            path, lines = layout.file.path, next(filter(None, above), [])
            in_view = enumerate(islice(self._spots_from(self._top), self.size.height))
            y = next((y for y, spot in in_view if spot == self._cursor), 0)
        yield
        has_room = self._width >= _SPLIT_FROM
        self._is_split = has_room if self._wants_split is None else self._wants_split
        self._layouts.clear()
        self._strips.clear()
        self._range_start, self._top, self._cursor = None, _Spot(), _Spot()
        same = (index for index, file in enumerate(self.files) if file.path == path)
        if (file := next(same, None)) is not None:
            line = lines[0 if self._is_on_left else -1] if lines else None
            self._cursor = _Spot(file, self._layout(file).row_near(line, comment))
            self._top = self._walk(self._cursor, -y)
            self._go(self._cursor, top=self._top)
        self._repaint()

    def _files_towards(self, step: int) -> range:
        end = len(self.files) if step > 0 else -1
        return range(self._cursor.file, end, step) if self.files else range(0)

    def _lies_towards(self, step: int, file: int, row: int) -> bool:
        return (file, row) > self._cursor[:2] if step > 0 else (file, row) < self._cursor[:2]

    def _walk(self, spot: _Spot, lines: int) -> _Spot:
        """Return the spot so many lines of the screen further down, or up, or else the end."""
        *_, last = islice(self._spots_from(spot, 1 if lines > 0 else -1), abs(lines) + 1)
        return last

    def _spots_from(self, spot: _Spot, step: int = 1) -> Iterator[_Spot]:
        file, row, part = spot
        while True:
            yield _Spot(file, row, part)
            part += step
            if not 0 <= part < len(self._drawn(file, row)):
                row += step
                if not 0 <= row < len(self._layout(file).rows):
                    if not 0 <= (file := file + step) < len(self.files):
                        return
                    row = 0 if step > 0 else len(self._layout(file).rows) - 1
                part = 0 if step > 0 else len(self._drawn(file, row)) - 1

    def _layout(self, file: int) -> FileLayout:
        if file not in self._layouts:
            comments = [each for each in self._comments if each.path == self.files[file].path]
            self._layouts[file] = FileLayout(self.files[file], comments, self._is_split)
        return self._layouts[file]

    def _row(self, spot: _Spot) -> Row:
        return self._layout(spot.file).rows[spot.row]

    def _lit_rows(self) -> range:
        ends = self._cursor.row, (self._range_start or self._cursor).row
        return range(min(ends), max(ends) + 1)

    def _forget_strips(self) -> None:
        self._strips.clear()
        self._repaint()

    def _repaint(self) -> None:
        before, self._painted = self._painted, self._frame() if self.size else None
        if before is None or self._painted is None or len(before) != len(self._painted):
            self.refresh()
            return
        for y, (old, new) in enumerate(zip(before, self._painted, strict=True)):
            if old is not new:
                self.refresh_line(y)

    def _frame(self) -> list[Strip]:
        if not self.files:
            return self._wrapped(Text(), Text(self.empty, "dim"), self._width, self.rich_style)
        frame, lit = [], self._lit_rows()
        for spot in islice(self._spots_from(self._top), self.size.height):
            is_lit = spot.file == self._cursor.file and spot.row in lit
            strip = self._drawn(spot.file, spot.row, is_lit)[spot.part]
            if spot == self._cursor:
                mark = Segment("┃" if self._range_start else "›", self._style("lit"))
                strip = Strip([mark, *strip.crop(1)])
            frame.append(strip)
        if self._block_to_colour():
            self.call_after_refresh(self._colouring.request)
        return frame

    def _block_to_colour(self) -> tuple[FileDiff, int] | None:
        """Return a block that lacks its colours, in view or in the screen that follows."""
        rows_left, first = 2 * self.size.height, self._top.row
        for file in range(self._top.file, len(self.files)):
            rows = self._layout(file).rows[first : first + rows_left]
            for at in (at for row in rows for at in (row.left, row.right) if at is not None):
                if (block := (self.files[file], at // BLOCK)) not in self._colours:
                    return block
            first, rows_left = 0, rows_left - len(rows)
            if not rows_left:
                break
        return None

    async def _colour(self) -> None:
        while wanted := self._block_to_colour():
            self._colours[wanted] = await asyncio.to_thread(colour, *wanted)
            stale = [key for key in self._strips if self.files[key[0]] is wanted[0]]
            for key in stale:
                del self._strips[key]
            self._repaint()

    def _drawn(self, file: int, row: int, is_lit: bool = False) -> list[Strip]:
        if (key := (file, row, is_lit)) not in self._strips:
            if len(self._strips) > _MOST_CACHED:
                self._strips.clear()
            self._strips[key] = self._draw(self._layout(file), row, is_lit)
        return self._strips[key]

    def _draw(self, layout: FileLayout, number: int, is_lit: bool) -> list[Strip]:
        left, right, comment = layout.rows[number]
        file, width = layout.file, self._width
        if comment:
            gutter = Text.assemble(" " * (layout.digits + 2), ("▌ ", "yellow"))
            style, first = self._style("lit" if is_lit else "comment"), f"{comment.where}: "
            text = Text.assemble((first, "dim"), inert(comment.text).expandtabs(4))
            parts = text.wrap(self.app.console, width - gutter.cell_len)
            return [strip for part in parts for strip in self._wrapped(gutter, part, width, style)]
        if number == 0:
            notes = "".join(f" · {note}" for note in file.notes)
            title = Text.assemble((file.name, "bold"), "  ", line_counts([file]), (notes, "italic"))
            return self._wrapped(
                Text(" "), title, width, self._style("lit" if is_lit else "heading")
            )
        if not layout.is_split or not any(
            n.old or n.new for n in layout.lines_of(Row(left, right))
        ):
            return self._code(layout, right, width, is_lit, is_left=False)
        is_on_left = right is None or (self._is_on_left and left is not None)
        halves = (width // 2, left, True), (width - width // 2, right, False)
        old, new = (
            self._code(layout, at, room, is_lit and is_left == is_on_left, is_left)
            for room, at, is_left in halves
        )
        old += [Strip.blank(halves[0][0], self.rich_style)] * (len(new) - len(old))
        new += [Strip.blank(halves[1][0], self.rich_style)] * (len(old) - len(new))
        return [Strip.join(pair) for pair in zip(old, new, strict=True)]

    def _code(
        self, layout: FileLayout, at: int | None, width: int, is_lit: bool, is_left: bool
    ) -> list[Strip]:
        style = self._style("lit") if is_lit else self.rich_style
        if at is None:
            return [Strip.blank(width, style)]
        line = layout.file.lines[at]
        text = Text(shown(layout.file, line))
        if line.sign in (HUNK, STRAY):
            text.stylize("dim cyan" if line.sign == HUNK else "yellow")
            return self._wrapped(Text(" "), text, width, style)
        colours = self._colours.get((layout.file, at // BLOCK), {}).get(at, Colours())
        text.spans = list(colours.syntax)
        if part := _PARTS.get(line.sign):
            style = style if is_lit else self._style(part)
            word = Style(bgcolor=self._style(f"{part}-word").bgcolor)
            for span in colours.changed_words:
                text.stylize(word, span.start, span.end)
        text.append(remark(line), "dim italic")
        number = f" {line.old if is_left else line.new or line.old:>{layout.digits}} "
        gutter = Text.assemble((number, "dim"), (f"{line.sign} ", _SIGNS.get(line.sign, "")))
        return self._wrapped(gutter, text, width, style)

    def _wrapped(self, gutter: Text, text: Text, width: int, style: Style) -> list[Strip]:
        room, strips = max(2, width - gutter.cell_len), []
        parts = text.wrap(self.app.console, room) if text.cell_len > room else [text]
        for number, part in enumerate(parts):
            line = Text.assemble(" " * gutter.cell_len if number else gutter, part)
            strip = Strip(line.render(self.app.console)).apply_style(style)
            strips.append(strip.adjust_cell_length(width, style))
        return strips

    def _style(self, part: str) -> Style:
        return self.get_component_rich_style(f"diff--{part}")
