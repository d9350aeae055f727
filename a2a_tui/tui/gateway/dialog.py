"""The gateways that run on this clone."""

import asyncio
from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Footer, Static

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.gateways import Gateway, find_gateways, stop_gateway
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES, Coalesced
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.gateway.start_form import StartForm
from a2a_tui.tui.keys.gateway import GATEWAYS
from a2a_tui.tui.widgets.row_list import RowList, Rows

_ABOUT = (
    "A gateway lets a standard A2A client call an agent of this bus. "
    "It runs until you stop it, also after you quit."
)


class GatewayDialog(Dialog[None]):
    BINDINGS = keys.bindings(GATEWAYS)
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
        self._looking = Coalesced(self, self._look)

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = "A2A gateways"
            yield self._list.add_class("-current")
            yield Static(_ABOUT, id="about")
        yield Footer(show_command_palette=False)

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
