"""The console's entry point. The app only wires the worker to the board."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import Screen

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.preferences import last_theme, preferences_file, read_preferences, remember_theme
from a2a_tui.operations.setup import open_bus, with_whole_history
from a2a_tui.system.signals import on_hang_up, on_terminate
from a2a_tui.text import inert, one_line
from a2a_tui.tui import keys, palette
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.board.screen import BoardScreen, Called, FirstDrawn
from a2a_tui.tui.dialogs.buses import BusDialog
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.dialogs.help import Help
from a2a_tui.tui.emoji_filter import EmojiFilter
from a2a_tui.tui.inert_filter import InertFilter
from a2a_tui.tui.keys.remapping import checked_keymap
from a2a_tui.tui.worker_host import WorkerHost, WorkerNews
from a2a_tui.worker.events import BusChanged, LinkChanged, Notice

_FILTERS = (InertFilter(), EmojiFilter())


class ConsoleApp(App[object]):
    """It exits with the bus to open next, if the person chose one."""

    TITLE = "a2a-tui"
    BINDINGS = keys.bindings(keys.EVERYWHERE)
    # Textual's own toasts hide a third of an 80x24 screen.
    CSS = """
    Toast { width: auto; max-width: 90%; padding: 0 1; margin-top: 0; }
    """

    def __init__(self, bus: Bus, read_only: bool = False) -> None:
        super().__init__()
        self.animation_level = "none"
        self.bus, self._read_only = bus, read_only
        self.worker = WorkerHost(bus, self.post_message, read_only)
        self._preferences = read_preferences()
        self.set_keymap(checked_keymap(self._preferences.keys))
        self._clashes: set[Binding] = set()
        self._choose_theme()

    def get_default_screen(self) -> BoardScreen:
        self.main = BoardScreen(self.bus, self.worker, self._read_only)
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *_FILTERS]

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        return palette.commands(self, screen)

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

    def handle_bindings_clash(self, clashed_bindings: set[Binding], node: DOMNode) -> None:
        for binding in clashed_bindings - self._clashes:
            self._clashes.add(binding)
            lost = f"{preferences_file().name} takes the key {binding.key} from {binding.id}"
            self.notify(lost, severity="warning")

    def on_mount(self) -> None:
        self.watch(self, "theme", remember_theme, init=False)
        if not self.is_headless:
            on_terminate(asyncio.get_running_loop(), self.exit)
            on_hang_up(asyncio.get_running_loop(), self.exit)

    def on_first_drawn(self, _: FirstDrawn) -> None:
        self.worker.start()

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
            case Notice(text=text) if not self._is_in_header(text):
                self.notify(text, severity="warning")
        self.main.show_status()

    def on_called(self, called: Called) -> None:
        if self._preferences.notify in ("bell", "both"):
            self.bell()
        if self._preferences.notify in ("terminal", "both") and self._driver:
            # The fixed start matters too: some terminals read OSC 9 with a digit as a command.
            self._driver.write(f"\x1b]9;a2a-tui: {one_line(called.text)}\x1b\\")

    def action_help(self) -> None:
        if not isinstance(self.screen, Help):
            active = self.screen.active_bindings.values()
            self.push_screen(Help({found.binding.id for found in active}))

    def action_buses(self) -> None:
        def switch(root: Path | None) -> None:
            try:
                if root:
                    self._leave("Switch buses?", open_bus(root))
            except FAILURES as error:
                self.notify(str(error), severity="error")

        self.push_screen(BusDialog(self.bus.root), switch)

    async def action_quit(self) -> None:
        self._leave("Quit?", None)

    def _leave(self, question: str, next_bus: Bus | None) -> None:
        if not self.worker.running:
            self.exit(next_bus)
            return
        lines = ["An agent is at work here. Leaving stops it and puts its task back in the inbox."]
        self.push_screen(Confirm(question, lines), lambda yes: self.exit(next_bus) if yes else None)

    def _is_in_header(self, notice: str) -> bool:
        """It shows what the remote said, but cuts a long text short."""
        fits = len(notice) <= 2 * self.size.width
        return fits and notice == self.bus.link().detail

    def _choose_theme(self) -> None:
        wanted = self._preferences.theme
        if wanted and wanted.lower() not in self.available_themes:
            known = ", ".join(sorted(self.available_themes))
            raise InputError(f"{preferences_file()}: no theme '{wanted}'; choose from {known}")
        if (name := (wanted or last_theme() or "").lower()) in self.available_themes:
            self.theme = name


def run_console(bus: Bus, read_only: bool = False) -> int:
    """Show the console until the person quits, and return the exit code."""
    while True:
        with suppress(RemoteUnreachable):  # Offline, signers stay unknown and their tasks held.
            bus = with_whole_history(bus)
        app = ConsoleApp(bus, read_only)
        try:
            chosen = app.run()
        finally:
            app.worker.stop()
        if not isinstance(chosen, Bus):
            return app.return_code or 0
        bus = chosen
