"""An answer against its parent's or a sibling's: the words, each file, and the result."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.coding.task_result import PATCH, WHOLE_PATCH
from a2a_tui.protocol.task import Queue, Task
from a2a_tui.queries.task_detail import Detail, Excerpt, answered_relatives, glance
from a2a_tui.queries.task_files import Part, TaskFile, files_of
from a2a_tui.text import one_line, short_id, size_in_words
from a2a_tui.tui.detail.pages import cannot_open
from a2a_tui.tui.documents.render import Document, as_text, json_start, note, plain, rule
from a2a_tui.tui.documents.tables import split_result
from a2a_tui.tui.documents.text_diff import difference

_COMPARED = 2**20
_MOST_FILES = 10
_ONLY_START = "Only the start was compared."


def diff_page(bus: Bus, task: Task, turn: int = 0) -> Document:
    if task.locked:
        return [cannot_open(task)]
    if task.queue is not Queue.OUTBOX:
        return [note("There is no answer to compare yet.")]
    if not (relatives := answered_relatives(bus, task)):
        return [note("Nothing to compare with: this task has no answered parent or sibling.")]
    other = relatives[index := turn % len(relatives)]
    kin = "parent" if other.id == task.parent_id else "sibling"
    place = f" ({index + 1} of {len(relatives)})" if len(relatives) > 1 else ""
    legend = [
        plain(one_line(f"- {kin} {short_id(other.id)}{place}: {other.title}", 120), "bold red"),
        plain(one_line(f"+ this answer: {task.title}", 120), "bold green"),
    ]
    if other.locked:
        return [*legend, note(f"The {kin} cannot be opened here: {other.locked}.")]
    old, new = glance(bus, other), glance(bus, task)
    (old_words, old_rest), (new_words, new_rest) = _answer(old), _answer(new)
    sections = [("text", difference(old_words, new_words))]
    sections += _files(_artifacts(bus, other), _artifacts(bus, task))
    if old_rest != new_rest:
        sections.append(("result", _texts(_as_lines(old_rest), _as_lines(new_rest))))
    blocks: list[RenderableType] = []
    for title, lines in sections:
        blocks += [rule(title), *lines, Text()] if lines else []
    if isinstance(old, Excerpt) or isinstance(new, Excerpt):
        blocks.insert(0, note(_ONLY_START))
    return [*legend, *(blocks or [note("The two answers are the same.")])]


def _answer(detail: Detail) -> tuple[str, Any]:
    response = detail.response or {}
    error = response.get("error")
    return split_result(response.get("result", {}) if error is None else error)


def _as_lines(value: Any) -> str:
    return "" if value == {} else json_start(value, _COMPARED)


def _artifacts(bus: Bus, task: Task) -> dict[str, TaskFile]:
    """Return its files, but for patches of code: the review shows those."""
    files = (file for file in files_of(bus, task.id) if file.part is Part.ARTIFACT)
    return {file.name: file for file in files if file.name not in (PATCH, WHOLE_PATCH)}


def _texts(old: str, new: str) -> Document:
    is_cut = max(len(old), len(new)) > _COMPARED and old != new
    return [*difference(old[:_COMPARED], new[:_COMPARED]), *([note(_ONLY_START)] * is_cut)]


def _files(old: dict[str, TaskFile], new: dict[str, TaskFile]) -> list[tuple[str, Document]]:
    changed = [
        name
        for name in new | old
        if name not in old or name not in new or old[name].version != new[name].version
    ]
    sections = []
    for name in changed[:_MOST_FILES]:
        fate = " (new)" if name not in old else " (gone)" if name not in new else ""
        sections.append((name + fate, _file(old.get(name), new.get(name))))
    if more := changed[_MOST_FILES:]:
        sections.append((f"{len(more)} more files differ", [note(one_line(", ".join(more), 600))]))
    return sections


def _file(old: TaskFile | None, new: TaskFile | None) -> Document:
    before, after = (as_text(file.head(_COMPARED)) if file else "" for file in (old, new))
    sizes = " → ".join(size_in_words(file.size) for file in (old, new) if file)
    if before is None or after is None:
        return [note(f"Not text: {sizes}")]
    lines = difference(before, after)
    if any(file and file.size > _COMPARED for file in (old, new)):
        return [*lines, note(f"{_ONLY_START} Size: {sizes}")]
    return lines or [note(f"No line differs. Size: {sizes}")]
