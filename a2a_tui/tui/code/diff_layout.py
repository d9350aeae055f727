"""One file's diff as rows, in one column or two, with its comments and its colours."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from rich.cells import cell_len
from rich.syntax import Syntax
from rich.text import Span, Text

from a2a_tui.coding.patch_parser import ADDED, HUNK, REMOVED, FileDiff, Line
from a2a_tui.local.review_comments import Comment
from a2a_tui.text import inert
from a2a_tui.tui.documents.text_diff import mark_words

BLOCK = 400
"""So many lines are coloured at a time."""
_LONGEST_LINE = 5000
_LONGEST_COLOURED = 500
"""One match of a lexer's pattern holds the GIL, and on a longer line it can be slow."""
_TAB = 4
_UNSEEN = re.compile("[\u200b\u2060\ufeff]")


class Row(NamedTuple):
    """Indexes into the file's lines. The heading and the gap after a file have none."""

    left: int | None = None
    right: int | None = None
    comment: Comment | None = None


class Colours(NamedTuple):
    syntax: Sequence[Span] = ()
    changed_words: Sequence[Span] = ()


class FileLayout:
    def __init__(self, file: FileDiff, comments: Sequence[Comment], is_split: bool) -> None:
        self.file = file
        self.is_split = is_split and file.status not in ("A", "D")
        lines = range(len(file.lines))
        body = _paired(file.lines, lines) if self.is_split else (Row(at, at) for at in lines)
        anchored = _anchors(file.lines, comments)
        self.rows = [Row(), *(Row(comment=comment) for comment in anchored.get(-1, ()))]
        for row in body:
            self.rows.append(row)
            for at in dict.fromkeys(row[:2]) if anchored else ():
                self.rows += (Row(comment=comment) for comment in anchored.get(at, ()))
        self.rows.append(Row())

    @cached_property
    def digits(self) -> int:
        return max(3, len(str(max((max(n.old, n.new) for n in self.file.lines), default=0))))

    @cached_property
    def hunks(self) -> dict[int, int]:
        """The row of each hunk's first change, with the row of that hunk's heading."""
        found, heading = {}, None
        for number, row in enumerate(self.rows):
            signs = [line.sign for line in self.lines_of(row)]
            if HUNK in signs:
                heading = number
            elif heading is not None and (ADDED in signs or REMOVED in signs):
                found[number], heading = heading, None
        return found

    def row_near(self, line: Line | None, comment: Comment | None) -> int:
        """Return the row of this comment, else of this line, else of the nearest by number."""

        def distance(number: int) -> tuple[bool, bool, float]:
            lines = self.lines_of(row := self.rows[number])
            is_comment = bool(comment and row.comment and row.comment.id == comment.id)
            wanted = (line.new or line.old) if line else 0
            gaps = [abs((each.new or each.old) - wanted) for each in lines if line]
            return not is_comment, line not in lines, min(gaps, default=math.inf)

        return min(range(len(self.rows)), key=distance) if line or comment else 0

    def lines_of(self, row: Row) -> list[Line]:
        return [
            self.file.lines[at] for at in dict.fromkeys((row.left, row.right)) if at is not None
        ]


def shown(file: FileDiff, line: Line) -> str:
    """Return a line as it is drawn. Tabs and carriage returns get a sign where they may be news."""
    start, *others = inert(line.text.removesuffix("\r")[:_LONGEST_LINE]).split("\t")
    pieces = [_spelled(start)]
    for piece in others:
        room = _TAB - (cell_len(pieces[-1]) % _TAB)
        pieces += [("→" if file.mixes_indents else "").ljust(room), _spelled(piece)]
    has_return = line.text.endswith("\r") and file.mixes_line_ends
    return "".join(pieces) + "␍" * has_return


def remark(line: Line) -> str:
    """Return what to say after a line."""
    cut = f" … ({len(line.text):,} characters)" if len(line.text) > _LONGEST_LINE else ""
    return cut + " (no newline at the end)" * line.lacks_newline


def colour(file: FileDiff, block: int) -> dict[int, Colours]:
    """Return the colours of one block of lines, by index. Slow: call it off the UI thread."""
    lines = file.lines
    indexes = range(block * BLOCK, min(len(lines), (block + 1) * BLOCK))
    texts = {at: shown(file, lines[at]) for at in indexes if lines[at].old or lines[at].new}
    texts = {at: text if len(text) <= _LONGEST_COLOURED else "" for at, text in texts.items()}
    syntax, found = _syntax(PurePosixPath(file.path).name.lower()), {}
    for is_code, run in groupby(indexes, texts.__contains__):
        hunk = list(run) if is_code else []
        for other in (ADDED, REMOVED):  # Each version is lexed alone, as only so is it code.
            side = [at for at in hunk if lines[at].sign != other]
            if side and (other == REMOVED or any(lines[at].sign == REMOVED for at in side)):
                code = syntax.highlight("\n".join(texts[at] for at in side))
                for at, text in zip(side, code.split("\n", allow_blank=True), strict=False):
                    found[at] = Colours(text.spans)
    for left, right, _ in _paired(lines, indexes):
        if left is not None and right is not None and left != right:
            old, new = Text(texts[left]), Text(texts[right])
            mark_words(old, new, "reverse", least_likeness=0.6)
            for at, text in ((left, old), (right, new)):
                found[at] = found.get(at, Colours())._replace(changed_words=text.spans)
    return found


@lru_cache(maxsize=256)
def _syntax(name: str) -> Syntax:
    lexer = Syntax.guess_lexer(name)
    # Makefile and Dockerfile are the names of their lexers too.
    return Syntax("", name if lexer == "default" else lexer, theme="ansi_dark")


def _spelled(text: str) -> str:
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def _paired(lines: Sequence[Line], indexes: range) -> Iterator[Row]:
    for is_change, run in groupby(indexes, lambda at: lines[at].sign in (ADDED, REMOVED)):
        group = list(run)
        if is_change:
            sides = ([at for at in group if lines[at].sign == sign] for sign in (REMOVED, ADDED))
            yield from (Row(left, right) for left, right in zip_longest(*sides))
        else:
            yield from (Row(at, at) for at in group)


def _anchors(lines: Sequence[Line], comments: Sequence[Comment]) -> dict[object, list[Comment]]:
    """Return the comments by the index of their last line, or by -1 if this diff lacks that."""
    found: dict[object, list[Comment]] = defaultdict(list)
    numbered = enumerate(lines if comments else ())
    places = {(line.sign == REMOVED, line.new or line.old): at for at, line in numbered}
    for comment in comments:
        at = places.get((comment.is_on_removed, comment.last), -1)
        text = lines[at].text.removesuffix("\r") if at >= 0 else None
        is_there = any(quoted[1:] == text for quoted in comment.quoted)
        found[at if is_there else -1].append(comment)
    return found
