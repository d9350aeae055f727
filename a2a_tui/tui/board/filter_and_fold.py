"""What each pane shows of an overview, once it is filtered and folded."""

from bisect import bisect_left
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from a2a_tui.bus.indexes.packed_rows import Line, id_of, matcher, unpack
from a2a_tui.bus.indexes.sqlite_cache import giving_way
from a2a_tui.protocol.task import Queue
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.row_order import HISTORY, RowOrder
from a2a_tui.tui.board.task_row import TaskRow
from a2a_tui.tui.widgets.row_list import Rows


@dataclass(frozen=True)
class FilterAndFolds:
    text: str = ""
    hits: Set[str] = field(default_factory=frozenset)
    """The tasks whose files hold the text."""
    is_all_folded: bool = False
    exceptions: frozenset[str] = frozenset()

    @property
    def hides_nothing(self) -> bool:
        return not (self.text or self.is_all_folded or self.exceptions)

    def folds(self, line: Line) -> bool:
        return self.is_all_folded != (id_of(line) in self.exceptions)


def arrange(overview: Overview, view: FilterAndFolds) -> dict[str, Rows[TaskRow]]:
    """Return each pane's rows, filtered and folded.

    Unless the view hides nothing, this reads every line: call it off the UI thread.
    """
    panes = dict(overview.index.panes)
    if view.text:
        matches, hits = matcher(view.text), view.hits
        lines = giving_way(panes[HISTORY])
        found = {line for line in lines if (hits and id_of(line) in hits) or matches(line)}
        panes = {name: [line for line in panes[name] if line in found] for name in panes}
    elif not view.hides_nothing:
        panes[HISTORY] = _unfolded(overview.index, view)
    return {name: _PaneRows(_Pane(name, lines, overview, view)) for name, lines in panes.items()}


def _unfolded(index: RowOrder, view: FilterAndFolds) -> list[Line]:
    shown, hidden = [], 0
    for line in giving_way(reversed(index.panes[HISTORY])):
        if hidden:
            hidden -= 1
            continue
        shown.append(line)
        if (branch := index.branches.get(line)) and branch.descendants and view.folds(line):
            hidden = branch.descendants
    return shown[::-1]


class _Pane(Sequence[TaskRow]):
    """Unpacks only the rows that are asked for."""

    def __init__(
        self, name: str, lines: Sequence[Line], overview: Overview, view: FilterAndFolds
    ) -> None:
        self._lines, self._overview, self._view = lines, overview, view
        self._is_history = name == HISTORY
        self._is_newest_first = name in (HISTORY, Queue.OUTBOX)

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, at: Any) -> Any:
        line = self._lines[-1 - at if self._is_newest_first else at]
        task, view = unpack(line), self._view
        row = TaskRow(task, self._overview.escalated.get(task.id))
        if not self._is_history:
            return row
        # Lines of the tree would lead to rows that a filter hides.
        if view.text or not (branch := self._overview.index.branches.get(line)):
            return row._replace(guide="")
        return row._replace(guide=branch.guide, folded=branch.descendants * view.folds(line))

    def position(self, task_id: str) -> int | None:
        index, lines = self._overview.index, self._lines
        if (line := index.listing.line(task_id)) is None:
            return None
        key = index.root if self._is_history else bytes
        for at in range(bisect_left(lines, key(line), key=key), len(lines)):
            if lines[at] == line:
                return len(lines) - 1 - at if self._is_newest_first else at
            if key(lines[at]) != key(line):
                break
        return None


class _PaneRows(Rows[TaskRow]):
    def __init__(self, pane: _Pane) -> None:
        super().__init__(pane, lambda row: row.task.id)
        self._pane = pane

    def position(self, key: str) -> int | None:
        return self._pane.position(key)
