"""The layout of a screen that has a table at the top, and more about the selected row below."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList


class TableScreen(BaseScreen[None], inherit_bindings=False):
    AUTO_FOCUS = "#table > RowList"
    DEFAULT_CSS = """
    TableScreen {
        #table, #selected, .framed {
            border: round $foreground 25%; border-title-color: $text; border-title-style: bold;
        }
        #table:focus-within, #selected:focus { border: round $primary; }
        #table { max-height: 40%; }
        #table > RowList { height: 1fr; scrollbar-gutter: stable; }
        #columns { height: 1; padding-left: 1; color: $text-muted; text-wrap: nowrap; }
        #selected { height: 1fr; padding-left: 1; }
    }
    """
    WRITING_ACTIONS: ClassVar[tuple[str, ...]]
    """Those that a read-only console does not offer."""

    def __init__(
        self,
        title: str,
        rows: RowList[Any],
        below: Widget,
        *,
        read_only: bool,
        has_header: bool = True,
    ) -> None:
        """`below` gets a frame if its id is `selected`."""
        super().__init__()
        self._below, self._read_only = below, read_only
        self._columns = Static(id="columns")
        self._header = [self._columns] if has_header else []
        self._table = Vertical(*self._header, rows.add_class("-current"), id="table")
        self._table.border_title = title
        self._fit_table(0)

    def compose(self) -> ComposeResult:
        yield self._table
        yield self._below
        yield KeyFooter()

    def on_mount(self) -> None:
        self.action_reload()

    def on_row_list_moved(self) -> None:
        self._show_selected()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action in self.WRITING_ACTIONS)

    def action_reload(self) -> None:
        raise NotImplementedError

    def _show_selected(self) -> None:
        raise NotImplementedError

    def _fit_table(self, rows: int) -> None:
        self._table.styles.height = max(1, rows) + len(self._header) + 2
