"""Send a coding task back to its agent, in one iteration, with all that keeps it from a merge."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.base_merge import asks_for_merge
from a2a_tui.coding.patch_parser import shown_path
from a2a_tui.errors import BusError, InputError
from a2a_tui.local.review_comments import Comment, ReviewComments
from a2a_tui.protocol.conversation import MERGE_BASE
from a2a_tui.protocol.task import State
from a2a_tui.tasks.conversation import successive_steps
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.submit import iterate
from a2a_tui.text import counted, encodable, inert, listed

_QUOTED_LINES, _QUOTED_WIDTH = 40, 400
_NAMED_CONFLICTS = 200
_HOW_TO_SETTLE = (
    "Edit each file so that it keeps the intent of both sides, and remove the conflict markers. "
    "Your work comes first, after <<<<<<<, and the other side after =======. A file with no "
    "markers is binary, or one side deleted or moved it. You need not run git: the merge is "
    "committed for you."
)


class SentBack(NamedTuple):
    sent: Sent
    news: str
    """What went with it, as a sentence."""


class _Obstacle(NamedTuple):
    name: str
    title: str
    text: str
    needs_merge: bool = False


def send_back(bus: Bus, task_id: str) -> SentBack:
    """Ask the agent to mend it. Comments and a failed check need no copy of the code."""
    draft, kept = bus.pending().draft, ReviewComments(bus.clone.state)
    steps = successive_steps(bus, draft, find(bus, draft, task_id))
    last, comments = steps[-1], kept.on(step.id for step in steps)
    found = [*_with_the_base(bus, steps), *_failed_check(last), *_commented(comments)]
    if not found:
        raise InputError(
            f"{last.id} has no failed check, no conflict and no comment, so there is nothing to "
            "send back. To ask for something else, iterate on it"
        )
    *others, final = (obstacle.name for obstacle in found)
    names = f"{', '.join(others)} and {final}" if others else final
    parts = [f"{obstacle.title}\n\n{obstacle.text}" for obstacle in found]
    title = f"Mend {names}" if others else found[0].title
    if others:
        parts = [title, *(f"## {part}" for part in parts)]
    params: dict[str, object] = {"title": encodable(title)}
    if any(obstacle.needs_merge for obstacle in found):
        params[MERGE_BASE] = True
    sent = iterate(bus, last.id, encodable("\n\n".join(parts)), params=params)
    if sent.refused:  # It may never leave this machine.
        stay = " Your comments are kept." if comments else ""
        return SentBack(sent, f"It is not sent back yet.{stay}")
    for comment in comments:
        kept.remove(comment)
    return SentBack(sent, f"Sent back, with {names}.")


def _failed_check(last: Record) -> Iterator[_Obstacle]:
    if (check := code_review.check_in(last.body.result)) is not None and not check.get("passed"):
        text = f"Mend the code, not the check. Its output:\n\n{check.get('output')}"
        yield _Obstacle("the failed check", "Make the check pass", text)


def _with_the_base(bus: Bus, steps: Sequence[Record]) -> Iterator[_Obstacle]:
    """Yield what is in the way of a merge, which only the machine with the branch can know."""
    last, branch = steps[-1], None
    if last.state is State.FAILED and any(map(asks_for_merge, steps)):
        text = f"Your last attempt failed. Carry on with all that it was asked. {_HOW_TO_SETTLE}"
        yield _Obstacle("the unfinished merge", "Finish the merge", text, needs_merge=True)
    with suppress(BusError):
        branch = code_review.branch(bus, last.id)
    if branch is None:
        return
    failure = branch.merge_failure
    base = failure.target if failure else branch.base_branch
    merged = f"The latest {base} has been merged into your files"
    if conflicts := (failure and failure.conflicts) or branch.base_conflicts:
        paths = listed([shown_path(path) for path in conflicts], _NAMED_CONFLICTS)
        text = f"{merged}, with conflicts in: {paths}\n\n{_HOW_TO_SETTLE}"
        title = f"Settle the conflict with {base}"
        yield _Obstacle(f"the conflict with {base}", title, text, needs_merge=True)
    if failure and failure.check:
        text = (
            f"{merged}, and together they fail `{failure.check}`. Mend the code, not the check. "
            f"You need not run git. Its output:\n\n{failure.output}"
        )
        title = f"Make the check pass when merged with {base}"
        yield _Obstacle("the failed merge check", title, text, needs_merge=True)


def _commented(comments: Sequence[Comment]) -> Iterator[_Obstacle]:
    if comments:
        name = counted(len(comments), "review comment")
        about = "Each follows the lines that it is about, where + marks added and - removed lines."
        yield _Obstacle(name, f"Address {name}", "\n\n".join([about, *map(_quoting, comments)]))


def _quoting(comment: Comment) -> str:
    lines = [inert(x[:_QUOTED_WIDTH]) + "…" * (len(x) > _QUOTED_WIDTH) for x in comment.quoted]
    if (left_out := len(lines) - _QUOTED_LINES) > 1:
        lines[_QUOTED_LINES // 2 : -_QUOTED_LINES // 2] = [f"… {left_out:,} more lines"]
    numbers = f"{comment.first}-{comment.last}" if comment.last > comment.first else comment.last
    version = " (removed, as numbered before the change)" * comment.is_on_removed
    quoted = "\n".join(f"    {line}" for line in lines)
    return f"{shown_path(comment.path)}:{numbers}{version}\n\n{quoted}\n\n{comment.text}"
