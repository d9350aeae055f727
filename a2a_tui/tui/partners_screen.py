"""Who takes part in the bus, and removing or restoring one of them."""

import asyncio
import time
from collections.abc import Sequence
from operator import attrgetter

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from a2a_tui.admin import remove_partner
from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.decision import REMOVE
from a2a_tui.queries.partners import Partner, list_partners
from a2a_tui.text import inert, listed, one_line
from a2a_tui.trust.keys import given_key, pin_key
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Confirm, Dialog
from a2a_tui.tui.documents.render import Document, note, plain, rule
from a2a_tui.tui.forms.base import Field
from a2a_tui.tui.state_labels import age, clock
from a2a_tui.tui.table_screen import TableScreen
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_COLUMNS = (("Name", 18), ("Status", 10), ("Keys", 13), ("Seen", 4), ("Agents", 15))
_STYLES = {"active": "", "removed": "red", "undecided": "yellow"}


class PartnersScreen(TableScreen, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.PARTNERS)
    DEFAULT_CSS = "PartnersScreen #table { max-height: 45%; }"
    WRITING_ACTIONS = ("decide", "compared")

    def __init__(self, bus: Bus, read_only: bool) -> None:
        self._list: RowList[Partner] = RowList(_draw, id="partners", empty="Reading the bus…")
        self._detail = DocumentView(id="selected")
        super().__init__("Partners", self._list, self._detail, read_only=read_only)
        self._bus = bus
        self._reading, self._has_looked = BackgroundJob(self, self._read), False
        self._unsent_reason = ""

    def on_mount(self) -> None:
        header = "".join(f"{title:{width + 1}}" for title, width in _COLUMNS) + "Trusted by"
        self._columns.update(header)

    def action_reload(self) -> None:
        self._reading.request()

    def action_decide(self, action: str) -> None:
        if partner := self._list.selected:
            # The app's worker, so that leaving this screen does not lose the outcome.
            self.app.run_worker(self._decide(action, partner.name))

    def action_compared(self) -> None:
        if (partner := self._list.selected) is None:
            return
        if new := [k.fingerprint for k in partner.keys if k.state == "active" and not k.compared]:
            self.app.run_worker(self._mark_compared(partner.name, new))
        else:
            self.notify(f"{one_line(partner.name, 60)} has no key left to compare.")

    async def _decide(self, action: str, name: str) -> None:
        app, bus = self.app, self._bus
        try:
            with self.holding_keys():
                effects = await asyncio.to_thread(remove_partner.preview, bus, action, name)
            dialog = PartnerDialog(action, name, effects, self._unsent_reason)
            if app.screen is not self or (reason := await app.push_screen_wait(dialog)) is None:
                return
            self._unsent_reason = reason
            await asyncio.to_thread(remove_partner.decide, bus, action, name, reason)
            self._unsent_reason = ""
            app.notify(f"{one_line(name, 60)} is {action}d.")
        except FAILURES as error:
            app.notify(str(error), severity="error")
        if self.is_attached:
            self.action_reload()

    async def _mark_compared(self, name: str, fingerprints: Sequence[str]) -> None:
        app, bus = self.app, self._bus
        asked = f"Have {one_line(name, 60)} read out `a2a-tui key list`, by phone or in person."
        question = Confirm("Are these the same fingerprints?", [asked, "", *fingerprints])
        if app.screen is not self or not await app.push_screen_wait(question):
            return
        try:
            for each in fingerprints:
                await asyncio.to_thread(
                    pin_key, bus, name, await asyncio.to_thread(given_key, bus, each)
                )
        except FAILURES as error:
            app.notify(str(error), severity="error")
        if self.is_attached:
            self.action_reload()

    async def _read(self) -> None:
        try:
            partners = await asyncio.to_thread(list_partners, self._bus)
        except FAILURES as error:
            failure = [plain(str(error), "red")]
            self._detail.show(None, lambda: failure)
            return
        finally:
            self._has_looked = True
        self._list.show(Rows(partners, attrgetter("name")))
        self._fit_table(len(partners))
        self._show_selected()

    def _show_selected(self) -> None:
        if partner := self._list.selected:
            self._detail.border_title = Content(one_line(partner.name, 60))
            self._detail.show(partner.name, lambda: _describe(partner), stamp=lambda: partner)


def _draw(partner: Partner, width: int) -> Text:
    if partner.is_me or not partner.keys:
        compared = "yours" if partner.is_me else "none", "dim"
    else:
        compared = ("compared", "green") if partner.compared else ("not compared", "yellow")
    cells = [
        (one_line(partner.name, 60) + (" (you)" if partner.is_me else ""), "bold"),
        (partner.status, _STYLES[partner.status]),
        compared,
        (age(partner.last_seen or 0, time.time()), "dim"),
        (listed(partner.agents, 4), ""),
    ]
    row = Text()
    for (words, style), (_, room) in zip(cells, _COLUMNS, strict=True):
        cell = Text.assemble((words, style))
        cell.truncate(room, overflow="ellipsis", pad=True)
        row.append_text(cell).append(" ")
    row.append(partner.trust_in_brief)
    row.truncate(max(1, width), overflow="ellipsis")
    return row


def _describe(partner: Partner) -> Document:
    blocks: list[RenderableType] = []
    if removal := partner.removal or partner.undecided:
        said = f"Removed by {one_line(removal.by, 60)}: “{one_line(removal.reason, 600)}”"
        blocks.append(plain(said, _STYLES[partner.status]))
        if not partner.removal:
            blocks.append(note("To follow or ignore that here, go back and press c."))
    facts = {
        "Last seen": "never" if partner.last_seen is None else clock(partner.last_seen),
        "Agents": listed(partner.agents) or "none",
        "Retired agents": listed(removal.agents) if removal else "",
        "Trusted by": listed(partner.trusted_by) or "no agent here",
        "Open to anyone": listed(partner.open_to),
    }
    blocks.append(plain("\n".join(f"{fact:16}{value}" for fact, value in facts.items() if value)))
    blocks.append(rule("keys"))
    for key in partner.keys:
        compared = "compared" if key.compared else "not compared"
        said = "yours" if key.how == "own" else compared
        blocks.append(plain(f"{key.fingerprint}  {said if key.state == 'active' else key.state}"))
    if not partner.keys:
        blocks.append(note("None. They work with plain git, so anyone could use this name."))
    if partner.removal and not partner.is_me:
        blocks += [
            rule("left for you to do"),
            plain(_bullets(remove_partner.left_to_do(REMOVE, partner.name))),
        ]
    return blocks


def _bullets(lines: Sequence[str]) -> str:
    return inert("\n".join(f"• {line}" for line in lines))


class PartnerDialog(Dialog[str]):
    """Shows what removing or restoring a partner does, and asks for the reason."""

    BINDINGS = keys.bindings(keys.DECIDE_PARTNER)
    AUTO_FOCUS = "#reason"
    DEFAULT_CSS = """
    PartnerDialog {
        #effects { height: auto; max-height: 60vh; }
        #reason { margin-top: 1; }
    }
    """

    def __init__(self, action: str, name: str, effects: Sequence[str], reason: str) -> None:
        super().__init__()
        self._question = f"{action.capitalize()} {one_line(name, 60)}?"
        self._effects = VerticalScroll(Static(Content(_bullets(effects))), id="effects")
        self._reason = Field(reason, "Why? Everyone on the bus can read this.", id="reason")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(self._question)
            yield self._effects
            yield self._reason
        yield KeyFooter()

    def action_read(self, lines: int) -> None:
        self._effects.scroll_relative(y=3 * lines, animate=False)

    def action_confirm(self) -> None:
        if self._reason.value.strip():
            self.dismiss(self._reason.value)
        else:
            self.notify("Give a reason.", severity="warning")
