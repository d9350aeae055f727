"""Arrange tasks by their parents."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass

from a2a_tui.protocol.task import Task

_GUIDE_LEVELS = 12


@dataclass(frozen=True, slots=True)
class TreeRow:
    task: Task
    depth: int
    guide: str
    """The lines to draw before the task."""


def tree_rows(tasks: Iterable[Task], collapsed: Set[str] = frozenset()) -> list[TreeRow]:
    """Return each task once, children after their parent. A cycle is cut at its first task."""
    by_id = {task.id: task for task in tasks}
    children: dict[str | None, list[Task]] = defaultdict(list)
    for task in by_id.values():
        children[task.parent_id if task.parent_id in by_id else None].append(task)
    rows: list[TreeRow] = []
    seen: set[str] = set()
    for root in (*children[None], *by_id.values()):
        stack = [(root, 0, "", "", True)]
        while stack:
            task, depth, guide, indent, visible = stack.pop()
            if task.id in seen:
                continue
            seen.add(task.id)
            below = [child for child in children.get(task.id, ()) if child.id not in seen]
            if visible:
                rows.append(TreeRow(task, depth, guide))
            indent = indent[-2 * _GUIDE_LEVELS :]
            shown = visible and task.id not in collapsed
            for position, child in enumerate(reversed(below)):
                branch, rail = ("├ ", "│ ") if position else ("└ ", "  ")
                stack.append((child, depth + 1, indent + branch, indent + rail, shown))
    return rows
