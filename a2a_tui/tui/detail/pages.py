"""The pages of a task. Each reads the bus, so each is called off the UI thread."""

import os
from collections.abc import Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.task_detail import Excerpt, glance
from a2a_tui.queries.task_files import Part, TaskFile, files_of
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.tasks.readiness import NeedsApproval
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import one_line, size_in_words
from a2a_tui.trust.signature_status import signatures_of
from a2a_tui.tui.code.result import coding_result
from a2a_tui.tui.detail.conversation import conversation, iteration, subtask_results
from a2a_tui.tui.documents import content
from a2a_tui.tui.documents.content import heading, note, rule
from a2a_tui.tui.documents.lines import Document, plain
from a2a_tui.tui.documents.results import split_result, tables_in
from a2a_tui.tui.documents.table import Grid
from a2a_tui.tui.labels import SIGNS, clock, signature_lines, signed_as

MAX_PREVIEWS = 10
LOG_TAIL_BYTES = 32 * 2**10
_BLANK = Text()
_CAME_WITH = {Part.ARTIFACT: "answer", Part.ATTACHMENT: "request"}


def result_page(bus: Bus, task: Task) -> Document:
    detail = glance(bus, task)
    signed = signature_lines(signatures_of(bus, task.id))
    blocks: list[RenderableType] = [*_standing(detail.task), *signed, _BLANK]
    if waits_for(detail.task, NeedsApproval) and not bus.as_of:
        blocks.insert(-1, note("Press c to read it in full, then y to approve or n to reject."))
    if detail.task.state is State.INVALID and detail.task.queue is Queue.INBOX and not bus.as_of:
        blocks.insert(-1, note("Press m to mend it in your editor."))
    if isinstance(detail, Excerpt):
        blocks.insert(-1, note("This is long, so only its start is shown. Press o for all of it."))
    if detail.response is None:
        params = (detail.request or {}).get("params")
        asked = request_text(params) if isinstance(params, dict) else detail.request_text
        agent = bus.config().agents.get(task.recipient_id or "")
        if agent and agent.person and not (bus.as_of or agent.paused):
            blocks += [note("Press e to answer it."), _BLANK]
        blocks += subtask_results(bus, task)
        return blocks if asked == task.title else [*blocks, *content.verbatim(asked)]
    if detail.task.state in NEXT_RELATION:
        return [*blocks, *conversation(bus, detail.task)]
    if (error := detail.response.get("error")) is not None:
        again = [] if bus.as_of else [_BLANK, note("Press r to send it again.")]
        return [*blocks, *_error(error), *again]
    blocks += iteration(detail.response.get("iteration"))
    opening = len(blocks)
    words, rest = split_result(detail.response.get("result"))
    files = [file for file in files_of(bus, task.id) if file.part is Part.ARTIFACT]
    reports = [file for file in files if file.name.lower().endswith(content.MARKDOWN_SUFFIXES)]
    del reports[MAX_PREVIEWS:]
    if words and not (reports and _opens_with(reports[0], words)):
        blocks += [*content.prose(words), _BLANK]
    for report in reports:
        is_alone = len(reports) == 1
        blocks += [*([] if is_alone else [rule(report.name)]), *_preview(report), _BLANK]
    code, rest = coding_result(rest, files)
    blocks += code
    if files:
        names = one_line(", ".join(file.name for file in files), 300)
        blocks += [note(f"Files: {names}"), _BLANK]
    tables, rest = tables_in(rest)
    for name, table in tables.items():
        blocks += [*([rule(name)] if name else []), table, _BLANK]
    if rest != {} or len(blocks) == opening:
        blocks += [rule("result"), *content.as_json(rest)]
    return blocks


def request_page(bus: Bus, task: Task) -> Document:
    detail = glance(bus, task)
    if detail.request is None:
        return [*_standing(detail.task), _BLANK, *content.verbatim(detail.request_text)]
    return content.as_json(detail.request)


def files_page(bus: Bus, task: Task) -> Document:
    files = [file for file in files_of(bus, task.id) if file.part in _CAME_WITH]
    if not files:
        return [note("No files came with this task or its answer.")]
    about = {file.path: file.description for file in glance(bus, task).artifacts}
    rows = [
        (file.name, size_in_words(file.size), _CAME_WITH[file.part], about.get(file.path, ""))
        for file in files
    ]
    blocks: list[RenderableType] = [_table(("File", "Size", "With the", "About"), rows)]
    for file in files[:MAX_PREVIEWS]:
        blocks += [_BLANK, rule(file.name), *_preview(file)]
    if len(files) > MAX_PREVIEWS:
        blocks += [_BLANK, note(f"Only the first {MAX_PREVIEWS} files are previewed.")]
    return blocks


def log_page(bus: Bus, task: Task) -> Document:
    if bus.as_of:
        return [note("Logs are not part of the history. Return to the present to read one.")]
    path = log_path(bus, task.id)
    try:
        with path.open("rb") as log:
            start = log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            tail = log.read(LOG_TAIL_BYTES).decode(errors="replace").rstrip("\n")
    except FileNotFoundError:
        return [note("No log here. A log stays on the machine that ran the task.")]
    earlier = [note(f"Earlier lines are in {path}")] if start else []
    return [*earlier, plain(tail) if tail else note("The agent has logged nothing.")]


def timeline_page(bus: Bus, task: Task) -> Document:
    steps = timeline(bus, task.id)
    if not steps:
        return [note("No commit holds this task yet.")]
    rows = [
        (clock(step.time), step.author, step.what, signed_as(step), step.commit[:8])
        for step in steps
    ]
    blocks: list[RenderableType] = [_table(("When", "Who", "What", "Signature", "Commit"), rows)]
    for step in steps:
        if step.reason:
            why = (f"{step.author}'s reason ({step.commit[:8]}): ", "bold")
            blocks += [_BLANK, Text.assemble(why, step.reason, overflow="fold")]
    return blocks


def _standing(task: Task) -> list[Text]:
    sign, colour = SIGNS[task.state]
    agent = task.processed_by or task.holder or task.recipient_id
    route = " → ".join(filter(None, (task.sender_id, agent)))
    facts = one_line(" · ".join(filter(None, (route, task.method))))
    state = "waiting for an agent" if task.state is State.SUBMITTED else task.state.value
    if task.is_quarantined:
        state = "held"
    state = "awaiting approval" if waits_for(task, NeedsApproval) else state
    lines = [heading(task.title), Text.assemble((f"{sign} {state}  ", colour), (facts, "dim"))]
    if not (task.delivered or task.is_quarantined or task.state is State.INVALID):
        lines.append(plain("Not delivered: kept here until the remote has it.", "yellow"))
    if task.problem:
        lines.append(plain(task.problem.removeprefix(f"{state.capitalize()}. "), "yellow"))
    return lines


def _error(error: Any) -> Document:
    if not isinstance(error, dict):
        return content.as_json(error)
    rest = {key: value for key, value in error.items() if key != "message" and value is not None}
    blocks = [*content.verbatim(str(error.get("message", ""))), _BLANK]
    if list(rest) == ["code"]:
        return [*blocks, note(one_line(f"Error code {rest['code']}"))]
    return [*blocks, *content.as_json(rest)]


def _preview(file: TaskFile) -> Document:
    return content.file_content(file.name, file.head(content.PREVIEW_BYTES), file.size)


def _opens_with(report: TaskFile, words: str) -> bool:
    """By letters and digits alone, since the report escapes its punctuation."""
    start, said = (
        "".join(filter(str.isalnum, text))
        for text in (report.head(8000).decode(errors="replace"), words[:8000])
    )
    return bool(said) and start.startswith(said)


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Grid:
    return Grid(
        [Text(title) for title in header], [[Text(one_line(cell)) for cell in row] for row in rows]
    )
