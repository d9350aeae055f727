"""The main screen: keeps the board in step with the bus, and routes the keys."""

import asyncio
from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Static

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.link import Link
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES, Coalesced
from a2a_tui.tui.board.board import NARROW_BELOW, Board
from a2a_tui.tui.board.overview import Overview, read_everything, read_open_tasks
from a2a_tui.tui.board.status_line import Status, status_line, warnings
from a2a_tui.tui.board.task_actions import TaskActions
from a2a_tui.tui.dialogs.help import Help
from a2a_tui.tui.escalations.screen import EscalationScreen
from a2a_tui.tui.worker_host import WorkerHost

_TICK_SECONDS = 5


class BoardScreen(Screen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.TASKS, keys.VIEWS)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (NARROW_BELOW, "-wide")]  # noqa: RUF012
    AUTO_FOCUS = "#history"
    DEFAULT_CSS = """
    BoardScreen {
        #status-line { height: 1; padding: 0 1; background: $panel; }
        #warnings { max-height: 3; padding: 0 1; color: $text-warning; display: none; }
    }
    """

    def __init__(self, bus: Bus, worker: WorkerHost) -> None:
        super().__init__()
        self._bus = bus
        self._worker = worker
        self._link: Link | None = None
        self._read_failure: str | None = None
        self._shown_status: tuple[Text, list[str]] | None = None
        self.board = Board(bus)
        self.reload = Coalesced(self, self._read_bus).request
        self._tasks = TaskActions(self.app, bus, self.board, self.reload)

    def compose(self) -> ComposeResult:
        yield Static(id="status-line")
        yield Static(id="warnings")
        yield self.board
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.reload()
        self.set_interval(_TICK_SECONDS, self._tick)

    def on_resize(self) -> None:
        self.show_status()

    def show_link(self, link: Link) -> None:
        self._link = link
        self.show_status()

    def show_status(self) -> None:
        overview = self.board.overview
        status = Status(
            title=self._bus.title,
            link=self._link,
            local_agents=[agent.id for agent in overview.agents if agent.local] if overview else [],
            running=len(self._worker.running),
            worker_failure=self._worker.failure,
            escalations=len(overview.escalations) if overview else 0,
        )
        line = status_line(status, self.size.width - 2)
        causes = warnings(status) + ([self._read_failure] if self._read_failure else [])
        if self.is_mounted and (line, causes) != self._shown_status:
            self._shown_status = line, causes
            self.query_one("#status-line", Static).update(line, layout=False)
            banner = self.query_one("#warnings", Static)
            banner.display = bool(causes)
            banner.update(Content("\n".join(causes)))

    async def _tick(self) -> None:
        self.board.repaint_ages()
        self.run_worker(self._read_link())

    async def _read_link(self) -> None:
        self.show_link(await asyncio.to_thread(self._bus.link))

    async def _read_bus(self) -> None:
        try:
            if self.board.overview is None:
                await self._show(read_open_tasks)
            await self._show(read_everything)
        except FAILURES as error:
            self._read_failure = one_line(f"The bus cannot be read: {error}", 300)
            self.show_status()

    async def _show(self, read: Callable[[Bus], Overview]) -> None:
        overview = await asyncio.to_thread(read, self._bus)
        self._read_failure = None
        self.board.show(overview)
        for screen in self.app.screen_stack:
            if isinstance(screen, EscalationScreen) and screen.is_mounted:
                screen.follow(overview.escalations)
        await self._read_link()

    async def action_send(self) -> None:
        await self._tasks.send()

    async def action_iterate(self) -> None:
        await self._tasks.iterate()

    def action_cancel(self) -> None:
        self._tasks.cancel()

    def action_retry(self) -> None:
        self._tasks.retry()

    def action_requeue(self) -> None:
        self._tasks.requeue()

    def action_copy_id(self) -> None:
        self._tasks.copy_id()

    def action_sync(self) -> None:
        self._tasks.sync()

    def action_escalations(self) -> None:
        escalations = self.board.overview.escalations if self.board.overview else ()
        if not escalations:
            self.app.notify("Nothing needs you.")
            return
        task = self.board.selected
        about_task = (n for n, case in enumerate(escalations) if task and case.task_id == task.id)
        first = next(about_task, 0)
        self.app.push_screen(EscalationScreen(self._bus, escalations, first, self.reload))

    def action_pane(self, name: str) -> None:
        self.board.open_pane(name)

    def action_next_pane(self, step: int) -> None:
        self.board.step_focus(step)

    def action_open(self) -> None:
        self.board.open_detail(zoomed=self.size.width < NARROW_BELOW)

    def action_zoom(self) -> None:
        self.board.open_detail(zoomed=not self.board.has_class("-zoomed"))

    def action_back(self) -> None:
        self.board.open_pane(self.board.current)

    def action_page(self, step: int) -> None:
        self.board.detail.turn_page(step)

    def action_open_page(self, page: str) -> None:
        self.board.detail.open_page(page)

    def action_help(self) -> None:
        self.app.push_screen(Help())
