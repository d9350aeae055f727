"""A batch on one line."""

from collections import Counter
from typing import NamedTuple

from rich.text import Text

from a2a_tui.protocol.task import CHECK_FAILED, Queue, State
from a2a_tui.queries.batches import Status
from a2a_tui.text import one_line
from a2a_tui.tui.board.batch_groups import NEEDS_YOU, BatchGroup
from a2a_tui.tui.board.row_order import HISTORY
from a2a_tui.tui.state_labels import SIGNS

_BAR, _NAME, _SHORTEST_NAME = 10, 26, 12
_ROOM_FOR_USAGE = 36
_IN_PANE: dict[str, str] = {Queue.INBOX: "waiting", Queue.OUTBOX: "finished"}
_COUNTED: dict[str, tuple[str, str]] = {
    NEEDS_YOU: ("!", "bold yellow"),
    **{state: SIGNS[state] for state in (State.FAILED, State.REJECTED, State.INVALID)},
    CHECK_FAILED: SIGNS[State.FAILED],
    Status.BLOCKED: ("○", "yellow"),
    Status.ASKING: SIGNS[State.INPUT_REQUIRED],
    Status.RUNNING: SIGNS[State.WORKING],
    Status.WAITING: SIGNS[State.SUBMITTED],
    State.CANCELED: SIGNS[State.CANCELED],
    Status.DROPPED: SIGNS[State.CANCELED],
}
"""What a row counts, with a sign and a colour. What is cut for lack of room comes last."""


class BatchRow(NamedTuple):
    group: BatchGroup
    pane: str
    is_open: bool
    is_whole: bool = True
    """False while only the open tasks have been read, so that its progress is unknown."""

    @property
    def key(self) -> str:
        return self.group.key


def draw_batch(row: BatchRow, width: int) -> Text:
    """Return the row with as much as fits: words give way to signs, and then the bar goes."""
    group = row.group
    is_whole = row.pane == HISTORY and row.is_whole
    if not (group.usage and is_whole and width >= _ROOM_FOR_USAGE):
        return _draw_progress(row, width)
    usage = f" {group.usage.brief}"
    return Text.assemble(_draw_progress(row, width - len(usage)), (usage, "dim"))


def _draw_progress(row: BatchRow, width: int) -> Text:
    group = row.group
    name = Text.assemble("▾ " if row.is_open else "▸ ", (batch_title(group), "bold"))
    if row.pane != HISTORY or not row.is_whole:
        where = _IN_PANE.get(row.pane, "open")
        share = Text(f" {len(group.rows[row.pane]):,} {where}", "dim")
        name.truncate(max(1, width - share.cell_len), overflow="ellipsis", pad=True)
        return Text.assemble(name, share)
    done, words, signs = fraction(group), remarks(group), _signs(group)
    bar = Text.assemble(progress_bar(group, _BAR), " ", done)
    fitted = min(name.cell_len, _NAME)
    for room, progress, rest in (
        (_NAME, bar, words),
        (fitted, bar, words),
        (fitted, bar, remarks(group, with_reason=False)),
        (fitted, done, remarks(group, with_reason=False)),
        (fitted, bar, signs),
        (fitted, done, signs),
    ):
        right = Text.assemble(" ", progress, "  " if rest else "", rest)
        if room + right.cell_len <= width:
            break
    name.truncate(
        max(_SHORTEST_NAME, min(room, width - right.cell_len)), overflow="ellipsis", pad=True
    )
    line = Text.assemble(name, right)
    line.truncate(max(1, width), overflow="ellipsis", pad=True)
    return line


def batch_title(group: BatchGroup) -> str:
    """Return the batch's name, behind its sender's if someone else uses the name too."""
    sender = f"{one_line(group.sender, 20)}: " if group.is_name_shared else ""
    return sender + one_line(group.name, 100)


def fraction(group: BatchGroup) -> Text:
    done, total = group.counts[Status.COMPLETED], len(group.attempts)
    return Text.assemble((f"{done:,}/{total:,}", "green" if done == total else ""))


def progress_bar(group: BatchGroup, cells: int) -> Text:
    """Return a bar that is full only when all have completed, and empty only when none has."""
    done, total = group.counts[Status.COMPLETED], len(group.attempts)
    full = max(done * cells // total, min(done, 1))
    return Text.assemble(("█" * full, "green"), ("░" * (cells - full), "dim"))


def remarks(group: BatchGroup, *, with_reason: bool = True) -> Text:
    """Return the counts of what has not completed, such as "2 failed · 3 running"."""
    parts = []
    for what, (_, style) in _COUNTED.items():
        if count := group.counts[what]:
            words = "need you" if what == NEEDS_YOU and count > 1 else what
            if what == Status.WAITING and with_reason and group.why_waiting:
                words = f"{words} ({group.why_waiting})"
            parts.append(Text(f"{count:,} {words}", style))
    return Text(" · ").join(parts)


def _signs(group: BatchGroup) -> Text:
    counts = Counter[tuple[str, str]]()
    for what, look in _COUNTED.items():
        counts[look] += group.counts[what]
    return Text(" ").join(Text(f"{sign}{n:,}", style) for (sign, style), n in counts.items() if n)
