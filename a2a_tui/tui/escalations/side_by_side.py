"""An escalation as a document: what happened, then its sides with the differences marked."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from a2a_tui.escalations.side_by_side import lines_of, shown_path
from a2a_tui.protocol.escalation import Escalation, Side
from a2a_tui.text import one_line
from a2a_tui.tui.documents.render import Document, note, plain
from a2a_tui.tui.documents.text_diff import mark_words
from a2a_tui.tui.state_labels import local_time, marked

_CONTEXT_LINES = 2
_SHOWN_WHOLE = 12
_MARKED_WITHIN = 2000
"""Longer lines are marked as a whole, as comparing their words costs too much."""


def comparison(escalation: Escalation) -> Document:
    blocks: list[RenderableType] = [plain(escalation.detail)]
    sides = escalation.sides
    if not escalation.has_two_versions:
        for side in sides:
            lines = enumerate(_lines(escalation, side), start=1)
            numbered = ([_line(f"{number:>3} ", line)] for number, line in lines)
            blocks += [Text(), _columns(escalation, [side], numbered)]
        return blocks
    for other in sides[1:]:
        left, right = _lines(escalation, sides[0]), _lines(escalation, other)
        blocks += [Text(), _columns(escalation, (sides[0], other), _paired_lines(left, right))]
        if left == right:
            blocks.append(note("What is shown of the two is identical."))
    return blocks


def _lines(escalation: Escalation, side: Side) -> list[str]:
    return [line.expandtabs(4) for line in lines_of(escalation, side)]


def _columns(escalation: Escalation, sides: Sequence[Side], rows: Iterator[list[Text]]) -> Table:
    table = Table(box=box.MINIMAL, show_edge=False, expand=True, pad_edge=False)
    table.border_style, table.header_style = "dim", "none"
    # Each fact has the same line in every column, so that the headings compare too.
    facts = zip(*(_heading(escalation, side) for side in sides), strict=True)
    for lines in zip(*filter(any, facts), strict=True):
        table.add_column(
            Text("\n").join(line or Text(" ") for line in lines), ratio=1, overflow="fold"
        )
    for row in rows:
        table.add_row(*row)
    return table


def _heading(escalation: Escalation, side: Side) -> list[Text]:
    """Return three lines at most, which leaves a small screen room for the first difference."""
    label = Text.assemble((one_line(side.label) or " ", "bold cyan"))
    if side.signature:
        label.append(" · ").append(marked(side.signature))
    origin = " · ".join(filter(None, (side.author, side.time and local_time(side.time))))
    return [label, Text(one_line(origin)), Text(shown_path(escalation, side), "dim")]


def _paired_lines(left: list[str], right: list[str]) -> Iterator[list[Text]]:
    is_long = max(len(left), len(right)) > _SHOWN_WHOLE
    for tag, left_start, left_end, right_start, right_end in SequenceMatcher(
        None, left, right
    ).get_opcodes():
        ours, theirs = left[left_start:left_end], right[right_start:right_end]
        if tag != "equal":
            yield from (_differing(*pair) for pair in zip_longest(ours, theirs))
            continue
        same = [_line("  ", line) for line in ours]
        if left_start == right_start == 0 and left != right and (hidden := len(same) - 1) > 1:
            # A small screen has room for only a few lines, and the first difference must be one.
            same[:-1] = [note(f"  ⋮ {hidden} identical lines")]
        elif is_long and (hidden := len(same) - 2 * _CONTEXT_LINES) > 1:
            same[_CONTEXT_LINES:-_CONTEXT_LINES] = [note(f"  ⋮ {hidden} identical lines")]
        yield from ([line, line] for line in same)


def _line(margin: str, line: str) -> Text:
    return Text.assemble((margin, "dim"), line)


def _differing(left: str | None, right: str | None) -> list[Text]:
    ours, theirs = Text(left or ""), Text(right or "")
    if left and right and len(left) + len(right) <= _MARKED_WITHIN:
        mark_words(ours, theirs, "bold reverse")
    return [
        Text() if line is None else Text.assemble("≠ ", text, style="yellow")
        for line, text in ((left, ours), (right, theirs))
    ]
