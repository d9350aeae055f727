"""A task on one line."""

import time
from typing import NamedTuple

from rich.text import Text

from a2a_tui.protocol.task import State, Task
from a2a_tui.text import one_line
from a2a_tui.tui.words import SIGNS, age

_ROOM_FOR_AGENT = 46


class TaskRow(NamedTuple):
    task: Task
    guide: str
    """The tree's lines, left of the sign."""
    needs_person: bool


def draw_task(row: TaskRow, width: int) -> Text:
    task = row.task
    since = task.claimed_at if task.state is State.WORKING and task.claimed_at else task.sent_at
    right = Text.assemble(" ", _remark(row, width), (f" {age(since, time.time()):>3}", "dim"))
    guide = row.guide if len(row.guide) <= width // 3 else "…" + row.guide[-(width // 3) :]
    left = Text.assemble((guide, "dim"), SIGNS[task.state], " ", task.title)
    left.truncate(max(1, width - right.cell_len), overflow="ellipsis", pad=True)
    return left + right


def _remark(row: TaskRow, width: int) -> tuple[str, str]:
    task = row.task
    if row.needs_person:
        return "needs you", "bold yellow"
    if not task.delivered:
        return "not delivered", "yellow"
    if task.problem:
        return "invalid" if task.state is State.INVALID else "stuck", "yellow"
    agent = task.processed_by or task.holder or task.recipient_id or ""
    if width < _ROOM_FOR_AGENT and task.state is not State.WORKING:
        return "", ""
    return one_line(agent.partition("@")[0], 14), "dim"
