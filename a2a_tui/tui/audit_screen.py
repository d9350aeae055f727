"""What the audit finds in the history, and acknowledging it."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from a2a_tui.audit.commit_scanner import readable_snapshot
from a2a_tui.audit.decision_log import decision_log
from a2a_tui.audit.findings import Finding, acknowledge
from a2a_tui.audit.report import audit
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import shown_text
from a2a_tui.errors import BusError
from a2a_tui.git.blob import FILE
from a2a_tui.text import one_line
from a2a_tui.trust.participants import is_alone
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.documents.render import Document, heading, note, plain, rule
from a2a_tui.tui.documents.text_diff import difference
from a2a_tui.tui.forms.base import Field
from a2a_tui.tui.table_screen import TableScreen
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_CHECKED = (
    "No answer, envelope, request or decision was changed or removed without a signed decision, "
    "no task has two answers, and no signature is bad. This covers the history up to the last sync."
)
_KIND_WIDTH = 20
_LISTED = 5


class AuditProgress(Message):
    def __init__(self, words: str) -> None:
        super().__init__()
        self.words = words


class AuditScreen(TableScreen, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.AUDIT)
    WRITING_ACTIONS = ("acknowledge",)

    def __init__(self, bus: Bus, read_only: bool) -> None:
        self._list: RowList[Finding] = RowList(draw_finding, id="findings", empty="Checking…")
        self._detail = DocumentView(id="selected")
        super().__init__("Audit", self._list, self._detail, read_only=read_only, has_header=False)
        self._bus = bus
        self._auditing = BackgroundJob(self, self._audit)
        self._unsent_reason = ""
        self._decisions: str | None = None
        """Shown in place of the selected finding."""
        self._reading_decisions = BackgroundJob(self, self._read_decisions)

    def on_audit_progress(self, progress: AuditProgress) -> None:
        self._table.border_title = f"Audit · {progress.words}"

    def action_reload(self) -> None:
        self._auditing.request()

    def action_decisions(self) -> None:
        if self._decisions is None:
            self._decisions = "Reading the decisions…"
            self._reading_decisions.request()
            self.set_focus(self._detail)
        else:
            self._decisions = None
            self.set_focus(self._list)
        self._show_selected()

    def on_descendant_focus(self) -> None:
        if self._list.has_focus and self._decisions is not None:
            self.action_decisions()

    async def _read_decisions(self) -> None:
        try:
            log = await asyncio.to_thread(decision_log, self._bus, self._progress_of_decisions)
        except FAILURES as error:
            log = str(error)
        if self._decisions is not None:
            self._decisions = log
            self._show_selected()

    def _progress_of_decisions(self, _words: str) -> None:
        if not self.is_attached:
            raise BusError("the view was closed")

    async def action_acknowledge(self, whole_commit: bool) -> None:
        if (selected := self._list.selected) is None or not self.is_active:
            return
        others = (f for f in self._list.rows.items if f.commit == selected.commit)
        findings = [f for f in (others if whole_commit else [selected]) if f.fails]

        def go_on(reason: str | None) -> None:
            if reason is not None:
                # The app's worker, so that leaving this screen does not lose the outcome.
                self.app.run_worker(self._acknowledge(findings, reason))

        if not selected.is_on_the_bus:
            self.notify("Only what is on the bus can be acknowledged.", severity="warning")
        elif not findings:
            self.notify("That is acknowledged already.")
        else:
            is_optional = await asyncio.to_thread(is_alone, self._bus)
            await self.app.push_screen(
                ReasonDialog(findings, self._unsent_reason, is_optional), go_on
            )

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
            if not self.post_message(AuditProgress(words)):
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
        self._fit_table(len(report.findings))
        self._table.border_title = f"Audit · {report.summary}"
        self._show_selected()

    def _show_selected(self) -> None:
        log = self._decisions
        self._detail.border_title = None if log is None else "Decisions, newest first"
        if log is not None:
            self._detail.show(log, lambda: [plain(log)])
        elif finding := self._list.selected:
            source = partial(describe, self._bus, finding)
            self._detail.show(finding.id, source, stamp=lambda: finding)
        else:
            self._detail.show(None, lambda: [note(_CHECKED)])


def draw_finding(finding: Finding, width: int) -> Text:
    mark, style = ("✗", "red") if finding.fails else ("✓", "dim")
    row = Text.assemble(
        (f"{mark} {finding.kind.words:{_KIND_WIDTH}} ", style),
        (f"{finding.commit[:8]} ", "dim"),
        one_line(finding.path, 400),
    )
    row.truncate(width, overflow="ellipsis")
    return row


def describe(bus: Bus, finding: Finding) -> Document:
    """Return a finding in full. It reads the repository, so call it off the UI thread."""
    blocks: list[RenderableType] = [heading(finding.detail)]
    if said := finding.acknowledgement:
        blocks.append(plain(str(said), "green" if said.trusted else "yellow"))
    blocks.append(plain(f"Path    {one_line(finding.path, 1000)}\nCommit  {finding.commit}"))
    if not bus.repository.has(finding.commit):
        return blocks
    commit = bus.repository.commit(finding.commit)
    when = datetime.fromtimestamp(min(max(commit.time, 0), 2**34), UTC).astimezone()
    by = f"{one_line(commit.author, 60)}, {when:%Y-%m-%d %H:%M}: {one_line(commit.subject)}"
    blocks.append(plain(f"Author  {by}"))
    blocks.append(note(f"Signed  {bus.trust()[0].signer(commit.id)}"))
    if finding.was:
        now = readable_snapshot(bus.clone, commit.id, bus.tip().layout).blob(finding.path)
        was = bus.repository.blob(finding.was, FILE) if bus.repository.has(finding.was) else None
        old, new = (shown_text(blob) if blob else "" for blob in (was, now))
        blocks += [rule("what changed"), *difference(old, new)]
    return blocks


class ReasonDialog(Dialog[str]):
    BINDINGS = keys.bindings(keys.ACKNOWLEDGE)
    DEFAULT_CSS = """
    ReasonDialog #reason { margin: 1 0; }
    ReasonDialog #effect { color: $text-muted; }
    """

    def __init__(self, findings: Sequence[Finding], reason: str, is_optional: bool) -> None:
        super().__init__()
        self._findings, self._is_optional = findings, is_optional
        hint = "Optional: why is this in order?" if is_optional else "Why is this in order?"
        self._reason = Field(reason, hint, id="reason")

    def compose(self) -> ComposeResult:
        lines = [one_line(finding.path, 120) for finding in self._findings[:_LISTED]]
        if (more := len(self._findings) - _LISTED) > 0:
            lines.append(f"and {more:,} more")
        with Vertical(classes="frame") as frame:
            frame.border_title = f"Acknowledge, in commit {self._findings[0].commit[:8]}"
            yield Static(Content("\n".join(lines)))
            yield self._reason
            yield Static("It stays listed, with your signature and your reason.", id="effect")
        yield KeyFooter()

    def action_confirm(self) -> None:
        if not (self._is_optional or self._reason.value.strip()):
            self.notify("Give a reason.", severity="warning")
        elif self.is_active:
            self.dismiss(self._reason.value)
