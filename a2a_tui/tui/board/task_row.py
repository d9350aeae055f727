"""A task on one line."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.sealed import SEALED_SIGN
from a2a_tui.protocol.task import State, Task
from a2a_tui.protocol.task_title import without_method
from a2a_tui.queries.live_progress import Progress
from a2a_tui.tasks.readiness import NeedsApproval
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import one_line
from a2a_tui.tui.progress_feed import facts_of
from a2a_tui.tui.state_labels import age, short_title, sign_of

RELATION_SIGNS = {"iteration": "↻", "delegation": "↳", "continuation": "»", "reply": "↩"}
"""How a task follows from its parent."""

URGENT = "\0\0\0"
_OTHER_RELATION = "·"
_ROOM_FOR_AGENT, _ROOM_FOR_TITLE, _TITLE_BEFORE_ACTION = 46, 20, 40
_ENDS_IN_FILE_NAME = re.compile(r"\w\.[A-Za-z]\w{1,6}$")
_SHORT_ACTION = 10
_SAID_BY_THE_TASK = (Kind.NO_AGENT, Kind.MISSING_CONTEXT)
_REASONS = {
    Kind.CONFLICT_EXISTS: "conflict",
    Kind.DUPLICATE_RESPONSE: "conflict",
    Kind.STALE_CLAIM: "no response",
    Kind.MISSING_CONTEXT: "no parent",
    Kind.INVALID_REQUEST: "invalid",
    Kind.IO_FAILURE: "write failed",
    Kind.NO_AGENT: "no agent",
    Kind.DEPENDENCY_FAILED: "others wait",
    Kind.USAGE_LIMIT: "usage limit",
    Kind.OVERLAP: "overlap",
    Kind.BRANCH_CHANGED: "branch changed",
    Kind.PERMISSION: "permission",
    Kind.SECRET: "secret?",
    Kind.REVIEW: "review",
    Kind.SEALED_SUBTASK: "sealed input",
    Kind.DISCLOSURE: "sealed input",
    Kind.CANNOT_OPEN: "cannot open",
    Kind.PARTNER: "partner",
    Kind.DAMAGED: "damaged file",
    Kind.FOR_PERSON: "for you",
    Kind.QUESTION: "asks you",
}


class TaskRow(NamedTuple):
    task: Task
    escalation: Kind | None = None
    guide: str | None = None
    """The tree's lines, left of the sign. None outside the history."""
    folded: int = 0
    """How many tasks are hidden below this one."""
    is_in_batch: bool = False
    """Whether it is listed under its batch's row."""
    is_urgent: bool = False
    """Whether its batch lists it first."""
    retry: Task | None = None
    after: Sequence[str] = ()
    """The names of the tasks that it still waits for."""

    @property
    def key(self) -> str:
        """An urgent row has a key of its own, so the cursor stays behind when it is dealt with."""
        return URGENT + self.task.id if self.is_urgent else self.task.id


def draw_task(row: TaskRow, width: int, progress: Progress | None = None) -> Text:
    task = row.task
    progress = progress if task.state is State.WORKING else None
    since = task.claimed_at if task.state is State.WORKING and task.claimed_at else task.sent_at
    remark = _remark(row, width, is_here=bool(progress and (progress.action or progress.facts)))
    figures = _figures(task, progress, width - remark.cell_len - _ROOM_FOR_TITLE)
    right = Text.assemble(
        " ",
        figures,
        " " if figures and remark else "",
        remark,
        (f" {age(since, time.time()):>3}", "dim"),
    )
    fold = (f"▸{row.folded} " if row.folded else "", "bold")
    indent, (sign, colour) = "  " * row.is_in_batch, sign_of(task)
    sign_and_colour = (sign, "dim" if row.retry else colour)
    lock = f"{SEALED_SIGN} " * task.sealed
    left = Text.assemble(indent, _lineage(row, width), sign_and_colour, " ", fold, lock)
    room = width - right.cell_len - left.cell_len
    action = progress.action if progress else task.shared_progress
    # The action gets what the title leaves, and is left out before the title is cut short.
    spare = room - min(_title(row, room).cell_len, _TITLE_BEFORE_ACTION) - 2
    if action and spare >= min(_SHORT_ACTION, cell_len(action)):
        left.append(_title(row, room - min(spare, cell_len(action)) - 2))
        left.append(f"  {action}", "cyan")
    else:
        left.append(_title(row, room))
    left.truncate(max(1, width - right.cell_len), overflow="ellipsis", pad=True)
    return left + right


def _figures(task: Task, progress: Progress | None, room: int) -> Text:
    """Return the task's usage, and more of a running one. What does not fit is left out."""
    if progress is None:
        usage = task.usage.brief if task.usage else ""
        return Text.assemble((usage if len(usage) <= room else "", "dim"))
    for shown in (progress, replace(progress, files=None)):
        if (facts := facts_of(shown)).cell_len <= room - _SHORT_ACTION * bool(progress.action):
            return facts
    return facts_of(replace(progress, files=None, usage=None))


def _title(row: TaskRow, room: int) -> Text:
    """Return the title in at most `room` cells. Its method is the first thing to go."""
    task, name = row.task, short_title(row.task)
    rest = "" if name in task.title else f"  {task.title}"
    if cell_len(name) > room:
        name, rest = _shortened(without_method(name, task.method), room), ""
    title = Text.assemble((name, "dim" if row.retry else ""), (rest, "dim"))
    title.truncate(max(1, room), overflow="ellipsis")
    return title


def _shortened(name: str, room: int) -> str:
    """Cut the middle out of what ends in a file's name, as files often differ only at the end."""
    if cell_len(name) <= room or room < _SHORT_ACTION or not _ENDS_IN_FILE_NAME.search(name):
        return name
    end = name[-(room // 2) :]
    while cell_len(end) > room // 2:
        end = end[1:]
    start = Text(name)
    start.truncate(room - cell_len(end), overflow="ellipsis")
    return start.plain + end


def _lineage(row: TaskRow, width: int) -> Text:
    if row.guide is None or not (relation := row.task.relation):
        return Text()
    guide = row.guide if len(row.guide) <= width // 3 else "…" + row.guide[-(width // 3) :]
    sign = RELATION_SIGNS.get(relation, _OTHER_RELATION)
    return Text.assemble((guide.removesuffix(" "), "dim"), (sign, "bold cyan"), " ")


def _remark(row: TaskRow, width: int, *, is_here: bool) -> Text:
    task = row.task
    if reason := _why_stuck(row):
        return Text.assemble((reason, "bold yellow" if row.escalation else "yellow"))
    if row.retry:
        return Text.assemble(
            ("mended" if row.retry.shown_state == State.COMPLETED else "retried", "dim")
        )
    if task.question_outcome or task.was_steered:
        return Text.assemble((task.shown_state, "dim"))
    if task.steered_to and task.state is State.WORKING:
        return Text.assemble(("stopping to steer", "dim"))
    if task.check_failed:
        return Text.assemble(("check failed", "bold red"))
    if task.state is State.WORKING and task.holder:
        room = max(8, width // 2 - 2)
        agent = Text(one_line(task.holder))
        if is_here or agent.cell_len > room:
            agent = Text(agent.plain.partition("@")[0])
    elif width >= _ROOM_FOR_AGENT or task.state is State.WORKING:
        room, agent = 14, Text(one_line(task.processed_by or task.recipient_id or ""))
    else:
        return Text()
    agent.truncate(room, overflow="ellipsis")
    return Text.assemble((agent.plain, "dim"))


def _why_stuck(row: TaskRow) -> str | None:
    task = row.task
    if task.state is State.INVALID:
        return "invalid"
    if waits_for(task, NeedsApproval):
        return "awaiting approval"
    if row.escalation and not (task.wait_label and row.escalation in _SAID_BY_THE_TASK):
        return _REASONS.get(row.escalation, "needs you")
    if task.is_quarantined:
        return "held"
    if not task.delivered:
        return "not delivered"
    if row.after:
        return f"after {one_line(row.after[0], 16)}" + f" +{len(row.after) - 1}" * (
            len(row.after) > 1
        )
    return task.wait_label or ("invalid" if task.problem else None)
