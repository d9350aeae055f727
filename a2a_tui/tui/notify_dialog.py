"""The targets that this clone's workers notify, and the form that adds one."""

import asyncio
import re

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.notifications import manage
from a2a_tui.notifications.event import DEFAULT_EVENTS, EventName, events_named
from a2a_tui.notifications.manage import TargetStatus
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Confirm, Dialog
from a2a_tui.tui.forms.base import Field, Form, labelled
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_ABOUT = "Any worker on this clone tells these when something happens, also after you quit."
_FORM_ABOUT = (
    "A URL is one that Apprise knows, such as ntfy://TOPIC or slack://TOKENS. A command reads the "
    f"event as JSON on stdin. The events are {', '.join(EventName)}."
)
_URL = re.compile(r"[\w+.-]+://")


class NotifyDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.NOTIFY)
    AUTO_FOCUS = "#targets"
    DEFAULT_CSS = """
    NotifyDialog {
        #targets { height: auto; min-height: 1; max-height: 10; margin-bottom: 1; }
        #about { color: $text-muted; }
    }
    """

    def __init__(self, bus: Bus, read_only: bool) -> None:
        super().__init__()
        self._bus, self._read_only = bus, read_only
        self._list: RowList[TargetStatus] = RowList(
            _draw, id="targets", empty="Nobody is notified."
        )
        self._about = Static(_ABOUT, id="about")
        self._looking = BackgroundJob(self, self._look)

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = "Notifications"
            yield self._list.add_class("-current")
            yield self._about
        yield KeyFooter()

    def on_mount(self) -> None:
        self._looking.request()
        self.set_interval(1, self._looking.request)

    def on_row_list_moved(self) -> None:
        status = self._list.selected
        about = one_line(f"{status.target.name}: {status.words}", 400) if status else _ABOUT
        self._about.update(Content(about))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action in ("add", "test", "remove"))

    async def action_add(self) -> None:
        await self.app.push_screen(TargetForm(self._bus), lambda _: self._looking.request())

    def action_test(self) -> None:
        if status := self._list.selected:
            self.app.run_worker(self._test(status.target.name))

    def action_remove(self) -> None:
        if (status := self._list.selected) is None:
            return

        def go_ahead(confirmed: bool | None) -> None:
            if confirmed:
                self.app.run_worker(self._remove(status.target.name))

        lines = [f"{status.target.name} is told nothing more, nor what is kept for it."]
        self.app.push_screen(Confirm("Remove this target?", lines), go_ahead)

    async def _test(self, name: str) -> None:
        app = self.app
        try:
            await asyncio.to_thread(manage.try_target, self._bus, name)
            app.notify(f"{name} took the test message.")
        except FAILURES as failure:
            app.notify(str(failure), severity="error")

    async def _remove(self, name: str) -> None:
        app = self.app
        try:
            await asyncio.to_thread(manage.targets_of(self._bus).remove, name)
        except FAILURES as failure:
            app.notify(str(failure), severity="error")

    async def _look(self) -> None:
        found = await asyncio.to_thread(manage.list_targets, self._bus)
        if found != list(self._list.rows.items):
            self._list.show(Rows(found, lambda status: status.target.name))
            self._list.refresh(layout=True)
            self.on_row_list_moved()


def _draw(status: TargetStatus, width: int) -> Text:
    target, sign = status.target, ("✗ ", "red") if status.problem else ("● ", "green")
    name, events = (one_line(target.name), "bold"), f"  {', '.join(target.on)}  "
    row = Text.assemble(sign, name, events, (one_line(target.shown), "dim"))
    row.truncate(max(1, width), overflow="ellipsis")
    return row


class TargetForm(Form, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.ADD_TARGET)
    AUTO_FOCUS = "#name"
    DEFAULT_CSS = "TargetForm #about { color: $text-muted; }"

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self._bus = bus
        self._called = Field("", "Such as phone", id="name")
        self._to = Field("", "A URL or a command", id="target")
        self._events = Field(", ".join(DEFAULT_EVENTS), "Empty: the usual two", id="events")

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Add a target"
            yield labelled("Name", self._called)
            yield labelled("Send to", self._to)
            yield labelled("Events", self._events)
            yield Static(_FORM_ABOUT, id="about")
            yield Static(id="status")
        yield KeyFooter()

    def action_submit(self) -> None:
        self.submit(self._add, "The target was not added")

    async def _add(self) -> None:
        name, to = self._called.value.strip(), self._to.value.strip()
        on, url = events_named(self._events.value), to if _URL.match(to) else None
        if await asyncio.to_thread(manage.targets_of(self._bus).has, name):
            raise InputError(f"There is a target named {name}. Remove it, or use another name.")
        await asyncio.to_thread(manage.add_target, self._bus, name, command=to, url=url, on=on)
        await self.close_if_in_front()
