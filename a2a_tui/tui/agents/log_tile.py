"""The end of one task's log, in a frame."""

import time
from collections.abc import Sequence

from rich.segment import Segment
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line
from a2a_tui.tui.words import SIGNS, age


class LogTile(Widget):
    DEFAULT_CSS = """
    LogTile {
        height: 100%;
        border: round $foreground 25%;
        border-title-color: $text;
        border-subtitle-color: $text-muted;
        &.-current { border: heavy $primary; border-title-style: bold; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines: Sequence[str] = ()
        self._frame = ("", "")

    def show(self, task: Task, lines: Sequence[str], *, is_running: bool, is_held: bool) -> None:
        agent = one_line((task.holder or task.processed_by or "").partition("@")[0], 20)
        sign, colour = SIGNS[task.state]
        state: str = task.state
        if task.state is State.WORKING:
            since = age(task.claimed_at, time.time()).replace("now", "")
            state = f"running {since}".strip() if is_running else "ended here"
        frame = (
            f"{agent} · {task.title}" if agent else task.title,
            f"held, G follows · {state}" if is_held else state,
        )
        if frame != self._frame:
            self._frame = frame
            self.border_title = Content.assemble((sign, colour), " ", frame[0])
            self.border_subtitle = Content(frame[1])
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        lines = self._lines[-self.size.height :] or ["(nothing on stderr yet)"]
        line = Strip([Segment(lines[y] if y < len(lines) else "", self.rich_style)])
        if line.cell_length > self.size.width:
            return line.crop(0, self.size.width - 1) + Strip([Segment("…", self.rich_style)])
        return line.adjust_cell_length(self.size.width, self.rich_style)
