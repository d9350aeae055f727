"""Two texts as one, with what was taken out and put in marked by sign and colour."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from a2a_tui.text import inert
from a2a_tui.tui.documents.render import Document, note

_CONTEXT = 2
_MOST_COMPARED = 2000
_MOST_SHOWN = 400
_LONGEST_LINE = 1000
_LEAST_LIKENESS = 0.6
"""Below it, marks on nearly everything would say nothing."""
_WORD = re.compile(r"\w+|\W")
_COLOURS = {"-": "red", "+": "green", " ": "dim"}


@dataclass(frozen=True)
class _Line:
    sign: str
    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in self.text.wrap(console, max(2, options.max_width - 2), overflow="fold"):
            part.rstrip()
            yield Text.assemble(f"{self.sign} ", part, style=_COLOURS[self.sign])


def difference(before: str, after: str) -> Document:
    """Return a marked diff of two texts, which is empty if their lines are the same."""
    old, new = (text.replace("\r\n", "\n").removesuffix("\n") for text in (before, after))
    left, right = (text.split("\n") if text else [] for text in (old, new))
    pairs = enumerate(zip(left, right, strict=False))
    same = next((n for n, (a, b) in pairs if a != b), min(len(left), len(right)))
    start = max(0, same - _CONTEXT)
    end = start + _MOST_COMPARED
    is_cut = left[end:] != right[end:]
    left, right = left[start:end], right[start:end]
    blocks: list[RenderableType] = []
    for group in SequenceMatcher(None, left, right).get_grouped_opcodes(_CONTEXT):
        if line := start + group[0][3]:
            blocks.append(note(f"⋮ line {line + 1}"))
        for tag, a, b, c, d in group:
            if len(blocks) > _MOST_SHOWN:
                break
            if tag == "equal":
                blocks += [_Line(" ", _shown(text)) for text in left[a:b]]
            else:
                blocks += _changed(left[a:b][:_MOST_SHOWN], right[c:d][:_MOST_SHOWN])
                is_cut |= max(b - a, d - c) > _MOST_SHOWN
        if len(blocks) > _MOST_SHOWN:
            is_cut = True
            break
    return [*blocks, note("There may be more differences than are shown.")] if is_cut else blocks


def _changed(old: list[str], new: list[str]) -> list[_Line]:
    left, right = list(map(_shown, old)), list(map(_shown, new))
    if len(left) == len(right):
        for one, other in zip(left, right, strict=True):
            mark_words(one, other, "reverse", _LEAST_LIKENESS)
    return [*(_Line("-", text) for text in left), *(_Line("+", text) for text in right)]


def _shown(line: str) -> Text:
    text = Text(inert(line[:_LONGEST_LINE]).expandtabs(4))
    if len(line) > _LONGEST_LINE:
        text.append(f"… ({len(line):,} characters)", "italic")
    return text


def mark_words(one: Text, other: Text, style: str, least_likeness: float = 0) -> None:
    """Style the words in which two lines differ."""
    ours, theirs = _WORD.findall(one.plain), _WORD.findall(other.plain)
    matcher = SequenceMatcher(None, ours, theirs)
    if matcher.ratio() < least_likeness:
        return
    for tag, a, b, c, d in matcher.get_opcodes():
        if tag != "equal":
            for text, words, first, last in ((one, ours, a, b), (other, theirs, c, d)):
                text.stylize(style, len("".join(words[:first])), len("".join(words[:last])))
