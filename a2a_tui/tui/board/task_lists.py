"""The rows of the four panes, and the keys that filter and fold them."""

import asyncio
from collections.abc import Set
from dataclasses import replace

from textual.containers import Container

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import id_of
from a2a_tui.protocol.task import Task
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import BackgroundJob
from a2a_tui.tui.board.filter_and_fold import FilterAndFolds, arrange
from a2a_tui.tui.board.filter_bar import FilterBar
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.row_order import HISTORY, PANES
from a2a_tui.tui.board.task_row import TaskRow, draw_task
from a2a_tui.tui.widgets.row_list import RowList, Rows

_EMPTY = ("Nothing is waiting", "Nothing is running", "No answers yet", "No tasks yet")


class TaskLists(Container):
    """Holds the four lists of tasks, which the board lays out beside the selected task."""

    BINDINGS = keys.bindings(keys.LISTS)

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self.overview: Overview | None = None
        self.panes: dict[str, RowList[TaskRow]] = {
            name: RowList(draw_task, id=name) for name in PANES
        }
        self.current = HISTORY
        self.filter_bar = FilterBar(bus, self._filter)
        self._view = FilterAndFolds()
        self._arranging = BackgroundJob(self, self._arrange_in_thread)

    @property
    def selected(self) -> Task | None:
        row = self.panes[self.current].selected
        return row.task if row else None

    def open_pane(self, name: str) -> None:
        raise NotImplementedError

    def rows_changed(self) -> None:
        raise NotImplementedError

    def show(self, overview: Overview) -> None:
        self.overview = overview
        self._rearrange(self._view)
        self.filter_bar.search_again()

    def select_in_history(self, task_id: str) -> bool:
        """Select a task in the history, and return whether it is listed yet.

        If a fold hides the task, it opens, and `rows_changed` follows.
        """
        if self.panes[HISTORY].select(task_id):
            return True
        if self.overview and (line := self.overview.index.listing.line(task_id)):
            folds = filter(self._view.folds, self.overview.index.ancestors(line))
            if ids := set(map(id_of, folds)):
                self._rearrange(replace(self._view, exceptions=self._view.exceptions ^ ids))
        return False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        focused = self.screen.focused
        if action == "keep_filter":
            return focused is self.filter_bar.field
        if action == "clear_filter":  # From a task that is being read, Esc first goes back.
            is_here = focused is self.filter_bar.field or focused in self.panes.values()
            return self.filter_bar.display and is_here
        return action != "filter" or focused is not self.filter_bar.field

    def action_filter(self) -> None:
        self.remove_class("-zoomed")
        self.filter_bar.display = True
        self.screen.set_focus(self.filter_bar.field)

    def action_keep_filter(self) -> None:
        self.open_pane(self.current)
        self.filter_bar.field.call_later(self.filter_bar.close_if_empty)

    def action_clear_filter(self) -> None:
        self.open_pane(self.current)
        self.filter_bar.close()

    def action_fold(self) -> None:
        """Fold or unfold the selected task, or its parent if it has no children."""
        if not self._can_fold() or not self.overview:
            return
        index, task = self.overview.index, self.selected
        line = index.listing.line(task.id) if task else None
        if not (line and (branch := index.branches.get(line))):
            self.app.notify("Nothing follows from this task.")
            return
        task_id = id_of(line if branch.descendants else branch.above or line)
        self.panes[HISTORY].select(task_id)
        self._rearrange(replace(self._view, exceptions=self._view.exceptions ^ {task_id}))

    def action_fold_all(self) -> None:
        if not self._can_fold() or not self.overview:
            return
        index, task, folding = self.overview.index, self.selected, not self._view.is_all_folded
        if folding and task and (line := index.listing.line(task.id)):
            self.panes[HISTORY].select(id_of(index.root(line)))
        self._rearrange(FilterAndFolds(is_all_folded=folding))

    def _can_fold(self) -> bool:
        if self.current != HISTORY:
            self.app.notify("Only the history folds.")
        elif self._view.text:
            self.app.notify("A filtered list does not fold.")
        return self.current == HISTORY and not self._view.text

    def _filter(self, text: str, hits: Set[str]) -> None:
        self._rearrange(replace(self._view, text=text, hits=hits))

    def _rearrange(self, view: FilterAndFolds) -> None:
        self._view = view
        if self.overview and view.hides_nothing:
            self._show_rows(arrange(self.overview, view), view)
        else:
            self._arranging.request()

    async def _arrange_in_thread(self) -> None:
        if self.overview and not (view := self._view).hides_nothing:
            rows = await asyncio.to_thread(arrange, self.overview, view)
            if view is self._view and self.is_attached:
                self._show_rows(rows, view)

    def _show_rows(self, rows: dict[str, Rows[TaskRow]], view: FilterAndFolds) -> None:
        is_whole = self.overview and self.overview.is_whole
        for (name, pane), empty in zip(self.panes.items(), _EMPTY, strict=True):
            is_known = is_whole or name in PANES[:2]
            pane.empty = ("Nothing matches" if view.text else empty) if is_known else "Reading…"
            pane.show(rows[name], or_first=bool(view.text))
        self.filter_bar.show_count(len(rows[HISTORY].items))
        self.rows_changed()
