"""A coding task's changes as a reviewer reads them, from its branch or from its patch alone."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import ancestors, find
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.base_commit import before_own_changes
from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.branch_summary import work_so_far
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.patch_parser import REMOVED, SAME, FileDiff, Line, parse_patch, shown_path
from a2a_tui.coding.task_result import PATCH, WHOLE_PATCH, subject
from a2a_tui.errors import InputError
from a2a_tui.local.review_comments import Comment, ReviewComments
from a2a_tui.protocol import limits
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.protocol.task import Task, usage_of
from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.task_files import Part, files_on_the_bus
from a2a_tui.tasks.conversation import successive_steps
from a2a_tui.text import counted, listed, one_line, size_in_words

_PLACE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", re.DOTALL)


@dataclass(frozen=True)
class Review:
    task: Task
    """Its latest step."""
    step_ids: Sequence[str]
    title: str
    agent: str
    check: str | None
    """passed or failed."""
    usage: Usage | None
    patch: bytes
    files: Sequence[FileDiff]
    has_earlier_work: bool
    """Whether it builds on other tasks, so that its own step is not all that a merge brings."""
    local: tuple[GitCheckout, Entry, str] | None = None
    """Its repository, its record there, and the tree or commit that is shown."""


def is_reviewable(bus: Bus, task_id: str) -> bool:
    draft = bus.pending().draft
    steps = successive_steps(bus, draft, find(bus, draft, task_id))
    return any(_has_patch(step) or code_review.entry_of(bus, step) for step in steps)


def read_review(bus: Bus, task_id: str, *, whole: bool = True) -> Review:
    """Return the changes of the task's whole line of iterations, or else of its own step."""
    draft = bus.pending().draft
    steps = successive_steps(bus, draft, find(bus, draft, task_id))
    line = steps[::-1]
    for earlier in ancestors(bus, draft, steps[0]) if whole else ():
        if line[-1].request and line[-1].request.relation == DELEGATION:
            break
        line.append(earlier)
    task, first, local = steps[-1].summary(), line[-1].body.request, None
    if runs := [run for step in steps if (run := code_review.entry_of(bus, step))]:
        (repository, entry), opening = runs[-1], runs[0][1]
        local = repository, entry, (content := work_so_far(repository, entry, False))
        has_earlier = opening.first_base != opening.base
        if runs[1:] and not whole:
            patch = code_review.diff(bus, *(run.task_id for _, run in runs))
        elif whole and (has_earlier or runs[1:]):
            start = entry.merged_in or entry.first_base
            patch = repository.patch(start, content, binary=False)
        else:
            patch = repository.patch(before_own_changes(repository, entry), content, binary=False)
    elif answered := next(filter(_has_patch, reversed(steps)), None):
        has_earlier = WHOLE_PATCH in answered.body.artifacts
        patch = _patch_of(bus, answered, WHOLE_PATCH if whole and has_earlier else PATCH)
    else:
        raise InputError(
            f"{task.id} has no branch on this machine and no patch: it is {task.state}"
        )
    check = code_review.check_in(steps[-1].body.result)
    if check and check.get("passed") and local and local[1].earlier_commits:
        check = None  # It was changed by hand since.
    return Review(
        task=task,
        step_ids=[step.id for step in steps],
        title=subject(first) if first else task.title,
        agent=local[1].agent if local else task.processed_by or "",
        check=None if check is None else "passed" if check.get("passed") else "failed",
        usage=usage_of(step.summary() for step in line),
        patch=patch,
        files=parse_patch(patch),
        has_earlier_work=has_earlier,
        local=local,
    )


def comment_on(task_id: str, path: str, lines: Sequence[Line]) -> Comment:
    """Return a comment on these lines that has no text yet."""
    numbers = [line.new for line in lines if line.new] or [line.old for line in lines]
    quoted = tuple(line.sign + line.text.removesuffix("\r") for line in lines)
    is_on_removed = all(line.sign == REMOVED for line in lines)
    return Comment(task_id, path, min(numbers), max(numbers), is_on_removed, quoted)


def add_comment(bus: Bus, task_id: str, place: str, text: str, *, removed: bool = False) -> int:
    """Keep a comment on FILE:LINE or FILE:FIRST-LAST, and return how many the task now has."""
    if not (found := _PLACE.fullmatch(place)):
        raise InputError(f"'{one_line(place)}' is not FILE:LINE, such as a.py:12 or a.py:12-15")
    first, last = int(found[2]), int(found[3] or found[2])
    if not 0 < first <= last:
        raise InputError("lines count from 1, and a range gives its first line first")
    if not text.strip():
        raise InputError("the comment is empty: say what should change")
    review = read_review(bus, task_id)
    path = _from_the_root(review, found[1])
    named = [file for file in review.files if path == file.path]
    named = named or [file for file in review.files if removed and path == file.old_path]
    file, wanted = named[-1] if named else FileDiff(path), range(first, last + 1)
    if removed or file.status == "D":
        lines = _removed_lines(review, file, wanted)
    else:
        lines = _present_lines(review, file, wanted)
    comments = ReviewComments(bus.clone.state)
    comments.save(replace(comment_on(review.task.id, file.path, lines), text=text.strip()))
    return len(comments.on(review.step_ids, skip_damaged=True))


def _has_patch(record: Record) -> bool:
    return PATCH in record.body.artifacts or WHOLE_PATCH in record.body.artifacts


def _patch_of(bus: Bus, record: Record, name: str) -> bytes:
    for file in files_on_the_bus(bus, record):
        if (file.part, file.name) == (Part.ARTIFACT, name):
            if file.size > limits.FILE_BYTES:
                raise InputError(f"{name} is too large to show: it is {size_in_words(file.size)}")
            return file.head(file.size)
    return b""


def _from_the_root(review: Review, given: str) -> str:
    path = Path(os.path.normpath(given))
    roots = (review.local[1].worktree, review.local[0].root) if review.local else ()
    root = next((root for root in roots if root and path.is_relative_to(root)), None)
    return str(path.relative_to(root) if root else path)


def _removed_lines(review: Review, file: FileDiff, wanted: range) -> list[Line]:
    if not file.status:
        raise _no_such_file(review, file)
    gone = [line for line in file.lines if line.sign == REMOVED]
    if lines := [line for line in gone if line.old in wanted]:
        return lines
    others = listed([line.old for line in gone]) or "none"
    raise InputError(f"nothing was removed there from {file.name}; its removed lines are {others}")


def _present_lines(review: Review, file: FileDiff, wanted: range) -> list[Line]:
    shown = {line.new: line for line in file.lines if line.new}
    if all(number in shown for number in wanted):
        return [shown[number] for number in wanted]
    if "binary" in file.notes:
        raise InputError(f"{file.name} is binary, so it has no lines to comment on")
    if review.local is None:
        if not file.status:
            raise _no_such_file(review, file)
        missing = next(number for number in wanted if number not in shown)
        raise InputError(f"the patch does not show line {missing} of {file.name}")
    repository, _, content = review.local
    read = repository.run("cat-file", "blob", f"{content}:{file.path}", accept=(0, 128))
    if read.returncode:
        raise _no_such_file(review, file)
    texts = read.stdout.removesuffix(b"\n").split(b"\n") if read.stdout else []
    if wanted[-1] > len(texts):
        raise InputError(
            f"{file.name} has no line {wanted[-1]}: it has {counted(len(texts), 'line')}"
        )
    return [
        shown.get(number)
        or Line(SAME, texts[number - 1].decode(errors="backslashreplace"), 0, number)
        for number in wanted
    ]


def _no_such_file(review: Review, file: FileDiff) -> InputError:
    changed = listed([each.name for each in review.files], 10) or "nothing"
    return InputError(
        f"{review.task.id} has no file {shown_path(file.path)}. Give its path from the "
        f"repository's root; the task changed {changed}"
    )
