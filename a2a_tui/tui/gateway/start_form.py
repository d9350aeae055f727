"""Choose the agent, the port and the name of a new gateway."""

import asyncio
from collections.abc import Sequence
from itertools import count

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Select, Static

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.operations.gateways import Gateway, start_gateway
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.keys.gateway import STARTING
from a2a_tui.tui.widgets.field import Field
from a2a_tui.tui.widgets.form import Form, labelled

_FIRST_PORT = 8000
_ABOUT = (
    "Any program on this machine can then send the agent tasks, under that name. "
    "They wait for its owner's approval unless it trusts both you and the name."
)


class StartForm(Form, inherit_bindings=False):
    BINDINGS = keys.bindings(STARTING)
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
            yield Static(_ABOUT, id="about")
            yield Static(id="status")
        yield Footer(show_command_palette=False)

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
