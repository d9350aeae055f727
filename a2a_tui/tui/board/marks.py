"""Marked tasks, and the list whose keys mark them."""

from collections.abc import Callable, Iterable, Mapping

from rich.text import Text

from a2a_tui.queries.live_progress import Progress
from a2a_tui.tui import keys
from a2a_tui.tui.board.batch_row import BatchRow, draw_batch
from a2a_tui.tui.board.filter_and_fold import PaneRows, Row, ids_under
from a2a_tui.tui.board.task_row import draw_task
from a2a_tui.tui.widgets.row_list import RowList

MARK = "■"


class Marks:
    """The ids of the marked tasks, which all panes share."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.ids: set[str] = set()
        self._changed = changed

    def toggle(self, ids: Iterable[str]) -> None:
        """Mark these tasks, or take their marks off if they all have one."""
        given = set(ids)
        self.ids = self.ids - given if given <= self.ids else self.ids | given
        self._changed()

    def remove(self, ids: Iterable[str]) -> None:
        self.ids = self.ids.difference(ids)
        self._changed()


class TaskList(RowList[Row]):
    BINDINGS = keys.bindings(keys.MARKING)

    def __init__(self, name: str, marks: Marks) -> None:
        super().__init__(self._draw_row, id=name)
        self._marks = marks
        self.progress: Mapping[str, Progress] = {}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear_marks" or bool(self._marks.ids)

    def action_mark(self) -> None:
        if row := self.selected:
            self._marks.toggle(ids_under(row))
            self.action_step(1)

    def action_mark_all(self) -> None:
        if isinstance(self.rows, PaneRows):
            self._marks.toggle(self.rows.all_ids())

    def action_clear_marks(self) -> None:
        self._marks.remove(self._marks.ids)

    def _draw_row(self, row: Row, width: int) -> Text:
        marked = self._marks.ids
        is_marked = bool(marked) and all(id in marked for id in ids_under(row))
        sign = Text.assemble((f"{MARK} " if is_marked else "", "bold blue"))
        width -= sign.cell_len
        line = (
            draw_batch(row, width)
            if isinstance(row, BatchRow)
            else draw_task(row, width, self.progress.get(row.task.id))
        )
        if is_marked:
            line.stylize_before("blue")
        return Text.assemble(sign, line)
