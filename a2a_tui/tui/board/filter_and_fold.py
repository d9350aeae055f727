"""What each pane shows of an overview, once it is filtered and folded."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import Line, id_of, matcher, unpack
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.tasks.readiness import WaitsForTasks
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import short_id
from a2a_tui.tui.board.batch_groups import BatchGroup
from a2a_tui.tui.board.batch_row import BatchRow
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.row_order import HISTORY, RowOrder
from a2a_tui.tui.board.task_row import URGENT, TaskRow
from a2a_tui.tui.state_labels import short_title
from a2a_tui.tui.widgets.row_list import Rows

Row = TaskRow | BatchRow
_AFTER_NAMED = 20


@dataclass(frozen=True)
class FilterAndFolds:
    text: str = ""
    hits: Set[str] = field(default_factory=frozenset)
    """The tasks whose files hold the text."""
    is_all_folded: bool = False
    exceptions: frozenset[str] = frozenset()
    opened: frozenset[tuple[str, str]] = frozenset()
    """The pane and the key of each batch that shows its tasks."""

    @property
    def hides_nothing(self) -> bool:
        return not (self.text or self.is_all_folded or self.exceptions)

    def folds(self, line: Line) -> bool:
        return self.is_all_folded != (id_of(line) in self.exceptions)


def arrange(overview: Overview, view: FilterAndFolds) -> dict[str, "PaneRows"]:
    """Return each pane's rows, filtered and folded. A filter lists tasks, and no batch rows.

    Unless the view hides nothing, this reads every line: call it off the UI thread.
    """
    panes = dict(overview.index.panes if view.text else overview.batches.panes)
    if view.text:
        matches, hits = matcher(view.text), view.hits
        lines = giving_way(panes[HISTORY])
        found = {line for line in lines if (hits and id_of(line) in hits) or matches(line)}
        panes = {name: [line for line in panes[name] if line in found] for name in panes}
    elif not view.hides_nothing:
        panes[HISTORY] = _unfolded(reversed(panes[HISTORY]), overview.index, view)[::-1]
    return {name: PaneRows(_Pane(name, lines, overview, view)) for name, lines in panes.items()}


def ids_under(row: Row) -> Iterator[str]:
    """Return the ids of the tasks that a row stands for."""
    if isinstance(row, TaskRow):
        return iter([row.task.id])
    return map(id_of, row.group.attempts if row.pane == HISTORY else row.group.rows[row.pane])


def _unfolded(lines: Iterable[Line], index: RowOrder, view: FilterAndFolds) -> list[Line]:
    shown, folded = [], set[Line | None]()
    for line in giving_way(lines):
        branch = index.branches.get(line)
        is_hidden = branch and branch.above in folded
        if branch and branch.descendants and (is_hidden or view.folds(line)):
            folded.add(line)
        if not is_hidden:
            shown.append(line)
    return shown


class _Pane(Sequence[Row]):
    """Unpacks only the rows that are asked for. An open batch's lines are not copied in."""

    def __init__(
        self, name: str, lines: Sequence[Line], overview: Overview, view: FilterAndFolds
    ) -> None:
        self._name, self._lines, self._overview, self._view = name, lines, overview, view
        self._is_history = name == HISTORY
        self._is_newest_first = name in (HISTORY, Queue.OUTBOX)
        self._opened: list[tuple[int, BatchGroup, Sequence[Line]]] = []
        """Each open batch with its lines, and its place when all are closed. Top first."""
        for key in (key for pane, key in view.opened if pane == name and not view.text):
            if (group := overview.batches.by_key.get(key)) and group.rows[name]:
                rows = group.rows[name]
                if self._is_history and not view.hides_nothing:
                    rows = _unfolded(rows, overview.index, view)
                self._opened.append((self._find(group.head(name)) or 0, group, rows))
        self._opened.sort(key=lambda opened: opened[0])
        self._length = len(lines) + sum(len(rows) for _, _, rows in self._opened)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: Any) -> Any:
        for place, group, rows in self._opened:
            if place < at <= place + len(rows):
                line = rows[at - place - 1]
                return self._task_row(line)._replace(
                    is_in_batch=True, is_urgent=line in group.urgent
                )
            at -= len(rows) if at > place else 0
        return self._row(self._lines[-1 - at if self._is_newest_first else at])

    def all_ids(self) -> Iterator[str]:
        for line in self._lines:
            is_head = line in self._overview.batches.heads
            yield from ids_under(self._row(line)) if is_head else [id_of(line)]

    def position(self, key: str) -> int | None:
        if group := self._overview.batches.by_key.get(key):
            is_here = bool(group.rows.get(self._name))
            return self._shifted(self._find(group.head(self._name))) if is_here else None
        if (line := self._overview.index.listing.line(key.removeprefix(URGENT))) is None:
            return None
        for place, group, rows in self._opened:
            if line in (group.urgent if key.startswith(URGENT) else rows) and line in rows:
                return (self._shifted(place) or 0) + 1 + rows.index(line)
        is_dealt_with = key.startswith(URGENT) and not self._view.text
        return None if is_dealt_with else self._shifted(self._find(line))

    def _row(self, line: Line) -> Row:
        if group := self._overview.batches.heads.get(line):
            is_open = (self._name, group.key) in self._view.opened
            return BatchRow(group, self._name, is_open, self._overview.is_whole)
        return self._task_row(line)

    def _task_row(self, line: Line) -> TaskRow:
        task, view, overview = unpack(line), self._view, self._overview
        row = TaskRow(
            task,
            overview.escalated.get(task.id),
            retry=overview.retry_of(task) if task.state.is_failure else None,
            after=self._awaited(task) if waits_for(task, WaitsForTasks) else (),
        )
        if not self._is_history:
            return row
        # Lines of the tree would lead to rows that a filter hides.
        if view.text or not (branch := overview.index.branches.get(line)):
            return row._replace(guide="")
        return row._replace(guide=branch.guide, folded=branch.descendants * view.folds(line))

    def _awaited(self, task: Task) -> list[str]:
        """Return the names of what a task still waits for, unless they are too many to look up."""
        names = []
        for task_id in task.after if len(task.after) <= _AFTER_NAMED else ():
            if not (other := self._overview.index.listing.get(task_id)):
                names.append(short_id(task_id))
            elif (self._overview.retry_of(other) or other).state is not State.COMPLETED:
                names.append(short_title(other))
        return names

    def _find(self, line: Line) -> int | None:
        """Return a line's place when all batches are closed."""
        lines = self._lines
        key = self._overview.index.root if self._is_history else bytes
        for at in range(bisect_left(lines, key(line), key=key), len(lines)):
            if lines[at] == line:
                return len(lines) - 1 - at if self._is_newest_first else at
            if key(lines[at]) != key(line):
                break
        return None

    def _shifted(self, at: int | None) -> int | None:
        if at is None:
            return None
        return at + sum(len(rows) for place, _, rows in self._opened if place < at)


class PaneRows(Rows[Row]):
    def __init__(self, pane: _Pane) -> None:
        super().__init__(pane, lambda row: row.key)
        self._pane = pane

    def position(self, key: str) -> int | None:
        return self._pane.position(key)

    def all_ids(self) -> Iterator[str]:
        """Return the ids of all tasks that are listed, with those of closed batches."""
        return self._pane.all_ids()
