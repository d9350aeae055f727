"""Everything that the board lists, read in one go off the UI thread."""

from collections.abc import Sequence
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.agents import AgentInfo, list_agents
from a2a_tui.operations.escalations import list_escalations
from a2a_tui.operations.reading import all_tasks, open_tasks
from a2a_tui.protocol.escalation import Escalation
from a2a_tui.protocol.lineage import tree_rows
from a2a_tui.protocol.task import Queue, Task
from a2a_tui.tui.board.rows import TaskRow
from a2a_tui.tui.widgets.row_list import Rows

HISTORY = "history"
PANES = (*(queue.value for queue in Queue), HISTORY)


@dataclass(frozen=True)
class Overview:
    panes: dict[str, Rows[TaskRow]]
    agents: Sequence[AgentInfo]
    escalations: Sequence[Escalation]
    is_whole: bool


def read_open_tasks(bus: Bus) -> Overview:
    """Quick however long the history is, so it makes the first frame."""
    return Overview(_panes(open_tasks(bus), set()), list_agents(bus), (), is_whole=False)


def read_everything(bus: Bus) -> Overview:
    escalations = list_escalations(bus)
    escalated = {escalation.task_id for escalation in escalations}
    return Overview(_panes(all_tasks(bus), escalated), list_agents(bus), escalations, is_whole=True)


def _panes(tasks: list[Task], escalated: set[str | None]) -> dict[str, Rows[TaskRow]]:
    panes: dict[str, list[TaskRow]] = {name: [] for name in PANES}
    for task in tasks:
        panes[task.queue].append(TaskRow(task, "", task.id in escalated))
    panes[Queue.OUTBOX].reverse()
    families: list[list[TaskRow]] = []
    for row in tree_rows(tasks):
        if row.depth == 0:
            families.append([])
        families[-1].append(TaskRow(row.task, row.guide, row.task.id in escalated))
    panes[HISTORY] = [row for family in reversed(families) for row in family]
    return {name: Rows(rows, lambda row: row.task.id) for name, rows in panes.items()}
