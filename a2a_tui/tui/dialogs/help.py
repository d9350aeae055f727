"""The keys and the signs."""

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Footer

from a2a_tui.tui import keys
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.documents.content import heading
from a2a_tui.tui.documents.lines import Document
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.words import SIGNS


class Help(Dialog[None]):
    BINDINGS = keys.bindings(keys.HELP)
    DEFAULT_CSS = "Help > DocumentView.frame { width: 70; height: 92%; padding: 0 1 0 2; }"

    def compose(self) -> ComposeResult:
        view = DocumentView(_reference).add_class("frame")
        view.border_title = "Keys"
        yield view
        yield Footer(show_command_palette=False)


def _reference() -> Document:
    sections = {
        title: [(Text("  ".join(keys.key_names(key.key)), "bold"), key.tooltip) for key in group]
        for title, group in keys.SECTIONS.items()
    }
    sections["Signs"] = [(Text(*sign), state.value) for state, sign in SIGNS.items()]
    blocks: list[RenderableType] = []
    for title, rows in sections.items():
        table = Table.grid()
        table.add_column(width=18)
        for row in rows:
            table.add_row(*row)
        blocks += [heading(title), table, Text()]
    return blocks[:-1]
