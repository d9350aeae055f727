"""The rows of the four panes, and the keys that filter and fold them."""

import asyncio
from collections.abc import Set
from dataclasses import replace

from textual.containers import Container
from textual.message import Message

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import id_of
from a2a_tui.protocol.task import Task
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import BackgroundJob
from a2a_tui.tui.board.batch_groups import BatchGroup
from a2a_tui.tui.board.batch_row import BatchRow
from a2a_tui.tui.board.filter_and_fold import FilterAndFolds, PaneRows, arrange, ids_under
from a2a_tui.tui.board.filter_bar import FilterBar
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.marks import Marks, TaskList
from a2a_tui.tui.board.row_order import HISTORY, PANES
from a2a_tui.tui.board.task_row import TaskRow

_EMPTY = ("Nothing is waiting", "Nothing is running", "No answers yet", "No tasks yet")


class MarksChanged(Message):
    """Posted when a task gains or loses its mark."""


class TaskLists(Container):
    """Holds the four lists of tasks, which the board lays out beside the selected task."""

    BINDINGS = keys.bindings(keys.LISTS)

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self.overview: Overview | None = None
        self.marks = Marks(self._marks_changed)
        self.panes = {name: TaskList(name, self.marks) for name in PANES}
        self.current = HISTORY
        self.filter_bar = FilterBar(bus, self._filter)
        self._view = self._shown_view = FilterAndFolds()
        self._arranging = BackgroundJob(self, self._arrange_in_thread)

    @property
    def selected(self) -> Task | None:
        row = self.panes[self.current].selected
        return row.task if isinstance(row, TaskRow) else None

    @property
    def selected_batch(self) -> BatchGroup | None:
        row = self.panes[self.current].selected
        return row.group if isinstance(row, BatchRow) else None

    @property
    def selected_ids(self) -> set[str]:
        """The selected task's id, or the ids of all tasks in the selected batch."""
        if group := self.selected_batch:
            return set(map(id_of, group.rows[HISTORY]))
        return {task.id} if (task := self.selected) else set()

    def chosen_tasks(self, most: int) -> list[Task]:
        """Return the marked tasks, or else those of the selected row. Empty past `most`."""
        row = self.panes[self.current].selected
        ids = sorted(self.marks.ids) or list(ids_under(row) if row else ())
        if not self.overview or len(ids) > most:
            return []
        return list(filter(None, map(self.overview.index.listing.get, ids)))

    def count(self, pane: str) -> int:
        """Return the number for a pane's title. A queue counts its tasks, in batches too."""
        if self.overview and pane != HISTORY and not self._shown_view.text:
            return len(self.overview.index.panes[pane])
        return len(self.panes[pane].rows.items)

    def open_pane(self, name: str) -> None:
        raise NotImplementedError

    def rows_changed(self) -> None:
        raise NotImplementedError

    def show(self, overview: Overview) -> None:
        self.overview = overview
        self._rearrange(self._view)
        self.filter_bar.search_again()

    def select_in_history(self, task_id: str, *, opening: bool = True) -> bool:
        """Select a task in the history, and return whether it is listed yet.

        If a fold or a closed batch hides the task, it opens, and `rows_changed` follows. Without
        `opening`, a closed batch is selected instead.
        """
        if self.panes[HISTORY].select(task_id):
            return True
        if self.overview and (line := self.overview.index.listing.line(task_id)):
            view, group = self._view, self._batch_of(task_id)
            if group and (HISTORY, group.key) not in view.opened:
                if not opening:
                    return self.panes[HISTORY].select(group.key)
                view = replace(view, opened=view.opened | {(HISTORY, group.key)})
            if ids := set(map(id_of, filter(view.folds, self.overview.index.ancestors(line)))):
                view = replace(view, exceptions=view.exceptions ^ ids)
            if view is not self._view:
                self._rearrange(view)
        return False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        focused = self.screen.focused
        if action == "keep_filter":
            return focused is self.filter_bar.field
        if action == "clear_filter":  # From a task that is being read, Esc first goes back.
            is_here = focused is self.filter_bar.field or focused in self.panes.values()
            has_marks_to_clear = self.marks.ids and focused is not self.filter_bar.field
            return self.filter_bar.display and is_here and not has_marks_to_clear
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
        """Fold or unfold the selected batch or task, or else the one that it is listed under."""
        if not self.overview or self.toggle_batch():
            return
        index, task = self.overview.index, self.selected
        line = index.listing.line(task.id) if task else None
        has_tree = self.current == HISTORY and line in index.branches
        if (not has_tree and self.leave_batch()) or not self._can_fold():
            return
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
        if folding and not self.leave_batch() and task and (line := index.listing.line(task.id)):
            self.panes[HISTORY].select(id_of(index.root(line)))
        opened = frozenset() if folding else self._view.opened
        self._rearrange(FilterAndFolds(is_all_folded=folding, opened=opened))

    def toggle_batch(self) -> bool:
        """Open or close the selected batch, and return whether one is selected."""
        if group := self.selected_batch:
            opened = self._view.opened ^ {(self.current, group.key)}
            self._rearrange(replace(self._view, opened=opened))
        return group is not None

    def leave_batch(self) -> bool:
        """Close the open batch that the cursor is on or in, and return whether there is one."""
        pane = self.panes[self.current]
        if isinstance(row := pane.selected, BatchRow):
            return row.is_open and self.toggle_batch()
        group = self._batch_of(row.task.id) if row and row.is_in_batch else None
        return group is not None and pane.select(group.key) and self.toggle_batch()

    def _batch_of(self, task_id: str) -> BatchGroup | None:
        line = self.overview.index.listing.line(task_id) if self.overview else None
        return self.overview.batches.group_of(line) if self.overview and line else None

    def _marks_changed(self) -> None:
        for pane in self.panes.values():
            pane.repaint_changes()
        self.post_message(MarksChanged())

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

    def _show_rows(self, rows: dict[str, PaneRows], view: FilterAndFolds) -> None:
        is_new_filter = bool(view.text) and view.text != self._shown_view.text
        self._shown_view = view
        is_whole = self.overview and self.overview.is_whole
        for (name, pane), empty in zip(self.panes.items(), _EMPTY, strict=True):
            is_known = is_whole or name in PANES[:2]
            pane.empty = ("Nothing matches" if view.text else empty) if is_known else "Reading…"
            pane.show(rows[name], or_first=is_new_filter)
        self.filter_bar.show_count(len(rows[HISTORY].items))
        self.rows_changed()
