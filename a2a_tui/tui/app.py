"""The console's entry point. The app only wires the worker to the board."""

import asyncio
import signal
from collections.abc import Sequence

from textual.app import App
from textual.filter import LineFilter
from textual.notifications import SeverityLevel

from a2a_tui.bus.bus import Bus
from a2a_tui.text import inert
from a2a_tui.tui.board.screen import BoardScreen
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.inert_filter import InertFilter
from a2a_tui.tui.worker_host import WorkerHost, WorkerNews
from a2a_tui.worker.events import BusChanged, LinkChanged, Notice

_INERT = InertFilter()


class ConsoleApp(App[object]):
    TITLE = "a2a-tui"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self.animation_level = "none"
        self.bus = bus
        self.worker = WorkerHost(bus, self.post_message)

    def get_default_screen(self) -> BoardScreen:
        self.main = BoardScreen(self.bus, self.worker)
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), _INERT]

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Messages quote the bus, so none is ever read as markup."""
        text = inert(message[:600])
        super().notify(text, title=title, severity=severity, timeout=timeout, markup=False)

    def on_mount(self) -> None:
        self.worker.start()
        if not self.is_headless:
            for ending in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(ending, self.exit)

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self.worker.stop)

    def on_worker_news(self, news: WorkerNews) -> None:
        if not self.main.is_attached:
            return
        match news.event:
            case BusChanged():
                self.main.reload()
            case LinkChanged(link=link):
                self.main.show_link(link)
            case Notice(text=text):
                self.notify(text, severity="warning")
        self.main.show_status()

    async def action_quit(self) -> None:
        if not self.worker.running:
            self.exit()
            return
        lines = ["An agent is at work here. Quitting stops it and puts its task back in the inbox."]
        self.push_screen(Confirm("Quit?", lines), lambda yes: self.exit() if yes else None)


def run_console(bus: Bus) -> int:
    """Show the console until the person quits, and return the exit code."""
    app = ConsoleApp(bus)
    try:
        app.run()
    finally:
        app.worker.stop()
    return app.return_code or 0
