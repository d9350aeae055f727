"""The console's entry point. The app only wires the worker to the board."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from textual import events
from textual._context import active_message_pump
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.css.query import NoMatches
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.message import Message
from textual.notifications import Notify, SeverityLevel
from textual.screen import Screen
from textual.theme import ThemeProvider
from textual.widgets import OptionList
from textual.worker import WorkerFailed

from a2a_tui.admin.code_project import project_around
from a2a_tui.admin.init_and_join import open_bus, with_whole_history
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.preferences import last_theme, preferences_file, read_preferences, remember_theme
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.base_screen import ScreenClosed
from a2a_tui.tui.board.notifications import desktop_notification
from a2a_tui.tui.board.screen import BoardScreen, FirstDrawn, NotificationDue
from a2a_tui.tui.dialogs import help
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.dialogs.choose_bus import BusDialog
from a2a_tui.tui.dialogs.help import Help
from a2a_tui.tui.key_remapping import checked_keymap
from a2a_tui.tui.shutdown import TerminalWatch
from a2a_tui.tui.terminal_io import EmojiFilter, InertFilter, TerminalDriver
from a2a_tui.tui.type_ahead import TypeAhead, Typed
from a2a_tui.tui.widgets.toast_text import ToastText
from a2a_tui.tui.worker_thread import WorkerHost, WorkerNews
from a2a_tui.worker.events import BusChanged, LinkChanged, Notice

_FILTERS = (InertFilter(), EmojiFilter())


class ConsoleApp(App[object]):
    """The Textual app. It exits with the bus to open next, if the person chose one."""

    TITLE = "a2a-tui"
    BINDINGS = keys.bindings(keys.EVERYWHERE)
    # Textual's own toasts hide a third of an 80x24 screen.
    CSS = """
    Toast { width: auto; max-width: 90%; padding: 0 1; margin-top: 0; }
    """

    def __init__(self, bus: Bus, read_only: bool = False, opened_in: Path | None = None) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.animation_level = "none"
        self.bus, self._read_only = bus, read_only
        self._project = project_around(opened_in, bus) if opened_in else None
        self.worker = WorkerHost(bus, self.post_message, read_only)
        self._preferences = read_preferences()
        self.set_keymap(checked_keymap(self._preferences.keys))
        self._clashes: set[Binding] = set()
        self._question: Confirm | None = None
        self.type_ahead = TypeAhead(self, super().on_event)
        self._choose_theme()

    def get_default_screen(self) -> BoardScreen:
        self.main = BoardScreen(self.bus, self.worker, self._read_only)
        self.main.board.project = self._project
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *_FILTERS]

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        return help.commands(self, screen)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Show a toast. Messages quote the bus, so none is ever read as markup."""
        seconds = self.NOTIFICATION_TIMEOUT if timeout is None else timeout
        self.post_message(Notify(ToastText(message, seconds, title, severity)))

    def handle_bindings_clash(self, clashed_bindings: set[Binding], node: DOMNode) -> None:
        for binding in clashed_bindings - self._clashes:
            self._clashes.add(binding)
            lost = f"{preferences_file().name} takes the key {binding.key} from {binding.id}"
            self.notify(lost, severity="warning")

    @property
    def is_working(self) -> bool:
        return self.worker.is_alive

    def wake(self) -> None:
        self._call_soon(lambda: None)

    def end(self) -> None:
        """Stop the worker and quit, with no question. Safe from any thread."""
        self.worker.ask_to_stop()
        self._call_soon(self.exit)

    def raise_failure(self) -> None:
        """Raise the error that ended the app, if one did."""
        if self._exception:
            raise _cause(self._exception)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Typed) and not event.is_forwarded:
            self.type_ahead.add(event)
        elif not self._points_at_removed_widget(event):
            await super().on_event(event)

    def _points_at_removed_widget(self, event: events.Event) -> bool:
        """Return whether the mouse is on a widget that is gone, though still in the last layout.

        Textual would start to select its text, and fail.
        """
        if not (isinstance(event, events.MouseDown | events.MouseMove) and self.screen_stack):
            return False
        widget, _ = self.screen.get_widget_and_offset_at(event.x, event.y)
        return widget is not None and not widget.is_attached

    async def _dispatch_message(self, message: Message) -> None:
        with suppress(ScreenClosed):  # Any error that gets further ends the app's queue.
            await super()._dispatch_message(message)

    def _handle_exception(self, error: Exception) -> None:
        if not (isinstance(_cause(error), ScreenClosed) or self._is_from_teardown(error)):
            super()._handle_exception(error)

    def _is_from_teardown(self, error: Exception) -> bool:
        """Return whether a widget only missed its parts because it, or the app, is going away.

        Textual then mounts no more children, but still runs the handlers that expect them.
        """
        is_going = self._exit or getattr(active_message_pump.get(None), "_pruning", False)
        return is_going and isinstance(_cause(error), NoMatches | LookupError)

    async def _check_bindings(self, key: str, priority: bool = False) -> bool:
        if key in ("pageup", "pagedown") and self._has_unpageable_list():
            return True
        return await super()._check_bindings(key, priority)

    def _has_unpageable_list(self) -> bool:
        """Return whether the list in use would crash on a page key.

        Textual fails to turn a page of a list that is empty, or too small to have lines.
        """
        return any(
            (options.highlighted or 0) not in options._index_to_line
            for options in self.screen.query(OptionList)
            if options.has_focus or isinstance(self.screen, help.Palette)
        )

    def _is_open(self, kind: type) -> bool:
        return any(isinstance(screen, kind) for screen in self.screen_stack)

    def _call_soon(self, callback: Callable[[], None]) -> None:
        if loop := self._loop:
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(callback)

    def _fatal_error(self) -> None:
        """Close without Textual's traceback. `raise_failure` passes the error on."""
        self._close_messages_no_wait()

    def _print_error_renderables(self) -> None:
        self._exit_renderables.clear()

    def on_mount(self) -> None:
        self.watch(self, "theme", remember_theme, init=False)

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

    def on_notification_due(self, due: NotificationDue) -> None:
        if self._preferences.notify in ("bell", "both"):
            self.bell()
        if self._preferences.notify in ("terminal", "both") and self._driver:
            self._driver.write(desktop_notification(due.text, os.environ))

    def action_help(self) -> None:
        if not self._is_open(Help):
            active = self.screen.active_bindings.values()
            self.push_screen(Help({found.binding.id for found in active}))

    def action_command_palette(self) -> None:
        if not self._is_open(help.Palette):
            self.push_screen(help.Palette())

    def search_themes(self) -> None:
        self.push_screen(help.Palette([ThemeProvider], placeholder="Search for themes…"))

    def action_buses(self) -> None:
        def switch(root: Path | None) -> None:
            try:
                if root:
                    self._leave("Switch buses?", open_bus(root))
            except FAILURES as error:
                self.notify(str(error), severity="error")

        self.push_screen(BusDialog(self.bus.root), switch)

    async def action_quit(self) -> None:
        if not (self.worker.running and self._question in self.screen_stack):
            self._leave("Quit?", None)

    def _leave(self, question: str, next_bus: Bus | None) -> None:
        if not self.worker.running:
            self.exit(next_bus)
            return
        lines = ["An agent is at work here. Leaving stops it and puts its task back in the inbox."]
        self._question = Confirm(question, lines)
        self.push_screen(self._question, lambda yes: self.exit(next_bus) if yes else None)

    def _is_in_header(self, notice: str) -> bool:
        """Return whether the header already shows this notice in full."""
        link, fits = self.bus.link(), len(notice) <= 2 * self.size.width
        # An outage's words change with each try, and must not pop up each time.
        return link.outage.words in notice if link.outage else fits and notice == link.detail

    def _choose_theme(self) -> None:
        wanted = self._preferences.theme
        if wanted and wanted.lower() not in self.available_themes:
            known = ", ".join(sorted(self.available_themes))
            raise InputError(f"{preferences_file()}: no theme '{wanted}'; choose from {known}")
        if (name := (wanted or last_theme() or "").lower()) in self.available_themes:
            self.theme = name


def _cause(error: Exception) -> BaseException:
    return error.error if isinstance(error, WorkerFailed) else error


def run_console(bus: Bus, read_only: bool = False) -> int:
    """Show the console until the person quits, and return the exit code.

    An unforeseen error is raised once the terminal is restored and the claims are given back.
    """
    watch = TerminalWatch()
    while not watch.is_ending:
        with suppress(RemoteUnreachable):  # Offline, signers stay unknown and their tasks held.
            bus = with_whole_history(bus)
        app = watch.console = ConsoleApp(bus, read_only, Path())
        try:
            chosen = None if watch.is_ending else app.run()
        finally:
            app.worker.stop()
        app.raise_failure()
        if not isinstance(chosen, Bus):
            return app.return_code or 0
        bus = chosen
    return 0
