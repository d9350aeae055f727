"""What the audit finds in the history, and acknowledging it."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Footer

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError
from a2a_tui.operations.audit.acknowledging import acknowledge
from a2a_tui.operations.audit.findings import Finding
from a2a_tui.operations.audit.report import audit
from a2a_tui.tui import keys
from a2a_tui.tui.audit.dialog import ReasonDialog
from a2a_tui.tui.audit.rows import describe, draw_finding
from a2a_tui.tui.background import FAILURES, Coalesced
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.documents.content import note
from a2a_tui.tui.documents.lines import plain
from a2a_tui.tui.keys.audit import AUDIT
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows

_CHECKED = (
    "No answer, envelope, request or decision was changed or removed without a signed decision, "
    "no task has two answers, and no signature is bad. This covers the history up to the last sync."
)


class Progressed(Message):
    def __init__(self, words: str) -> None:
        super().__init__()
        self.words = words


class AuditScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(AUDIT)
    AUTO_FOCUS = "#findings"
    DEFAULT_CSS = """
    AuditScreen {
        #table, #finding {
            border: round $foreground 25%; border-title-color: $text; border-title-style: bold;
        }
        #table:focus-within, #finding:focus { border: round $primary; }
        #table { height: 3; max-height: 40%; }
        #findings { height: 1fr; scrollbar-gutter: stable; }
        #finding { height: 1fr; padding-left: 1; }
    }
    """

    def __init__(self, bus: Bus, read_only: bool) -> None:
        super().__init__()
        self._bus, self._read_only = bus, read_only
        self._list: RowList[Finding] = RowList(draw_finding, id="findings", empty="Checking…")
        self._table = Vertical(self._list.add_class("-current"), id="table")
        self._detail = DocumentView(id="finding")
        self._auditing = Coalesced(self, self._audit)
        self._unsent_reason = ""

    def compose(self) -> ComposeResult:
        self._table.border_title = "Audit"
        yield self._table
        yield self._detail
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.action_reload()

    def on_row_list_moved(self) -> None:
        self._show_selected()

    def on_progressed(self, progressed: Progressed) -> None:
        self._table.border_title = f"Audit · {progressed.words}"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action == "acknowledge")

    def action_reload(self) -> None:
        self._auditing.request()

    async def action_acknowledge(self, whole_commit: bool) -> None:
        if (selected := self._list.selected) is None or not self.is_active:
            return
        others = (f for f in self._list.rows.items if f.commit == selected.commit)
        findings = [f for f in (others if whole_commit else [selected]) if f.fails]

        def go_on(reason: str | None) -> None:
            if reason:
                # The app's worker, so that leaving this screen does not lose the outcome.
                self.app.run_worker(self._acknowledge(findings, reason))

        if not selected.is_on_the_bus:
            self.notify("Only what is on the bus can be acknowledged.", severity="warning")
        elif not findings:
            self.notify("That is acknowledged already.")
        else:
            await self.app.push_screen(ReasonDialog(findings, self._unsent_reason), go_on)

    async def _acknowledge(self, findings: list[Finding], reason: str) -> None:
        app, self._unsent_reason = self.app, reason
        try:
            app.notify(await asyncio.to_thread(acknowledge, self._bus, findings, reason))
            self._unsent_reason = ""
        except FAILURES as error:
            app.notify(str(error), severity="error")
        if self.is_attached:
            self.action_reload()

    async def _audit(self) -> None:
        def progress(words: str) -> None:
            if not self.post_message(Progressed(words)):
                raise BusError("the view was closed")  # Or quitting would wait for the audit.

        try:
            report = await asyncio.to_thread(audit, self._bus, progress=progress)
        except FAILURES as error:
            failure = [plain(str(error), "red")]
            self._table.border_title = "Audit · it could not be done"
            self._detail.show(None, lambda: failure)
            return
        self._list.empty = "No findings."
        is_first_report = not self._list.rows.items
        self._list.show(Rows(report.findings, lambda finding: finding.id))
        if is_first_report and (failing := next((f for f in report.findings if f.fails), None)):
            self._list.select(failing.id)
        self._table.styles.height = max(1, len(report.findings)) + 2
        self._table.border_title = f"Audit · {report.summary}"
        self._show_selected()

    def _show_selected(self) -> None:
        if finding := self._list.selected:
            source = partial(describe, self._bus, finding)
            self._detail.show(finding.id, source, stamp=lambda: finding)
        else:
            self._detail.show(None, lambda: [note(_CHECKED)])
