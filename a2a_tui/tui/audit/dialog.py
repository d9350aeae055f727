"""Ask why findings are in order."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Footer, Static

from a2a_tui.operations.audit.findings import Finding
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.keys.audit import ACKNOWLEDGING
from a2a_tui.tui.widgets.field import Field

_LISTED = 5


class ReasonDialog(Dialog[str]):
    BINDINGS = keys.bindings(ACKNOWLEDGING)
    DEFAULT_CSS = """
    ReasonDialog #reason { margin: 1 0; }
    ReasonDialog #effect { color: $text-muted; }
    """

    def __init__(self, findings: Sequence[Finding], reason: str) -> None:
        super().__init__()
        self._findings = findings
        self._reason = Field(reason, "Why is this in order?", id="reason")

    def compose(self) -> ComposeResult:
        lines = [one_line(finding.path, 120) for finding in self._findings[:_LISTED]]
        if (more := len(self._findings) - _LISTED) > 0:
            lines.append(f"and {more:,} more")
        with Vertical(classes="frame") as frame:
            frame.border_title = f"Acknowledge, in commit {self._findings[0].commit[:8]}"
            yield Static(Content("\n".join(lines)))
            yield self._reason
            yield Static("It stays listed, with your signature and your reason.", id="effect")
        yield Footer(show_command_palette=False)

    def action_confirm(self) -> None:
        if not self._reason.value.strip():
            self.notify("Give a reason.", severity="warning")
        elif self.is_active:
            self.dismiss(self._reason.value)
