"""The live logs of the tasks that run here, side by side."""

import asyncio
import math
import time
from collections.abc import Sequence
from pathlib import Path

from rich.cells import chop_cells
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Grid
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.task import State, Task
from a2a_tui.queries.live_logs import last_lines, log_path, running_here
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.state_labels import age, sign_of
from a2a_tui.tui.widgets.key_footer import KeyFooter

_LOOK_SECONDS = 0.5
"""However noisy the agents are, the screen is painted no more often than this."""
_TILE_WIDTH, _TILE_HEIGHT = 40, 7
_MOST_COLUMNS, _MOST_ROWS = 4, 5
_SCROLLBACK = 2000
_NOTHING = "Nothing runs on this machine now. A log appears here when its task starts."


class LogsScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.LOGS)
    DEFAULT_CSS = """
    LogsScreen {
        #summary { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        Grid { height: 1fr; }
    }
    """

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self._bus = bus
        self._tiles = [LogTile() for _ in range(_MOST_COLUMNS * _MOST_ROWS)]
        self._grid, self._summary = Grid(*self._tiles), Static(id="summary")
        self._order: list[str] = []
        self._tasks: dict[str, Task] = {}
        self._read_at: str | None = None
        self._cursor = 0
        self._is_zoomed = False
        self._frozen: list[str] = []
        self._back = 0
        self._looking = BackgroundJob(self, self._look)

    def compose(self) -> ComposeResult:
        for tile in self._tiles:
            tile.display = False
        yield self._summary
        yield self._grid
        yield KeyFooter()

    def on_mount(self) -> None:
        self.set_interval(_LOOK_SECONDS, self._looking.request)

    def on_resize(self) -> None:
        self._looking.request()

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, LogTile):
            self.action_turn(self._tiles.index(event.widget) - self._cursor % self._page_size())

    def action_turn(self, by: int) -> None:
        self._cursor = (self._cursor + by) % max(1, len(self._order))
        self.action_follow()

    def action_page(self, by: int) -> None:
        size = self._page_size()
        pages = max(1, math.ceil(len(self._order) / size))
        self._cursor = (self._cursor // size + by) % pages * size
        self.action_follow()

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.action_follow()

    def action_follow(self) -> None:
        self._frozen, self._back = [], 0
        self._looking.request()

    async def action_read(self, by: int) -> None:
        if self._order and not self._frozen and by > 0:
            path = log_path(self._bus, self._order[self._cursor])
            self._frozen = await asyncio.to_thread(self._lines, path, _SCROLLBACK)
        height = self._tiles[self._cursor % self._page_size()].size.height
        self._back = min(self._back + by * max(1, height // 2), max(0, len(self._frozen) - height))
        if self._back < 0:
            self.action_follow()
        self._looking.request()

    def action_back(self) -> None:
        if self._is_zoomed:
            self.action_zoom()
        else:
            self.dismiss()

    def _room(self) -> tuple[int, int]:
        columns = min(_MOST_COLUMNS, self.size.width // _TILE_WIDTH)
        return max(1, columns), max(1, min(_MOST_ROWS, (self.size.height - 2) // _TILE_HEIGHT))

    def _page_size(self) -> int:
        return 1 if self._is_zoomed else math.prod(self._room())

    async def _look(self) -> None:
        try:
            running = await asyncio.to_thread(running_here, self._bus)
            if new := running.difference(self._order):
                self._place_logs(await asyncio.to_thread(self._by_agent, new), running)
            size = self._page_size()
            first = self._cursor // size * size
            shown = self._order[first : first + size]
            columns = min(self._room()[0], math.ceil(math.sqrt(len(shown)))) or 1
            rows = math.ceil(len(shown) / columns) or 1
            logs = await asyncio.to_thread(self._read, shown, self.size.height // rows)
        except FAILURES as failure:
            self._say(Text(one_line(str(failure)), "red"))
            return
        self._grid.styles.grid_size_columns, self._grid.styles.grid_size_rows = columns, rows
        for index, tile in enumerate(self._tiles):
            if tile.display != (index < len(shown)):
                tile.display = index < len(shown)
            if index < len(shown):
                is_current = first + index == self._cursor
                frozen = self._frozen[: len(self._frozen) - self._back] if is_current else []
                tile.set_class(is_current, "-current")
                task, lines = self._tasks[shown[index]], frozen or logs[index]
                tile.show(task, lines, is_running=task.id in running, is_frozen=bool(frozen))
        about = f"{len(running)} running here" if self._order else _NOTHING
        if len(self._order) > size:
            about += f" · page {first // size + 1} of {math.ceil(len(self._order) / size)}"
        self._say(Text.assemble(("Logs · " if self._order else "", "bold"), about))

    def _place_logs(self, new: list[str], running: set[str]) -> None:
        """Give each new log a tile.

        No log changes its place. An ended one stays until a new one needs the room.
        """
        is_read = self._is_zoomed or bool(self._frozen)
        ended = [
            index
            for index, task_id in enumerate(self._order)
            if task_id not in running and not (is_read and index == self._cursor)
        ]
        for task_id in new:
            if ended and len(self._order) >= math.prod(self._room()):
                self._order[ended.pop(0)] = task_id
            else:
                self._order.append(task_id)

    def _read(self, shown: list[str], lines: int) -> list[list[str]]:
        tip = self._bus.tip()
        if tip.commit != self._read_at or self._tasks.keys() != set(shown):
            self._tasks = {task_id: Record(tip, task_id).summary() for task_id in shown}
            self._read_at = tip.commit
        return [self._lines(log_path(self._bus, task_id), lines) for task_id in shown]

    def _lines(self, path: Path, count: int) -> list[str]:
        """Return the end of a log, with long lines folded if it is zoomed."""
        lines, width = last_lines(path, count), max(2, self.size.width - 2)
        if not self._is_zoomed:
            return lines
        return [part for line in lines for part in chop_cells(line, width) or [""]]

    def _by_agent(self, task_ids: set[str]) -> list[str]:
        tip = self._bus.tip()
        tasks = (Record(tip, task_id).summary() for task_id in task_ids)
        return [task.id for task in sorted(tasks, key=lambda t: (t.holder or "", t.sent_at))]

    def _say(self, text: Text) -> None:
        if self._summary.content != text:
            self._summary.update(text)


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

    def show(self, task: Task, lines: Sequence[str], *, is_running: bool, is_frozen: bool) -> None:
        agent = one_line((task.holder or task.processed_by or "").partition("@")[0], 20)
        sign, colour = sign_of(task)
        state = task.shown_state
        if task.state is State.WORKING:
            since = age(task.claimed_at, time.time()).replace("now", "")
            state = f"running {since}".strip() if is_running else "ended here"
        frame = (
            f"{agent} · {task.title}" if agent else task.title,
            f"held, G follows · {state}" if is_frozen else state,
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
