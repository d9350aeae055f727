"""Keep control characters, and emoji of uncertain width, from reaching the terminal."""

import re

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from a2a_tui.text import inert

# The selector of the coloured form, the keycap, and the skin tones.
_MODIFIER = re.compile("[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_CLUSTER = re.compile(f"(?:.{_MODIFIER.pattern}*\u200d)*.{_MODIFIER.pattern}*")


class InertFilter(LineFilter):
    """Drops active characters that a widget let through. They have no width, so nothing shifts."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isprintable() else _without_active(segment)
            for segment in segments
        ]


def _without_active(segment: Segment) -> Segment:
    return Segment("".join(char for char in segment.text if inert(char) == char), segment.style)


class EmojiFilter(LineFilter):
    """Draws a modified emoji in its plain form, padded to the width that the layout gave it."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(_CLUSTER.sub(_plain, segment.text), segment.style)
            if _MODIFIER.search(segment.text)
            else segment
            for segment in segments
        ]


def _plain(cluster: re.Match[str]) -> str:
    plain = _MODIFIER.sub("", cluster[0])
    return plain + " " * (cell_len(cluster[0]) - cell_len(plain))
