"""The gateways that run on this clone, and the form that starts one."""

import asyncio
from collections.abc import Sequence
from itertools import count

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Select, Static

from a2a_tui.admin.gateway_processes import Gateway, find_gateways, start_gateway, stop_gateway
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Confirm, Dialog
from a2a_tui.tui.forms.base import Field, Form, labelled
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_ABOUT = (
    "A gateway lets a standard A2A client call an agent of this bus. "
    "It runs until you stop it, also after you quit."
)
_FIRST_PORT = 8000
_FORM_ABOUT = (
    "Any program on this machine can then send the agent tasks, under that name, and read them "
    "and their answers, even if they are sealed. "
    "They wait for its owner's approval unless it trusts both you and the name."
)


class GatewayDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.GATEWAYS)
    AUTO_FOCUS = "#gateways"
    DEFAULT_CSS = """
    GatewayDialog {
        #gateways { height: auto; min-height: 1; max-height: 10; margin-bottom: 1; }
        #about { color: $text-muted; }
    }
    """

    def __init__(self, bus: Bus, agents: Sequence[str], read_only: bool) -> None:
        super().__init__()
        self._bus, self._agents, self._read_only = bus, agents, read_only
        self._list: RowList[Gateway] = RowList(_draw, id="gateways", empty="No gateway runs.")
        self._looking = BackgroundJob(self, self._look)

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = "A2A gateways"
            yield self._list.add_class("-current")
            yield Static(_ABOUT, id="about")
        yield KeyFooter()

    def on_mount(self) -> None:
        self._looking.request()
        self.set_interval(1, self._looking.request)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action in ("start", "stop"))

    async def action_start(self) -> None:
        if not self._agents:
            self.notify("No agent is on this bus yet.", severity="warning")
            return
        form = StartForm(self._bus, self._agents, self._list.rows.items)
        await self.app.push_screen(form, lambda _: self._looking.request())

    def action_stop(self) -> None:
        if (gateway := self._list.selected) is None:
            return

        def go_ahead(confirmed: bool | None) -> None:
            if confirmed:
                self.app.run_worker(self._stop(gateway))

        lines = [f"Clients of {gateway.url} are cut off. Their tasks go on."]
        self.app.push_screen(Confirm("Stop this gateway?", lines), go_ahead)

    def action_copy(self) -> None:
        if gateway := self._list.selected:
            self.app.copy_to_clipboard(gateway.url)
            self.notify(f"Copied {gateway.url}")

    async def _stop(self, gateway: Gateway) -> None:
        app = self.app
        try:
            await asyncio.to_thread(stop_gateway, self._bus, gateway)
        except FAILURES as failure:
            app.notify(str(failure), severity="error")

    async def _look(self) -> None:
        found = await asyncio.to_thread(find_gateways, self._bus)
        if found != list(self._list.rows.items):
            self._list.show(Rows(found, lambda gateway: gateway.url))
            self._list.refresh(layout=True)


def _draw(gateway: Gateway, width: int) -> Text:
    rest = f"  as {one_line(gateway.name, 30)}" + ", with a token" * gateway.needs_token
    agent = (one_line(gateway.agent, 40), "bold")
    row = Text.assemble(("● ", "green"), f"{gateway.url:<22}  ", agent, (rest, "dim"))
    row.truncate(width, overflow="ellipsis")
    return row


class StartForm(Form, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.START_GATEWAY)
    AUTO_FOCUS = "#agent"
    DEFAULT_CSS = "StartForm #about { color: $text-muted; }"

    def __init__(self, bus: Bus, agents: Sequence[str], running: Sequence[Gateway]) -> None:
        super().__init__()
        self._bus = bus
        taken = {gateway.url.rpartition(":")[2] for gateway in running}
        port = next(port for port in map(str, count(_FIRST_PORT)) if port not in taken)
        choices = [(Content(one_line(name, 60)), name) for name in agents]
        self._agent = Select(choices, allow_blank=False, compact=True, id="agent")
        self._port = Field(port, "Empty: any free one", id="port")
        self._sender = Field("gateway", "Its clients' name on the bus", id="sender")

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Start a gateway"
            yield labelled("Agent", self._agent)
            yield labelled("Port", self._port)
            yield labelled("Sends as", self._sender)
            yield Static(_FORM_ABOUT, id="about")
            yield Static(id="status")
        yield KeyFooter()

    def action_submit(self) -> None:
        self.submit(self._start, "The gateway was not started")

    async def _start(self) -> None:
        agent, name = str(self._agent.value), self._sender.value.strip()
        port = self._port.value.strip() or "0"
        if not (port.isdecimal() and len(port) <= 5 and int(port) < 2**16):
            raise InputError("The port is a number up to 65535.")
        self.say("Starting…")
        gateway = await asyncio.to_thread(start_gateway, self._bus, agent, name, int(port))
        await self.close_if_in_front()
        self.app.notify(f"{one_line(agent, 60)} is served at {gateway.url}")
