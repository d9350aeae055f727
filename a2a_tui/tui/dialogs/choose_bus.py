"""Choose another bus of this machine."""

from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from a2a_tui.local.directories import known_buses
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows


class BusDialog(Dialog[Path]):
    BINDINGS = keys.bindings(keys.CHOOSE_BUS)
    DEFAULT_CSS = "BusDialog > RowList.frame { padding: 1 1; }"

    def __init__(self, current: Path) -> None:
        super().__init__()
        self._current = current
        self._list: RowList[Path] = RowList(self._draw, id="buses").add_class("frame", "-current")

    def compose(self) -> ComposeResult:
        self._list.border_title = "Buses"
        self._list.border_subtitle = "`a2a-tui join URL DIR` adds one"
        yield self._list
        yield KeyFooter()

    def on_mount(self) -> None:
        others = [root for root in known_buses() if root != self._current]
        self._list.show(Rows([*others, self._current], str))

    def action_choose(self) -> None:
        self.dismiss(None if self._list.selected == self._current else self._list.selected)

    def _draw(self, root: Path, width: int) -> Text:
        name = one_line(root.name, 24) + (" (open)" if root == self._current else "")
        row = Text.assemble((f"{name:<20} ", "bold"), (one_line(str(root), 400), "dim"))
        row.truncate(width, overflow="ellipsis")
        return row
