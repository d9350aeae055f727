"""The pages of a task. Each reads the bus, so each is called off the UI thread."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.conversation import CONTINUATION, ITERATION, NEXT_RELATION, REPLY
from a2a_tui.protocol.message_text import request_text, result_text
from a2a_tui.protocol.task import STALLED, Queue, State, Task
from a2a_tui.protocol.task_title import method_in_words
from a2a_tui.protocol.usage import without_usage
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.task_detail import Detail, Excerpt, glance
from a2a_tui.queries.task_files import Part, TaskFile, files_of
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.queries.usage_sums import usage_with_steps
from a2a_tui.tasks.conversation import last_step, lead_up, next_step, subtasks
from a2a_tui.tasks.dependencies import outcome_of
from a2a_tui.tasks.readiness import NeedsApproval, WaitsForTasks
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import listed, one_line, short_id, size_in_words
from a2a_tui.trust.signature_status import signatures_of
from a2a_tui.tui.code.result_summary import coding_result
from a2a_tui.tui.documents import render
from a2a_tui.tui.documents.analysis import chart_or_query, only_names_chart
from a2a_tui.tui.documents.render import Document, heading, note, plain, rule
from a2a_tui.tui.documents.tables import Grid, split_result, tables_in
from a2a_tui.tui.state_labels import (
    SIGNS,
    clock,
    sealed_to,
    short_title,
    sign_of,
    signature_lines,
    signed_as,
)

MAX_PREVIEWS = 10
_DEPENDENCIES_SHOWN = 12
LOG_TAIL_BYTES = 32 * 2**10
_BLANK = Text()
_CAME_WITH = {Part.ARTIFACT: "answer", Part.ATTACHMENT: "request"}


def result_page(
    bus: Bus, task: Task, retry: Task | None = None, running: Mapping[str, str] | None = None
) -> Document:
    """Return the page. `running` is the labelled progress of a task that runs here."""
    detail = glance(bus, task)
    signed = signature_lines(signatures_of(bus, task.id))
    blocks: list[RenderableType] = [
        *_standing(detail.task),
        *_branch(bus, task),
        *_seal(detail),
        *_usage(bus, detail.task, running or {}),
        *_dependencies(bus, task),
        *signed,
        _BLANK,
    ]
    if detail.task.locked and not detail.answer:
        return [*blocks, cannot_open(detail.task)]
    if waits_for(detail.task, NeedsApproval) and not bus.as_of:
        blocks.insert(-1, note("Press c to read it in full, then y to approve or n to reject."))
    is_mendable = detail.task.queue is Queue.INBOX and not (bus.as_of or detail.task.sealed)
    if detail.task.state is State.INVALID and is_mendable:
        blocks.insert(-1, note("Press m to mend it in your editor."))
    if isinstance(detail, Excerpt):
        blocks.insert(-1, note("This is long, so only its start is shown. Press o for all of it."))
    if detail.response is None:
        params = (detail.request or {}).get("params")
        asked = request_text(params) if isinstance(params, dict) else detail.request_text
        agent = bus.config().agents.get(task.recipient_id or "")
        if agent and agent.kind.is_person and not (bus.as_of or agent.paused):
            blocks += [note("Press e to answer it."), _BLANK]
        blocks += subtask_results(bus, task)
        return blocks if asked == task.title else [*blocks, *render.verbatim(asked)]
    if detail.task.state in NEXT_RELATION:
        return [*blocks, *conversation(bus, detail.task)]
    if detail.task.was_steered:
        way = f"It was steered, and goes on as {short_id(str(detail.task.steered_to))}."
        return [*blocks, note(f"{way} Press f to go there.")]
    if (error := detail.response.get("error")) is not None:
        again = [] if bus.as_of or retry else [_BLANK, note("Press r to send it again.")]
        if retry:
            news = (
                "A retry has mended this"
                if retry.shown_state == State.COMPLETED
                else "It was retried"
            )
            blocks.insert(-1, note(f"{news}. Press f to go there."))
        return [*blocks, *_error(error), *again]

    def is_changed_by_hand() -> bool:
        from a2a_tui.admin.code_review import was_changed_by_hand

        return not bus.as_of and was_changed_by_hand(bus, task.id)

    blocks += iteration(detail.response.get("iteration"))
    opening = len(blocks)
    result = detail.response.get("result")
    words, rest = split_result(without_usage(result) if isinstance(result, dict) else result)
    files = [file for file in files_of(bus, task.id) if file.part is Part.ARTIFACT]
    reports = [file for file in files if file.name.lower().endswith(render.MARKDOWN_SUFFIXES)]
    del reports[MAX_PREVIEWS:]
    is_repeated = (reports and _opens_with(reports[0], words)) or only_names_chart(words, rest)
    if words and not is_repeated:
        blocks += [*render.prose(words), _BLANK]
    for report in reports:
        is_alone = len(reports) == 1
        blocks += [*([] if is_alone else [rule(report.name)]), *_preview(report), _BLANK]
    if not isinstance(detail, Excerpt):  # The start of a chart would pass for all of it.
        analysis, rest = chart_or_query(rest)
        blocks += analysis
    code, rest = coding_result(rest, files, is_changed_by_hand)
    blocks += code
    if files:
        names = one_line(", ".join(file.name for file in files), 300)
        blocks += [note(f"Files: {names}"), _BLANK]
    tables, rest = tables_in(rest)
    for name, table in tables.items():
        blocks += [*([rule(name)] if name else []), table, _BLANK]
    if rest != {} or len(blocks) == opening:
        blocks += [rule("result"), *render.as_json(rest)]
    return blocks


def request_page(bus: Bus, task: Task) -> Document:
    detail = glance(bus, task)
    if detail.request is None:
        return [*_standing(detail.task), _BLANK, *render.verbatim(detail.request_text)]
    closed = [cannot_open(detail.task), _BLANK] if detail.task.locked else []
    return [*closed, *render.as_json(detail.request)]


def files_page(bus: Bus, task: Task) -> Document:
    files = [file for file in files_of(bus, task.id) if file.part in _CAME_WITH]
    if not files:
        none = note("No files came with this task or its answer.")
        return [cannot_open(task) if task.locked else none]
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
    sign, colour = sign_of(task)
    agent = task.processed_by or task.holder or task.recipient_id
    route = " → ".join(filter(None, (task.sender_id, agent)))
    # A follow-up repeats its parent's method, whatever it asks for.
    method = "" if task.relation in (ITERATION, REPLY) else method_in_words(task.method)
    facts = one_line(" · ".join(filter(None, (route, method))))
    state = "waiting for an agent" if task.state is State.SUBMITTED else task.shown_state
    state = STALLED if task.stalled else state
    if task.is_quarantined:
        state = "held"
    state = "awaiting approval" if waits_for(task, NeedsApproval) else state
    lines = [heading(task.title), Text.assemble((f"{sign} {state}  ", colour), (facts, "dim"))]
    placing = (
        task.batch and f"batch {one_line(task.batch, 100)}",
        task.name,
        task.priority != "normal" and f"{task.priority} priority",
    )
    if said := " · ".join(fact for fact in placing if fact):
        lines.append(note(said))
    if not (task.delivered or task.is_quarantined or task.state is State.INVALID):
        lines.append(plain("Not delivered: kept here until the remote has it.", "yellow"))
    if task.problem and not waits_for(task, WaitsForTasks):  # Those are listed by name.
        problem = task.problem.removeprefix(f"{state.capitalize()}. ")
        lines.append(plain(_with_key_to_decide(problem), "yellow"))
    if task.shared_progress:
        lines.append(Text.assemble(("says    ", "dim"), task.shared_progress))
    return lines


def _with_key_to_decide(problem: str) -> str:
    """Name the console's key where a message names the command."""
    for before, instead in (("see", "press c"), ("See", "Press c"), ("in", "by pressing c")):
        problem = problem.replace(f"{before} `a2a-tui escalations`", instead)
    return problem


def cannot_open(task: Task) -> Text:
    return plain(f"This task cannot be opened here: {task.locked}.", "yellow")


def fate_of_branch(bus: Bus, task: Task) -> str:
    """Say that a task's branch here was merged or discarded. Only a coding task costs a look."""
    agent = bus.config().agents.get(task.processed_by or "")
    if bus.as_of or not (agent and agent.repo):
        return ""
    from a2a_tui.admin.code_review import branch_fate

    return branch_fate(bus, task.id)


def _branch(bus: Bus, task: Task) -> list[Text]:
    fate = fate_of_branch(bus, task)
    return [plain(one_line(f"Its branch was {fate}.", 600), "cyan")] if fate else []


def _seal(detail: Detail) -> list[Text]:
    return [plain(sealed_to(detail.readers))] if detail.readers else []


def _usage(bus: Bus, task: Task, running: Mapping[str, str]) -> list[Text]:
    facts = {"used": task.usage.words} if task.usage else {}
    if (whole := usage_with_steps(bus, task)) and whole != task.usage:
        facts["in all"] = f"{whole.words}, with its later steps"
    return [Text.assemble((f"{k:<8}", "dim"), v) for k, v in {**facts, **running}.items()]


def _dependencies(bus: Bus, task: Task) -> list[Text]:
    """Return a line that names the tasks which this one comes after, each with its state's sign."""
    if not task.after:
        return []
    draft, line = bus.pending().draft, Text.assemble(("after", "dim"))
    for task_id in task.after[:_DEPENDENCIES_SHOWN]:
        outcome = outcome_of(bus, draft, task_id)
        name = short_title(outcome.attempt.summary()) if outcome.attempt else short_id(task_id)
        sign = sign_of(outcome.last.summary()) if outcome.last else SIGNS[State.INVALID]
        line += Text.assemble("  ", sign, f" {one_line(name, 40)}")
    if (more := len(task.after) - _DEPENDENCIES_SHOWN) > 0:
        line.append(f"  and {more:,} more", "dim")
    return [line]


def _error(error: Any) -> Document:
    if not isinstance(error, dict):
        return render.as_json(error)
    rest = {key: value for key, value in error.items() if key != "message" and value is not None}
    if isinstance(data := rest.get("data"), dict) and data and not without_usage(data):
        del rest["data"]  # It is shown above.
    blocks = [*render.verbatim(str(error.get("message", ""))), _BLANK]
    if list(rest) == ["code"]:
        return [*blocks, note(one_line(f"Error code {rest['code']}"))]
    return [*blocks, *render.as_json(rest)]


def _preview(file: TaskFile) -> Document:
    return render.file_content(file.name, file.head(render.PREVIEW_BYTES), file.size)


def _opens_with(report: TaskFile, words: str) -> bool:
    """Return whether the report starts with these words.

    By letters and digits alone, since the report escapes its punctuation.
    """
    start, said = (
        "".join(filter(str.isalnum, text))
        for text in (report.head(8000).decode(errors="replace"), words[:8000])
    )
    return bool(said) and start.startswith(said)


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Grid:
    return Grid(
        [Text(title) for title in header], [[Text(one_line(cell)) for cell in row] for row in rows]
    )


def conversation(bus: Bus, task: Task) -> Document:
    """Return the question or subtasks of a task, and what has come of them."""
    draft = bus.pending().draft
    if not ((record := locate(bus, draft, task.id)) and record.body.response):
        return []
    result = record.body.response.result
    blocks: list[RenderableType] = []
    is_besides = task.state is State.DELEGATED or result.get("question")
    if is_besides and isinstance(said := result.get("text"), str):
        blocks += [*render.prose(said), _BLANK]
    if task.state is State.DELEGATED:
        blocks += _subtasks(bus, draft, record)
    else:
        blocks += [rule("question"), *render.prose(result_text(result)), _BLANK]
    if (following := next_step(bus, draft, record)) is None:
        return blocks if bus.as_of else [*blocks, note(_awaited(bus, draft, record))]
    if task.state is State.INPUT_REQUIRED and (reply := following.body.request):
        title = one_line(f"reply from {reply.sender_id}", 60)
        blocks += [rule(title), *render.prose(request_text(reply.params)), _BLANK]
    last = last_step(bus, draft, following)
    is_final = last.summary().state.is_final
    way = note(f"Press f for {'the final answer' if is_final else 'the latest step'}.")
    return [*blocks, rule("outcome" if is_final else "now"), *_outcome(last, ""), _BLANK, way]


def subtask_results(bus: Bus, task: Task) -> Document:
    """Return the subtasks' results that a continuation's agent goes on with."""
    draft = bus.pending().draft
    is_continuation = task.relation == CONTINUATION and task.parent_id
    parent = locate(bus, draft, task.parent_id or "") if is_continuation else None
    return _subtasks(bus, draft, parent) if parent else []


def iteration(compared: Any) -> Document:
    """Return which files a revision kept, replaced and added. The Diff page has the rest."""
    if not isinstance(compared, dict):
        return []
    lines: list[RenderableType] = []
    for key in ("kept", "replaced", "added"):
        if isinstance(names := compared.get(key), list) and names:
            label = f"{key.capitalize():<9}"
            lines.append(Text.assemble((label, "dim"), one_line(listed(names, 50), 300)))
    return [*lines, _BLANK] if lines else []


def _awaited(bus: Bus, view: View, record: Record) -> str:
    if record.summary().state is State.DELEGATED:
        return "It goes on when they are done."
    sender = lead_up(bus, view, record)[-1].summary().sender_id
    if sender == bus.me:
        return "No reply yet. Press e to give one."
    return one_line(f"No reply yet from {sender or 'its sender'}.")


def _subtasks(bus: Bus, view: View, record: Record) -> Document:
    blocks: list[RenderableType] = [rule("subtasks")]
    for child in subtasks(bus, view, record):
        blocks += _outcome(last_step(bus, view, child), child.summary().title)
    return [*blocks, _BLANK]


def _outcome(last: Record, title: str) -> Document:
    task, response = last.summary(), last.body.response
    sign, colour = sign_of(task)
    agent = one_line(task.processed_by or task.holder or task.recipient_id or "", 60)
    line = Text.assemble((f"{sign} {task.shown_state}  ", colour), (f"{agent}  ", "dim"), title)
    if response is None:
        return [line]
    result = response.result
    said = result_text(result) if isinstance(result, dict) else str(result)
    said = response.error.message if response.error else said
    return [line, Text(one_line(said, 300))] if said else [line]
