"""The order of each pane. A change of the bus rearranges only the families that it touches."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import (
    Line,
    Listing,
    batch_of,
    has_parent,
    id_of,
    is_retry,
    queue_of,
    spliced,
    unpack,
)
from a2a_tui.protocol.task import Queue
from a2a_tui.protocol.task_tree import tree_rows

HISTORY = "history"
PANES = (*(queue.value for queue in Queue), HISTORY)


class TreePosition(NamedTuple):
    """The place of a task that has a parent or children."""

    root: Line
    above: Line | None
    guide: str
    descendants: int


@dataclass(frozen=True)
class RowOrder:
    listing: Listing = field(default_factory=Listing)
    panes: Mapping[str, Sequence[Line]] = field(default_factory=lambda: dict.fromkeys(PANES, ()))
    """Oldest first. The history is read from its end, so a task follows its descendants."""
    branches: Mapping[Line, TreePosition] = field(default_factory=dict)
    children: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By id, also of parents that the bus lacks."""
    retries: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    """By the id of the task that they send again."""
    batches: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    """The tasks that bear each batch name."""

    def root(self, line: Line) -> Line:
        return branch.root if (branch := self.branches.get(line)) else line

    def ancestors(self, line: Line) -> Iterator[Line]:
        while (branch := self.branches.get(line)) and branch.above:
            yield (line := branch.above)

    def family(self, root: Line) -> Sequence[Line]:
        """Return a root and all its descendants, in the order in which they are shown."""
        if not (branch := self.branches.get(root)):
            return [root]
        start = bisect_left(self.panes[HISTORY], root, key=self.root)
        return self.panes[HISTORY][start : start + branch.descendants + 1][::-1]

    def with_followers(self, lines: Sequence[Line], but: Container[str] = ()) -> list[Line]:
        """Return these tasks, and then their children and retries, and theirs in turn."""
        found, seen = list(lines), set(lines)
        for line in giving_way(found) if self.children or self.retries else ():
            task_id = id_of(line)
            if task_id in self.children or task_id in self.retries:
                children = map(self.listing.line, sorted(self.children.get(task_id, ())))
                for other in (*filter(None, children), *self.retries.get(task_id, ())):
                    if other not in seen and id_of(other) not in but:
                        seen.add(other)
                        found.append(other)
        return found

    def updated(self, listing: Listing) -> "RowOrder":
        gone = set(self.listing.lines)
        come = sorted([line for line in listing.lines if line not in gone])
        gone.difference_update(listing.lines)
        if not (gone or come):
            return self
        panes: dict[str, Sequence[Line]] = {}
        for queue in Queue:
            arrivals = ([line] for line in giving_way(come) if queue_of(line) is queue)
            panes[queue] = spliced(self.panes[queue], gone, arrivals, bytes)
        children, branches = dict(self.children), dict(self.branches)
        touched = _relink(children, gone, come)
        for line in gone:
            branches.pop(line, None)
        runs: dict[Line, list[Line]] = {}
        moved: set[Line] = set()
        for family in _families(listing, children, touched):
            for line in family:
                branches.pop(line, None)
            runs[family[0]] = _lay_out(family, branches)
            moved.update(family)
        index = RowOrder(
            listing,
            panes,
            branches,
            children,
            _regrouped(self.retries, gone, come, _retried_by),
            _regrouped(self.batches, gone, come, batch_of),
        )
        firsts = sorted([*runs, *(line for line in come if line not in moved)], key=index.root)
        arrivals = (runs.get(line) or [line] for line in giving_way(firsts))
        panes[HISTORY] = spliced(self.panes[HISTORY], gone | moved, arrivals, index.root)
        return index


def _retried_by(line: Line) -> str | None:
    return unpack(line).retry_of if is_retry(line) else None


def _regrouped(
    groups: Mapping[str, Sequence[Line]],
    gone: Set[Line],
    come: Sequence[Line],
    group_of: Callable[[Line], str | None],
) -> dict[str, Sequence[Line]]:
    """Return groups of sorted lines, without those that are gone and with those that have come."""
    arrivals: dict[str, list[Line]] = defaultdict(list)
    for line in giving_way(come):
        if name := group_of(line):
            arrivals[name].append(line)
    result = dict(groups)
    for name in {*arrivals, *filter(None, map(group_of, gone))}:
        kept = [line for line in result.pop(name, ()) if line not in gone]
        if lines := sorted(kept + arrivals[name]):
            result[name] = lines
    return result


def _relink(children: dict[str, tuple[str, ...]], gone: Set[Line], come: list[Line]) -> set[str]:
    """Update `children`, and return ids from which every changed family can be reached."""
    touched: set[str] = set()
    for lines, is_new in (gone, False), (come, True):
        by_parent: dict[str, set[str]] = {}
        for task in map(unpack, giving_way(filter(has_parent, lines))):
            by_parent.setdefault(task.parent_id or "", set()).add(task.id)
        for parent, ids in by_parent.items():
            known = set(children.pop(parent, ()))
            if remaining := (known | ids if is_new else known - ids):
                children[parent] = tuple(remaining)
            touched.add(parent)
        touched.update(id for id in map(id_of, giving_way(lines)) if id in children)
    return touched


def _families(
    listing: Listing, children: Mapping[str, tuple[str, ...]], touched: set[str]
) -> Iterator[list[Line]]:
    """Yield each group of related tasks that has a touched member, oldest task first."""
    seen: set[str] = set()
    starts = list(touched)
    while starts:
        family, waiting = [], [starts.pop()]
        for task_id in giving_way(waiting):
            if task_id in seen:
                continue
            if line := listing.line(task_id):
                family.append(line)
                if has_parent(line) and (parent := unpack(line).parent_id or "") not in seen:
                    waiting += [parent] if listing.line(parent) else []
            seen.add(task_id)
            (waiting if line else starts).extend(children.get(task_id, ()))
        if family:
            yield sorted(family)


def _lay_out(family: list[Line], branches: dict[Line, TreePosition]) -> list[Line]:
    if len(family) == 1:
        return family
    lines = {id_of(line): line for line in family}
    tasks = [unpack(line) for line in giving_way(family)]
    # In a cycle nobody is the root. Starting on the cycle keeps the family in one tree.
    by_id, top, climbed = {task.id: task for task in tasks}, tasks[0], set()
    while top.id not in climbed and top.parent_id in by_id:
        climbed.add(top.id)
        top = by_id[top.parent_id or ""]
    rows, below = tree_rows([top, *tasks]), dict.fromkeys(lines, 0)
    for row in reversed(rows):
        task, above = row.task, None
        if row.depth and task.parent_id:
            above = lines[task.parent_id]
            below[task.parent_id] += below[task.id] + 1
        branches[lines[task.id]] = TreePosition(lines[top.id], above, row.guide, below[task.id])
    return [lines[row.task.id] for row in reversed(rows)]
