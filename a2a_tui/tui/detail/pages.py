"""The pages of a task. Each reads the bus, so each is called off the UI thread."""

import os
from collections.abc import Callable
from typing import Any

from rich.console import RenderableType
from rich.rule import Rule
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.reading import Artifact, log_path, task_detail, timeline
from a2a_tui.protocol.task import State, Task
from a2a_tui.protocol.wording import request_text, result_text
from a2a_tui.text import one_line, size_in_words
from a2a_tui.tui.documents import content
from a2a_tui.tui.documents.content import heading, note
from a2a_tui.tui.documents.lines import Document, plain
from a2a_tui.tui.documents.table import Grid
from a2a_tui.tui.words import SIGNS, clock

MAX_PREVIEW_BYTES = 4 * 2**20
MAX_PREVIEWS = 10
LOG_TAIL_BYTES = 32 * 2**10
_BLANK = Text()


def result_page(bus: Bus, task: Task) -> Document:
    detail = task_detail(bus, task.id)
    blocks: list[RenderableType] = [*_standing(detail.task), _BLANK]
    if detail.response is None:
        params = (detail.request or {}).get("params")
        asked = request_text(params) if isinstance(params, dict) else detail.request_text
        return blocks if asked == task.title else [*blocks, *content.verbatim(asked)]
    if (error := detail.response.get("error")) is not None:
        return [*blocks, *_error(error), _BLANK, note("Press r to send it again.")]
    result = detail.response.get("result")
    reports = [
        file for file in detail.artifacts if file.name.lower().endswith(content.MARKDOWN_SUFFIXES)
    ]
    words = result_text(result) if isinstance(result, dict) else ""
    if words:
        blocks += [*content.prose(words), _BLANK]
    for report in reports[:MAX_PREVIEWS]:
        blocks += [_rule(report.name), *_preview(report), _BLANK]
    if not (isinstance(result, dict) and list(result.values()) == [words]):
        blocks += [_rule("result"), *content.as_json(result)]
    return blocks


def request_page(bus: Bus, task: Task) -> Document:
    detail = task_detail(bus, task.id)
    if detail.request is None:
        return [*_standing(detail.task), _BLANK, *content.verbatim(detail.request_text)]
    return content.as_json(detail.request)


def files_page(bus: Bus, task: Task) -> Document:
    detail = task_detail(bus, task.id)
    files = [("answer", file) for file in detail.artifacts]
    files += [("request", file) for file in detail.attachments]
    if not files:
        return [note("No files came with this task or its answer.")]
    rows = [(file.name, size_in_words(file.size), part, file.description) for part, file in files]
    blocks: list[RenderableType] = [_table(("File", "Size", "With the", "About"), rows)]
    for _, file in files[:MAX_PREVIEWS]:
        blocks += [_BLANK, _rule(file.name), note(str(bus.root / file.path)), *_preview(file)]
    if len(files) > MAX_PREVIEWS:
        blocks += [_BLANK, note(f"Only the first {MAX_PREVIEWS} files are previewed.")]
    return blocks


def log_page(bus: Bus, task: Task) -> Document:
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
    rows = [(clock(step.time), step.author, step.what, step.commit[:8]) for step in steps]
    return [_table(("When", "Who", "What", "Commit"), rows)]


PAGES: dict[str, Callable[[Bus, Task], Document]] = {
    "Result": result_page,
    "Request": request_page,
    "Files": files_page,
    "Log": log_page,
    "Timeline": timeline_page,
}


def _standing(task: Task) -> list[Text]:
    sign, colour = SIGNS[task.state]
    agent = task.processed_by or task.holder or task.recipient_id
    route = " → ".join(filter(None, (task.sender_id, agent)))
    facts = one_line(" · ".join(filter(None, (route, task.method))))
    state = "waiting for an agent" if task.state is State.SUBMITTED else task.state.value
    lines = [heading(task.title), Text.assemble((f"{sign} {state}  ", colour), (facts, "dim"))]
    if not task.delivered:
        lines.append(plain("Not delivered: kept here until the remote has it.", "yellow"))
    if task.problem:
        lines.append(plain(task.problem, "yellow"))
    return lines


def _error(error: Any) -> Document:
    if not isinstance(error, dict):
        return content.as_json(error)
    rest = {key: value for key, value in error.items() if key != "message" and value is not None}
    blocks = [*content.verbatim(str(error.get("message", ""))), _BLANK]
    if list(rest) == ["code"]:
        return [*blocks, note(one_line(f"Error code {rest['code']}"))]
    return [*blocks, *content.as_json(rest)]


def _preview(file: Artifact) -> Document:
    if file.size > MAX_PREVIEW_BYTES:
        return [note(f"No preview: the file is larger than {size_in_words(MAX_PREVIEW_BYTES)}.")]
    return content.file_content(file.name, file.read())


def _rule(title: str) -> Rule:
    return Rule(Text(one_line(title), "dim"), align="left", style="dim")


def _table(header: tuple[str, ...], rows: list[tuple[str, str, str, str]]) -> Grid:
    return Grid(
        [Text(title) for title in header], [[Text(one_line(cell)) for cell in row] for row in rows]
    )
